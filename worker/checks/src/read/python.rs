//! pytest's JUnit file and unittest's log.

use std::collections::HashSet;

use super::report::append;
use super::{Collector, Item, Status};
use crate::text::regex;

/// Splits `package.module.Class.test` into a target file and the rest.
fn in_file<'a>(id: &'a str, out: &Collector) -> Option<(String, &'a str)> {
    let mut ends = id.match_indices('.').map(|(at, _)| at).take(32);
    ends.find_map(|at| Some((out.target(&id[..at])?.into(), &id[at + 1..])))
}

/// The last line of a traceback that names an exception.
fn exception(traceback: &str) -> &str {
    let raised = regex!(r"(?m)^(?:E\s+)?([\w.]*(?:Error|Exception|Exit)\b.*)");
    let last = raised.captures_iter(traceback).last();
    last.and_then(|found| found.get(1))
        .map_or("", |it| it.as_str())
}

pub fn junit(xml: &str, out: &mut Collector) -> Option<()> {
    // The parser recurses, and pytest nests four deep.
    let mut depth = 0usize;
    for tag in regex!(r"<[^>]*>").find_iter(xml).map(|tag| tag.as_str()) {
        if tag.starts_with("</") {
            depth = depth.checked_sub(1)?;
        } else if !tag.ends_with("/>") {
            depth = Some(depth + 1).filter(|&depth| depth < 32)?;
        }
    }
    let document = roxmltree::Document::parse(xml).ok()?;
    for case in document
        .descendants()
        .filter(|it| it.has_tag_name("testcase"))
    {
        let [class, name, file] = ["classname", "name", "file"].map(|key| case.attribute(key));
        let Some(name) = name else { continue };
        let id = format!("{}.{name}", class.unwrap_or(""));
        let defined_in = || (out.locate(file.unwrap_or("")), id.trim_start_matches('.'));
        let (file, name) = in_file(&id, out).unwrap_or_else(defined_in);
        let child = |tag| case.children().find(|it| it.has_tag_name(tag));
        out.add(match child("failure").or(child("error")) {
            Some(problem) => {
                let detail = problem.text().unwrap_or("");
                match problem.attribute("message").unwrap_or("") {
                    "collection failure" => {
                        Item::new(&file, "", Status::Unloadable).saying(exception(detail), detail)
                    }
                    message => Item::new(&file, name, Status::Failed).saying(message, detail),
                }
            }
            None if child("skipped").is_some() => Item::new(&file, name, Status::Skipped),
            None => Item::new(&file, name, Status::Passed),
        });
    }
    Some(())
}

#[derive(Default)]
pub struct Unittest {
    /// The test whose result comes next.
    running: Option<Item>,
    /// The failure whose traceback is being printed.
    failure: Option<(Item, String)>,
    failed: HashSet<(String, String)>,
    pub has_totals: bool,
    ran: usize,
    not_passed: usize,
}

impl Unittest {
    pub fn line(&mut self, line: &str, out: &mut Collector) {
        let heading = regex!(r"^(FAIL: |ERROR: |UNEXPECTED SUCCESS: )?([\w.-]+) \(([\w.-]+)\)");
        if let Some(total) = regex!(r"^Ran (\d{1,9}) tests? in ").captures(line) {
            self.end_failure(out);
            self.has_totals = true;
            self.ran += total[1].parse().unwrap_or(0);
        } else if regex!(r"^(OK|FAILED) \(").is_match(line) {
            let counts = regex!(r"=(\d{1,9})").captures_iter(line);
            self.not_passed += counts
                .filter_map(|it| it[1].parse::<usize>().ok())
                .sum::<usize>();
        } else if let Some(found) = heading.captures(line) {
            let item = test(&found[2], &found[3], out);
            if found.get(1).is_some() {
                self.end_failure(out);
                self.failure = Some((item, String::new()));
                return;
            }
            self.running = Some(item);
        }
        if let Some((_, traceback)) = &mut self.failure {
            if !line.starts_with("======") && !line.starts_with("------") {
                append(traceback, line);
            }
        } else if let Some(result) =
            regex!(r"(?:^|\.\.\. )(ok$|skipped |expected failure$)").captures(line)
            && let Some(item) = self.running.take()
        {
            let passed = &result[1] == "ok";
            let status = if passed {
                Status::Passed
            } else {
                Status::Skipped
            };
            out.add(Item { status, ..item });
        }
    }

    fn end_failure(&mut self, out: &mut Collector) {
        // Each failing subtest has a heading of its own.
        if let Some((item, traceback)) = self.failure.take()
            && !out.report.incomplete
            && (item.name.is_empty() || self.failed.insert((item.file.clone(), item.name.clone())))
        {
            out.add(item.saying(exception(&traceback), &traceback));
        }
    }

    pub fn finish(&mut self, out: &mut Collector) {
        self.end_failure(out);
        let counted = self.ran.saturating_sub(self.not_passed);
        out.report.unnamed_passes = counted.saturating_sub(out.report.passed());
    }
}

/// The test that `method (place)` stands for, as failed. Since Python 3.11 the place has the method.
fn test(method: &str, place: &str, out: &Collector) -> Item {
    if place.starts_with("unittest.loader._FailedTest") {
        let file = out.target_ending(&format!("{}.py", method.replace('.', "/")));
        return Item::new(file.unwrap_or(method), "", Status::Unloadable);
    }
    let suffix = format!(".{method}");
    let id = format!("{}{suffix}", place.strip_suffix(&suffix).unwrap_or(place));
    let (file, name) = in_file(&id, out).unwrap_or((String::new(), &id));
    Item::new(&file, name, Status::Failed)
}
