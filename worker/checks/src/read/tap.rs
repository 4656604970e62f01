//! The Test Anything Protocol, as `node --test` and others print it.

use super::report::append;
use super::{Collector, Item, Status, load_error};
use crate::text::regex;

/// Printed before each file's results.
pub const FILE: &str = "# Test file: ";
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Tap {
    file: String,
    /// The names of the open suites, outermost first.
    suites: Vec<String>,
    /// What the file printed, which has the reason if it did not load.
    comments: String,
    /// A result, and the block of facts that follows it.
    pending: Option<(Item, String)>,
    in_facts: bool,
    /// Whether it has said how many tests there are, which most runners do last.
    pub has_plan: bool,
}

impl Tap {
    pub fn line(&mut self, line: &str, out: &mut Collector) {
        let content = line.trim_start();
        if let Some(file) = line.strip_prefix(FILE) {
            self.finish(out);
            let file = out.locate(file);
            return *self = Self {
                file,
                ..Self::default()
            };
        }
        if let Some((_, facts)) = &mut self.pending {
            match content {
                "---" if !self.in_facts => return self.in_facts = true,
                "..." if self.in_facts => return self.finish(out),
                _ if self.in_facts => {
                    let is_noise = content.starts_with("duration_ms") || content.contains("(node:");
                    if !is_noise && facts.len() < 3000 {
                        append(facts, content);
                    }
                    return;
                }
                _ => self.finish(out),
            }
        }
        let depth = ((line.len() - content.len()) / 4).min(MAX_DEPTH);
        let result =
            regex!(r"^(not )?ok \d+(?: -)? ?(.*?)(?: # ((?i:skip|todo)).*|\s+# time=.*)?$");
        if line.starts_with("1..") {
            self.has_plan = true;
        } else if let Some(name) = content.strip_prefix("# Subtest: ") {
            self.suites.truncate(depth);
            self.suites.push(name.into());
        } else if content.starts_with('#') {
            append(&mut self.comments, content);
        } else if let Some(found) = result.captures(content) {
            let status = match (found.get(1), found.get(3)) {
                (_, Some(_)) => Status::Skipped,
                (Some(_), _) => Status::Failed,
                _ => Status::Passed,
            };
            self.suites.truncate(depth);
            let names = self.suites.iter().map(String::as_str).chain([&found[2]]);
            let name = names.collect::<Vec<_>>().join(" > ").replace(r"\#", "#");
            self.pending = Some((Item::new(&self.file, &name, status), String::new()));
        }
    }

    pub fn finish(&mut self, out: &mut Collector) {
        self.in_facts = false;
        let Some((item, facts)) = self.pending.take() else {
            return;
        };
        // Node reports a file as one test when it has no tests or its process failed.
        let is_file = regex!(r"^(/.*|\S+)\.[cm]?[jt]sx?$").is_match(&item.name)
            && (self.file.is_empty() || out.locate(&item.name) == self.file);
        let is_suite = facts.contains("type: 'suite'");
        match item.status {
            Status::Failed if is_file => {
                let error = load_error(&self.comments);
                let status = error.map_or(Status::Failed, |_| Status::Unloadable);
                let thrown = regex!(r"\w*Error\b.*").find(&self.comments);
                let message = error.or(thrown.map(|it| it.as_str()));
                let file = Item::new(&out.locate(&item.name), "", status);
                out.add(file.saying(message.unwrap_or("the file failed"), &self.comments));
                self.comments.clear();
            }
            Status::Failed if facts.contains("failureType: 'subtestsFailed'") => {}
            Status::Failed => {
                let error = regex!(r"(?m)^error: (?:\|-\n)?(.*)").captures(&facts);
                out.add(item.saying(error.as_ref().map_or("", |it| &it[1]), &facts));
            }
            _ if is_file || is_suite => {}
            _ => out.add(item),
        }
    }
}
