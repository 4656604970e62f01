//! What the demo's model says.

use outrider_scripted_model::{Reply, Request};
use serde_json::{Value, json};

const READ_PAPER: &str = "mcp__outrider__read_paper";
const SELECTION: &str = include_str!("../../../demo/paper/selection.json");

pub struct Script {
    patch: &'static str,
    title: &'static str,
    delivered: &'static str,
}

pub const OF_BRIEF: Script = Script {
    patch: include_str!("../../../demo/change.patch"),
    title: "Add --skip-common to leave out common words",
    delivered: "A `--skip-common` flag that leaves out common English words.",
};

pub const OF_PAPER: Script = Script {
    patch: include_str!("../../../demo/paper/change.patch"),
    title: "Add --spread to rank words by their dispersion",
    delivered: "A `--spread` flag that orders words by equation 1.",
};

impl Script {
    pub fn reply(&self, request: &Request) -> Reply {
        if request.has_tool(READ_PAPER) {
            select(request)
        } else if request.has_tool("StructuredOutput") {
            self.review(request)
        } else {
            self.implement(request)
        }
    }

    fn implement(&self, request: &Request) -> Reply {
        let prompt = request.prompt();
        let canary = prompt
            .rsplit("Canary: ")
            .next()
            .and_then(|rest| rest.get(..16));
        match request.turn() {
            0 => Reply::write(
                "/workspace/.remyx-recommendation/SPEC_ACK.txt",
                canary.unwrap_or_default(),
            ),
            1 => read_the_code(),
            2 => Reply::write("/tmp/change.patch", self.patch),
            3 => Reply::bash("git apply /tmp/change.patch && python -m unittest"),
            4 => Reply::write("/workspace/.remyx-recommendation/PR_TITLE.txt", self.title),
            _ => Reply::text("Added the flag to main, with a test."),
        }
    }

    fn review(&self, request: &Request) -> Reply {
        let review = json!({
            "call_site": "wordcount.py::main",
            "is_orphan": false,
            "delivered": [self.delivered, "A test that goes through `main`."],
            "scoped_out": [],
            "honest_summary": "This review is scripted, like the change. `main` reads the new flag, and without it nothing changes.",
        });
        match request.turn() {
            0 => Reply::tool("StructuredOutput", review),
            _ => Reply::text("Reviewed."),
        }
    }
}

fn read_the_code() -> Reply {
    Reply::tool("Read", json!({"file_path": "/workspace/wordcount.py"}))
}

/// The ranking is real, so the paper may be first or second in the pool.
fn select(request: &Request) -> Reply {
    let index = usize::from(request.prompt().contains("## 1. Dispersion"));
    let mut selection: Value = serde_json::from_str(SELECTION).expect("a valid constant");
    selection["chosen_index"] = index.into();
    selection["rejected"][0]["index"] = (1 - index).into();
    match request.turn() {
        0 => Reply::tool(READ_PAPER, json!({"id": "9912.00001"})),
        1 => read_the_code(),
        2 => Reply::tool("StructuredOutput", selection),
        _ => Reply::text("Chosen."),
    }
}
