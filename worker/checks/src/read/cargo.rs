//! Cargo's JSON messages, and the log of Rust's test harness.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::report::append;
use super::{Collector, Format, Item, Status};
use crate::path;
use crate::text::{self, regex};

/// Bounds each table, whatever is printed.
const MAX_ENTRIES: usize = 10_000;

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "reason")]
    _reason: String,
    message: Option<Diagnostic>,
    target: Option<Target>,
    executable: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    src_path: String,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<Code>,
    spans: Vec<Span>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u64,
    column_start: u64,
    is_primary: bool,
}

#[derive(Default)]
pub struct Cargo {
    /// A library is compiled twice, once for its tests, and each diagnostic comes twice.
    seen: HashSet<String>,
    /// From each test program's name to its root file.
    roots: HashMap<String, String>,
    /// The program that was started last.
    running: Option<String>,
    is_unfinished: bool,
    named_failures: bool,
    /// What each failed test printed, once the program has got to that part.
    outputs: Option<Vec<(String, String)>>,
    /// The names in the list that follows those.
    failed: Vec<String>,
}

impl Cargo {
    /// Returns false if the line is not one of Cargo's messages.
    pub fn message(&mut self, line: &str, out: &mut Collector) -> bool {
        let Ok(message) = serde_json::from_str::<Message>(line) else {
            return false;
        };
        let root = message.target.map(|it| it.src_path).unwrap_or_default();
        if let Some(program) = message
            .executable
            .filter(|_| self.roots.len() < MAX_ENTRIES)
        {
            let name = text::start(path::name(&program), 300);
            self.roots
                .insert(name, text::start(&out.locate(&root), 1000));
        }
        if let Some(diagnostic) = message.message {
            self.diagnostic(diagnostic, &root, out);
        }
        true
    }

    fn diagnostic(&mut self, said: Diagnostic, root: &str, out: &mut Collector) {
        let warnings_fail = out.format()
            == Format::Cargo {
                warnings_fail: true,
            };
        let span = said.spans.iter().find(|span| span.is_primary);
        let counts = match &*said.level {
            "warning" => warnings_fail && span.is_some(),
            level => level.starts_with("error") && !said.message.starts_with("aborting due to"),
        };
        if !counts || out.report.incomplete {
            return;
        }
        let file = span.map_or(root, |span| &span.file_name);
        let message = match said.code {
            Some(code) => format!("{}: {}", code.code, said.message),
            None => said.message,
        };
        let place = span.map(|span| (span.line_start, span.column_start));
        if self
            .seen
            .insert(text::start(&format!("{file}{place:?}{message}"), 500))
        {
            let rendered = said.rendered.unwrap_or_default();
            out.show(&rendered);
            out.add_finding(file, place.map(|(line, _)| line), &message, &rendered);
        }
    }

    pub fn line(&mut self, line: &str, out: &mut Collector) {
        let start = regex!(r"^\s+(?:Running (?:unittests )?(.+) \((.+)\)|(Doc-tests \S+))$");
        if let Some(outputs) = &mut self.outputs {
            if line.starts_with("test result: ") && !self.failed.is_empty() {
                self.end_program(out);
            } else if let Some(found) = regex!(r"^---- (.+) stdout ----$").captures(line) {
                self.failed.clear();
                if outputs.len() < MAX_ENTRIES {
                    outputs.push((found[1].into(), String::new()));
                }
            } else if line == "failures:" {
                self.failed.clear();
            } else {
                if let Some(name) = line.strip_prefix("    ") {
                    match self.failed.len() {
                        0..MAX_ENTRIES => self.failed.push(name.into()),
                        _ => out.report.incomplete = true,
                    }
                }
                if let Some((_, output)) = outputs.last_mut() {
                    append(output, line);
                }
            }
        } else if let Some(found) = start.captures(line) {
            self.finish(out);
            self.running = Some(match found.get(3) {
                Some(doc_tests) => doc_tests.as_str().into(),
                None => (self.roots.get(path::name(&found[2])).cloned())
                    .unwrap_or_else(|| found[1].into()),
            });
        } else if let Some(program) = &self.running {
            if let Some(found) = regex!(r"^test (.+?) \.\.\. .*?(ok$|ignored)").captures(line) {
                let passed = &found[2] == "ok";
                let status = if passed {
                    Status::Passed
                } else {
                    Status::Skipped
                };
                out.add(Item::new(program, &stable_name(&found[1]), status));
            } else if regex!(r"^running \d+ tests?$").is_match(line) {
                self.is_unfinished = true;
            } else if line == "failures:" && self.is_unfinished {
                self.outputs = Some(Vec::new());
            } else if line.starts_with("test result: ") {
                self.end_program(out);
            } else if line.starts_with("error: test failed") && !self.named_failures {
                // A program with a harness of its own reports only through its status.
                self.is_unfinished = true;
            }
        }
    }

    fn end_program(&mut self, out: &mut Collector) {
        // Documentation tests come in several batches under one heading.
        let program = self.running.clone().unwrap_or_default();
        self.named_failures |= !self.failed.is_empty();
        let outputs: HashMap<_, _> = self.outputs.take().into_iter().flatten().collect();
        for name in self.failed.drain(..) {
            let output = outputs.get(&name).map_or("", |output| output.trim());
            let output = output
                .split("\nnote: run with `RUST_BACKTRACE")
                .next()
                .unwrap_or("");
            let panic = regex!(r"panicked at .*\n(.*)").captures(output);
            let message = panic.as_ref().map_or("", |found| &found[1]);
            out.add(
                Item::new(&program, &stable_name(&name), Status::Failed).saying(message, output),
            );
        }
        self.is_unfinished = false;
    }

    /// A program that started its tests and printed no totals has crashed.
    pub fn finish(&mut self, out: &mut Collector) {
        if let Some(program) = self.running.take().filter(|_| self.is_unfinished) {
            let crash = Item::new(&program, "", Status::Failed);
            out.add(crash.saying("the test program did not finish", &out.report.tail));
        }
        (self.is_unfinished, self.named_failures) = (false, false);
    }
}

/// Without what differs between a test's mentions, or moves with an edit above it.
fn stable_name(name: &str) -> String {
    let unstable = regex!(r" \(line \d+\)| - (should panic|compile fail|compile)$");
    unstable.replace_all(name, "").into()
}
