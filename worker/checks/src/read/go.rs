//! The events of `go test -json`.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::report::append;
use super::{Collector, Item, Status, findings};
use crate::text::{self, regex};

/// How many unfinished tests have their output kept.
const MAX_OPEN: usize = 2000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    #[serde(default)]
    test: String,
    #[serde(default)]
    output: String,
}

#[derive(Default)]
pub struct GoTest {
    outputs: HashMap<(String, String), String>,
    /// Packages and tests whose failure is that of a test within them.
    explained: HashSet<(String, String)>,
}

impl GoTest {
    /// Returns false if the line is not an event.
    pub fn event(&mut self, line: &str, out: &mut Collector) -> bool {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            return false;
        };
        let key = (
            text::start(&event.package, 500),
            text::start(&event.test, 500),
        );
        let output = event.output.trim_end();
        match &*event.action {
            "build-output" => {
                out.show(output);
                findings::located(output, out);
            }
            "output" if !regex!(r"^\s*(=== |--- PASS)").is_match(output) => {
                out.show(output);
                if self.outputs.len() < MAX_OPEN || self.outputs.contains_key(&key) {
                    append(self.outputs.entry(key).or_default(), output);
                }
            }
            "pass" | "skip" => {
                self.outputs.remove(&key);
                let passed = event.action == "pass";
                let status = if passed {
                    Status::Passed
                } else {
                    Status::Skipped
                };
                if !key.1.is_empty() {
                    out.add(Item::new(&key.0, &key.1, status));
                }
            }
            "fail" => self.fail(key, out),
            _ => {}
        }
        true
    }

    fn fail(&mut self, key: (String, String), out: &mut Collector) {
        let output = self.outputs.remove(&key).unwrap_or_default();
        let (package, test) = &key;
        if !test.is_empty() && !out.report.incomplete {
            let parent = test.rsplit_once('/').map_or("", |(parent, _)| parent);
            self.explained.insert((package.clone(), parent.into()));
            self.explained.insert((package.clone(), String::new()));
        }
        let panic = regex!(r"(?m)^panic: .*").find(&output);
        if self.explained.remove(&key) && panic.is_none() {
            return;
        }
        if regex!(r"\[(build|setup) failed\]").is_match(&output) {
            if out.report.with(Status::Unloadable).next().is_none() {
                let item = Item::new(package, "", Status::Unloadable);
                out.add(item.saying("the tests do not build", &out.report.tail));
            }
            return;
        }
        let said = regex!(r"(?m)^\s+\S+\.go:\d+: .*|^exit status.*").find(&output);
        let message = panic.or(said).map_or("failed", |found| found.as_str());
        out.add(Item::new(package, test, Status::Failed).saying(message, &output));
    }
}
