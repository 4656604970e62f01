//! A small library, papers on its subject, and what a scripted agent makes of them.

use outrider_paper::Paper;
use outrider_scripted_arxiv::ScriptedArxiv;
use outrider_scripted_model::{Reply, Request};
use serde_json::{Value, json};

use super::projects::*;
use super::{ACK, GitRepo, REPO, Ran, Rig, Script, is_selection, text};

pub const FAREWELLS: &str = "2601.00001";
pub const FAREWELLS_TITLE: &str = "Polite Farewells: Closing a Chatbot Dialogue after a Greeting";
pub const FAREWELLS_BRANCH: &str = "polite-farewells-closing-a-chatbot-dialogue-after-a-greeting";
pub const TONES: &str = "2601.00002";
/// On another subject, and so in no pool.
pub const GLACIERS: &str = "2601.00003";

pub fn library(repo: &GitRepo) {
    plain_python(repo);
    let readme = "# Greeter\n\nPolite greetings for a chatbot dialogue. It opens a conversation \
                  with a greeting that suits the user, and keeps the dialogue polite.\n";
    repo.commit(&[("README.md", readme)]);
}

pub fn paper(id: &str, title: &str, r#abstract: &str) -> Paper {
    Paper {
        published: Some(ScriptedArxiv::today()),
        ..Paper::new(id.parse().unwrap(), title, r#abstract)
    }
}

pub fn on_greetings(id: &str, title: &str, more: &str) -> Paper {
    let summary = "A chatbot dialogue opens with a polite greeting. We propose a method by which \
                   a greeting suits the user and keeps the conversation polite.";
    paper(id, title, &format!("{summary} {more}"))
}

/// A whole change: wired, and tested through existing code.
pub fn good_change() -> Script {
    Script::of(&[
        ACK,
        &[ADD_FAREWELL, WIRE_FAREWELL, TEST_FAREWELL].join("; "),
    ])
}

/// A selection that stands, with `changes` on top.
pub fn plan(changes: Value) -> Value {
    let mut plan = json!({
        "chosen_index": 0,
        "chosen_call_site": "greeter/core.py:greet",
        "reasoning": "`greet` has the name that a farewell needs.",
        "suggested_experiment": "Append a farewell.",
        "checklist": ["Equation 1: f = g + 1"],
        "file_plan": [{"path": "greeter/parting.py", "change": "Add it"}],
        "decision": "PR",
    });
    let changes = changes.as_object().unwrap().clone();
    plan.as_object_mut().unwrap().extend(changes);
    plan
}

/// The number under which `text` lists the candidate whose title starts with `title`.
pub fn index_in(text: &str, title: &str) -> Option<usize> {
    (0..30).find(|index| text.contains(&format!("## {index}. {title}")))
}

/// Chooses the paper on farewells.
pub fn choose(request: &Request, changes: &Value) -> Reply {
    let index = index_in(&request.prompt(), "Polite Farewells").unwrap_or(0);
    let mut plan = plan(changes.clone());
    if changes.get("chosen_index").is_none() {
        plan["chosen_index"] = index.into();
    }
    plan["rejected"] =
        json!([{"index": usize::from(index == 0), "why": "It has no call site, @ann."}]);
    Reply::tool("StructuredOutput", plan)
}

impl Script {
    pub fn selecting(self, changes: Value) -> Self {
        self.selected_by(move |request| choose(request, &changes))
    }
}

impl Rig {
    /// arXiv lists two papers on the library's subject today, and one on another.
    pub async fn with_papers(script: Script) -> Self {
        let rig = Self::with_repo(script, library).await;
        rig.arxiv.add(on_greetings(FAREWELLS, FAREWELLS_TITLE, ""));
        rig.arxiv.add(on_greetings(
            TONES,
            "The Tone of a Polite Chatbot Greeting",
            "",
        ));
        let summary = "A convolutional network traces calving fronts in polar radar scenes.";
        rig.arxiv
            .add(paper(GLACIERS, "Segmenting Glaciers", summary));
        rig
    }

    pub async fn recommend(&self, flags: &[&str]) -> Ran {
        self.outrider(&[&["run", "--repo", REPO, "--json"], flags].concat())
            .await
    }

    pub async fn artifact(&self, run: &Value, name: &str) -> String {
        let command = ["runs", "artifact", text(&run["run_id"]), name];
        self.outrider(&command).await.stdout
    }

    /// The first request of each selection or preflight.
    pub fn selections(&self) -> Vec<Request> {
        let mut requests = self.model.requests();
        requests.retain(|request| is_selection(request) && request.turn() == 0);
        requests
    }
}
