//! Puts each file that a document reads in the place where it is read.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::archive::{Files, normal};
use super::{BEGIN, END};
use crate::MAX_TEXT_BYTES;

const MAX_DEPTH: usize = 16;
/// Bounds the work for files that are read again and again, yet add little to the text.
const MAX_LOOKUPS: usize = 5_000;
const MAX_READ_BYTES: usize = 16 << 20;
const MAX_PACKAGES: usize = 50;

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let source = [
        r"\\(?:input|include|subfile)\s*\{(?<file>[^{}]*)\}",
        r"\\input[ \t]+(?<bare>[A-Za-z0-9_./-]+)",
        r"\\(?:sub)?import\*?\{(?<folder>[^{}]*)\}\{(?<imported>[^{}]*)\}",
        r"\\usepackage(?:\[[^\[\]]*\])?\{(?<packages>[^{}]*)\}",
        r"\\bibliography\{(?<bibliography>[^{}]*)\}",
    ];
    Regex::new(&source.join("|")).expect("a valid constant")
});

struct Inliner<'a> {
    files: &'a Files,
    /// The files being read, the main one first.
    reading: Vec<&'a str>,
    lookups: usize,
    read_bytes: usize,
    text: String,
}

/// A command whose file is missing, already being read or past a limit is left as it is.
pub(super) fn document(files: &Files, main: &str) -> String {
    let mut inliner = Inliner {
        files,
        reading: Vec::new(),
        lookups: 0,
        read_bytes: 0,
        text: String::new(),
    };
    if let Some((name, text)) = files.get_key_value(main) {
        inliner.read(name, text);
    }
    inliner.text
}

impl<'a> Inliner<'a> {
    fn read(&mut self, name: &'a str, source: &'a str) {
        self.reading.push(name);
        let mut at = 0;
        for command in COMMAND.captures_iter(source) {
            if self.text.len() > MAX_TEXT_BYTES || self.is_spent() {
                break;
            }
            self.text.push_str(&source[at..command.get_match().start()]);
            at = command.get_match().end();
            self.follow(&command);
        }
        let room = (MAX_TEXT_BYTES + 4).saturating_sub(self.text.len());
        let rest = &source[at..];
        self.text.push_str(&rest[..rest.floor_char_boundary(room)]);
        self.reading.pop();
    }

    fn follow(&mut self, command: &Captures) {
        let part = |name| command.name(name).map(|part| part.as_str());
        if let Some(packages) = part("packages") {
            self.text.push_str(&command[0]);
            for package in packages.split(',').take(MAX_PACKAGES) {
                // The authors' own macros use few of TeX's internals, and a venue's style many.
                if let Some((name, text)) = self.find(&format!("{}.sty", package.trim()))
                    && text.matches('@').count() * 200 < text.len()
                {
                    self.text.push('\n');
                    self.read(name, text);
                }
            }
            return;
        }
        let path = match (part("folder"), part("imported"), part("bibliography")) {
            (Some(folder), Some(file), _) => format!("{folder}/{file}"),
            (.., Some(_)) => format!("/{}.bbl", self.reading[0].trim_end_matches(".tex")),
            _ => part("file")
                .or(part("bare"))
                .unwrap_or_default()
                .trim()
                .into(),
        };
        match self.find(&path) {
            Some((name, text)) => {
                // A part that also compiles alone has a preamble of its own.
                let is_document = text.trim_start().starts_with(r"\documentclass");
                let body = text.trim_end().strip_suffix(END).filter(|_| is_document);
                let body = body
                    .and_then(|body| body.split_once(BEGIN))
                    .map_or(text, |(_, body)| body);
                self.read(name, body);
            }
            None => self.text.push_str(&command[0]),
        }
    }

    fn is_spent(&self) -> bool {
        self.lookups > MAX_LOOKUPS || self.read_bytes > MAX_READ_BYTES
    }

    /// Looks beside the main file, at the root, and beside the file being read.
    fn find(&mut self, path: &str) -> Option<(&'a str, &'a str)> {
        self.lookups += 1;
        let folder = |file: &'a str| file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let folders = [
            folder(self.reading.first()?),
            "",
            folder(self.reading.last()?),
        ];
        let paths = folders.map(|folder| normal(&format!("{folder}/{}", path.trim_matches('"'))));
        let mut names = paths
            .into_iter()
            .flat_map(|path| [format!("{path}.tex"), path]);
        let (name, text) = names.find_map(|name| self.files.get_key_value(&name))?;
        self.read_bytes += text.len();
        let may_read = !self.is_spent()
            && self.reading.len() < MAX_DEPTH
            && !self.reading.contains(&name.as_str());
        may_read.then_some((name, text))
    }
}
