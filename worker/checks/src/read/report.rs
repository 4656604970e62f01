//! What one step did on one tree.

use std::collections::HashMap;

use super::Format;
use crate::step::Step;
use crate::text::{self, regex};
use crate::{Kind, path};

const TAIL_BYTES: usize = 4000;
const DETAIL_BYTES: usize = 1500;
const MAX_ITEM_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Report {
    pub end: End,
    pub items: Vec<Item>,
    /// Tests that a runner counted as passed but did not name.
    pub unnamed_passes: usize,
    /// Whether some results could not be read or kept.
    pub incomplete: bool,
    /// Whether a compiler gave up before it had seen everything.
    pub stopped_early: bool,
    pub tail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i64),
    TimedOut,
    OverLimit(String),
    /// The whole script ended, with this status.
    CutShort(i64),
    /// The tool or a dependency is not installed, as this line says.
    Unavailable(String),
}

/// A test, a finding, or a file that did not load.
#[derive(Clone, Debug)]
pub struct Item {
    /// From the repository's root. For Go it is the package, and for a runner that does not say, empty.
    pub file: String,
    /// A test's name. A finding has only a message.
    pub name: String,
    pub status: Status,
    pub line: Option<u64>,
    pub message: String,
    pub detail: String,
    /// Whether it shows only under the base's settings.
    pub was_hidden: bool,
    /// Whether it passed when the step ran again.
    pub is_flaky: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
    /// Tests did not run because this did not import or compile.
    Unloadable,
}

impl Item {
    pub fn new(file: &str, name: &str, status: Status) -> Self {
        Self {
            file: text::start(file, 1000),
            name: text::start(name, 1000),
            status,
            line: None,
            message: String::new(),
            detail: String::new(),
            was_hidden: false,
            is_flaky: false,
        }
    }

    pub fn saying(self, message: &str, detail: &str) -> Self {
        let detail = text::plain(detail.trim_end());
        let half = DETAIL_BYTES / 2;
        Self {
            message: text::one_line(message, 500),
            detail: match detail.len() {
                0..=DETAIL_BYTES => detail.into(),
                _ => format!(
                    "{}\n{}",
                    text::start(&detail, half),
                    text::end(&detail, half)
                ),
            },
            ..self
        }
    }

    pub fn is_failing(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Unloadable)
    }

    /// Whether this failed test took its whole program down, so that later ones did not run.
    pub fn is_crash(&self) -> bool {
        self.name.is_empty() || self.message.starts_with("panic: ")
    }

    /// What tells it from others in its file, wherever in the file it is.
    pub fn identity(&self) -> String {
        if !self.name.is_empty() {
            return self.name.clone();
        }
        let position = regex!(r"\blines? \d+|:\d+(:\d+)?\b");
        position.replace_all(&self.message, "").into()
    }

    pub fn key(&self) -> (String, String) {
        (self.file.clone(), self.identity())
    }

    pub fn describe(&self) -> String {
        let place = match self.line {
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.clone(),
        };
        let parts = [&place, &self.name, &self.message];
        let parts: Vec<_> = parts
            .into_iter()
            .filter(|it| !it.is_empty())
            .cloned()
            .collect();
        let note = if self.was_hidden {
            " (hidden by the change's settings)"
        } else {
            ""
        };
        text::one_line(&parts.join(": "), 300) + note
    }
}

impl Report {
    pub fn failing(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.is_failing())
    }

    pub fn with(&self, status: Status) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.status == status)
    }

    pub fn passed(&self) -> usize {
        self.with(Status::Passed).count() + self.unnamed_passes
    }

    pub fn has_trouble(&self) -> bool {
        self.end != End::Exited(0) || self.failing().next().is_some()
    }
}

/// Gathers what a format's reader finds.
pub struct Collector<'a> {
    step: &'a Step,
    root: String,
    /// The targets, by their paths from the root and by their Python module names.
    targets: HashMap<String, &'a str>,
    bytes: usize,
    pub report: Report,
}

impl<'a> Collector<'a> {
    pub fn new(step: &'a Step, root: &str) -> Self {
        let mut targets = HashMap::new();
        for file in step.targets.iter().map(|target| &*target.file) {
            targets.insert(file.into(), file);
            if let Some(local) = path::below(&step.tool.dir, file) {
                targets.insert(path::without_extension(local).replace('/', "."), file);
            }
        }
        Self {
            step,
            root: root.into(),
            targets,
            bytes: 0,
            report: Report {
                end: End::Exited(0),
                items: Vec::new(),
                unnamed_passes: 0,
                incomplete: false,
                stopped_early: false,
                tail: String::new(),
            },
        }
    }

    pub fn format(&self) -> Format {
        self.step.tool.format
    }

    /// The path from the repository's root of a file that the tool named.
    pub fn locate(&self, file: &str) -> String {
        match path::below(&self.root, file) {
            Some(inside) if file.starts_with('/') => inside.into(),
            _ if file.starts_with('/') => file.into(),
            _ => path::join(&self.step.tool.dir, file),
        }
    }

    pub fn target(&self, path_or_module: &str) -> Option<&'a str> {
        self.targets.get(path_or_module).copied()
    }

    /// The first target whose path ends with `names`.
    pub fn target_ending(&self, names: &str) -> Option<&'a str> {
        let mut files = self.step.targets.iter().map(|target| &*target.file);
        files.find(|file| std::path::Path::new(file).ends_with(names))
    }

    pub fn add(&mut self, mut item: Item) {
        if self.bytes > MAX_ITEM_BYTES / 2 {
            item.detail = String::new();
        }
        let texts = [&item.file, &item.name, &item.message, &item.detail];
        self.bytes += size_of::<Item>() + texts.iter().map(|it| it.len()).sum::<usize>();
        match self.bytes {
            0..=MAX_ITEM_BYTES => self.report.items.push(item),
            _ => self.report.incomplete = true,
        }
    }

    /// Adds what a compiler or a linter said about a place.
    pub fn add_finding(&mut self, file: &str, line: Option<u64>, message: &str, detail: &str) {
        let status = match self.step.tool.kind {
            Kind::Tests => Status::Unloadable,
            _ => Status::Failed,
        };
        let item = Item::new(&self.locate(file), "", status).saying(message, detail);
        self.add(Item { line, ..item });
    }

    /// Keeps a line for the end of the output.
    pub fn show(&mut self, line: &str) {
        append(&mut self.report.tail, line);
    }

    pub fn finish(self, end: End) -> Report {
        let tail = text::end(self.report.tail.trim(), TAIL_BYTES);
        Report {
            end,
            tail: text::plain(tail).into(),
            ..self.report
        }
    }
}

/// Adds a line to a log of which only the end is kept.
pub fn append(log: &mut String, line: &str) {
    log.extend([text::end(line, TAIL_BYTES), "\n"]);
    if log.len() > 2 * TAIL_BYTES {
        log.drain(..log.len() - text::end(log, TAIL_BYTES).len());
    }
}
