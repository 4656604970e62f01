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
const MAX_DESCRIBED: usize = 300;
const MAX_CONTEXT_BYTES: usize = 240;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub id: ArxivId,
    /// The words beside the link, which often hold the title.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// Outrider implemented it here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shipped: bool,
}

#[derive(Default)]
pub(crate) struct Citations(BTreeMap<ArxivId, Citation>);

impl Citations {
    pub(crate) fn add_file(&mut self, text: &str) {
        static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)arxiv|\.co/papers/"));
        let mut done = 0;
        while let Some(mark) = MARK.find_at(text, done) {
            let start = text[done..mark.start()]
                .rfind('\n')
                .map_or(done, |at| done + at);
            done = text[mark.end()..]
                .find('\n')
                .map_or(text.len(), |at| mark.end() + at);
            let line = &text[start..done];
            for id in ArxivId::cited_in(line) {
                self.add(id, &prose::of(prose::cut(line, 1000)));
            }
        }
    }

    fn add(&mut self, id: ArxivId, context: &str) -> &mut Citation {
        let citation = self.0.entry(id.clone()).or_insert(Citation {
            id,
            context: String::new(),
            shipped: false,
        });
        if citation.context.is_empty() {
            citation.context = prose::cut(context, MAX_CONTEXT_BYTES).into();
        }
        citation
    }

    pub(crate) fn list(mut self, log: &[Commit]) -> Vec<Citation> {
        for commit in log {
            self.add_file(&commit.message);
            if let Some(id) = history::shipped(commit) {
                self.add(id, "").shipped = true;
            }
        }
        let mut list: Vec<_> = self.0.into_values().rev().collect();
        list.sort_by_key(|one| (Reverse(one.shipped), one.id.as_str().contains('/')));
        list.truncate(MAX_CITATIONS);
        for citation in list.iter_mut().skip(MAX_DESCRIBED) {
            citation.context.clear();
        }
        list
    }
}
