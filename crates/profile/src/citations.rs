//! The papers that a repository cites, and what it says beside each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use outrider_paper::ArxivId;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::git::Commit;
use crate::{history, pattern, prose};

const MAX_CITATIONS: usize = 1000;
/// How many keep their context.
const MAX_DESCRIBED: usize = 150;
const MAX_CONTEXT_BYTES: usize = 700;
/// How much is read before and after a link.
const BEFORE: usize = 300;
const AFTER: usize = 150;
const MAX_BIBTEX_BYTES: usize = 1500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub id: ArxivId,
    /// The words around the link, which often hold the title.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// Outrider implemented it here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shipped: bool,
}

impl Citation {
    /// The month of the paper's first version, counted from the year 0.
    pub fn month(&self) -> i32 {
        let (archive, digits) = self
            .id
            .as_str()
            .split_once('/')
            .unwrap_or(("", self.id.as_str()));
        let number: i32 = digits[..4].parse().unwrap_or_default();
        let century = if !archive.is_empty() && number >= 9100 {
            1900
        } else {
            2000
        };
        (century + number / 100) * 12 + number % 100
    }
}

#[derive(Default)]
pub(crate) struct Citations(BTreeMap<ArxivId, Mentions>);

#[derive(Default)]
struct Mentions {
    /// The raw text around the first two.
    passages: Vec<String>,
    shipped: bool,
}

impl Citations {
    pub(crate) fn add_file(&mut self, text: &str) {
        // Found by its mark first, as searching a whole file for an id is many times slower.
        static MARK: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)(?i:arxiv)|\.co/papers/|eprint\s*=|abs/\d{4}\."));
        let mut done = 0;
        while let Some(mark) = MARK.find_at(text, done) {
            let start = text.floor_char_boundary(mark.start().saturating_sub("huggingface".len()));
            let nearby = &text[start..text.floor_char_boundary(mark.end() + 50)];
            done = mark.end();
            if let Some(id) = id_in(nearby) {
                let passages = &mut self.0.entry(id).or_default().passages;
                if passages.len() < 2 {
                    passages.push(passage(text, mark.start()).into());
                    passages.dedup();
                }
            }
        }
    }

    /// Shipped papers, then the newest.
    pub(crate) fn list(mut self, log: &[Commit]) -> Vec<Citation> {
        for commit in log {
            self.add_file(&commit.message);
            if let Some(id) = history::shipped(commit) {
                self.0.entry(id).or_default().shipped = true;
            }
        }
        let citations = self.0.into_iter().rev().map(|(id, mentions)| {
            let (context, shipped) = (String::new(), mentions.shipped);
            (
                Citation {
                    id,
                    context,
                    shipped,
                },
                mentions.passages,
            )
        });
        let mut citations: Vec<_> = citations.collect();
        citations.sort_by_key(|(one, _)| Reverse((one.shipped, one.month())));
        citations.truncate(MAX_CITATIONS);
        for (citation, passages) in citations.iter_mut().take(MAX_DESCRIBED) {
            let passages: Vec<_> = passages.iter().map(|one| prose::of(one)).collect();
            let context = prose::line(&passages.join(". "));
            citation.context = prose::cut(&context, MAX_CONTEXT_BYTES).into();
        }
        citations.into_iter().map(|(one, _)| one).collect()
    }
}

/// The first id that is linked, or cited as BibTeX and reference lists do.
fn id_in(text: &str) -> Option<ArxivId> {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        let marks = r#"eprint\s*=\s*[{"]|abs/|(?i:arxiv)(?: preprint)?[ :`]+"#;
        pattern(&format!(r"(?-u)(?:{marks})(\d{{4}}\.\d{{4,5}})(?:v|\b)"))
    });
    let other = || OTHER.captures(text)?[1].parse().ok();
    ArxivId::cited_in(text).next().or_else(other)
}

/// The title of the BibTeX entry that holds `at`, or else the whole words around it.
fn passage(text: &str, at: usize) -> &str {
    let from = |back| text.floor_char_boundary(at.saturating_sub(back));
    let entry = text[from(MAX_BIBTEX_BYTES)..at].lines().rev().skip(1);
    let mut fields = entry.take_while(|line| line.trim_end().ends_with(','));
    if let Some(title) = fields.find_map(prose::bibtex_title) {
        return title;
    }
    let start = from(BEFORE);
    let word = text[start..at].find([' ', '\n']).filter(|_| start > 0);
    let start = start + word.unwrap_or(0);
    prose::cut(&text[start..], at - start + AFTER)
}
