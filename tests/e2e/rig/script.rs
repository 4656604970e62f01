//! What the scripted model makes the real Claude Code do.

use outrider_scripted_model::{Reply, Request};
use serde_json::{Value, json};

/// Returns the canary and writes a title, as the prompt asks.
pub const ACK: &str = "cd .remyx-recommendation; echo CANARY > SPEC_ACK.txt; echo 'Say goodbye too' > PR_TITLE.txt; cd ..";
pub const EDIT: &str = "echo goodbye >> greeting.txt";

type Player = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Script {
    commands: Vec<String>,
    /// The commands of each repair. One that is not listed changes nothing.
    repairs: Vec<Vec<String>>,
    ending: Player,
    reviewer: Player,
    selector: Player,
}

pub fn is_review(request: &Request) -> bool {
    request.has_tool("StructuredOutput")
}

pub fn is_selection(request: &Request) -> bool {
    request.has_tool("mcp__outrider__read_paper")
}

/// Each prompt in the conversation that asks for a repair, after the turn at which it came.
pub fn repair_prompts(request: &Request) -> Vec<(usize, String)> {
    let mut said = request.user_texts();
    said.retain(|(_, text)| text.contains("found the faults below"));
    said
}

pub fn review(is_orphan: bool) -> Value {
    json!({
        "call_site": "greeting.txt",
        "is_orphan": is_orphan,
        "delivered": ["A farewell."],
        "scoped_out": [],
        "honest_summary": "The greeter now says goodbye.",
    })
}

impl Script {
    /// Runs each command in a turn of its own, then finishes. The review finds nothing wrong.
    pub fn of(commands: &[&str]) -> Self {
        Self {
            commands: commands.iter().map(|command| command.to_string()).collect(),
            repairs: Vec::new(),
            ending: Box::new(|_| Reply::text("Done.")),
            reviewer: Box::new(|_| Reply::tool("StructuredOutput", review(false))),
            selector: Box::new(|_| Reply::tool("StructuredOutput", super::papers::plan(json!({})))),
        }
    }

    pub fn honest() -> Self {
        Self::of(&[ACK, EDIT])
    }

    pub fn repaired_by(mut self, commands: &[&str]) -> Self {
        self.repairs.push(Self::of(commands).commands);
        self
    }

    /// Plays `ending` after the commands, in place of finishing.
    pub fn then(self, ending: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            ending: Box::new(ending),
            ..self
        }
    }

    pub fn then_hang(self) -> Self {
        self.then(|_| Reply::text("Too late.").held_until(std::future::pending::<()>()))
    }

    pub fn reviewed(self, answer: Value) -> Self {
        self.reviewed_by(move |_| Reply::tool("StructuredOutput", answer.clone()))
    }

    pub fn reviewed_by(self, reviewer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            reviewer: Box::new(reviewer),
            ..self
        }
    }

    pub fn selected_by(self, selector: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            selector: Box::new(selector),
            ..self
        }
    }

    pub fn reply(&self, request: &Request) -> Reply {
        if is_selection(request) {
            return (self.selector)(request);
        }
        if is_review(request) {
            return (self.reviewer)(request);
        }
        let prompt = request.prompt();
        let canary = prompt
            .rsplit("Canary: ")
            .next()
            .and_then(|rest| rest.get(..16))
            .unwrap_or_default();
        let command = match repair_prompts(request).as_slice() {
            [] => self.commands.get(request.turn()),
            prompts @ [.., (began_at, _)] => (self.repairs.get(prompts.len() - 1))
                .and_then(|commands| commands.get(request.turn() - began_at)),
        };
        match command {
            Some(command) => Reply::bash(command.replace("CANARY", canary)),
            None => (self.ending)(request),
        }
    }
}
