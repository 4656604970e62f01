//! A paper and its licences, as a PR or an Issue shows them.

use outrider_licence::{Finding, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::discovery::Assignment;
use crate::text::marker;

const MAX_REJECTED: usize = 10;

#[derive(Clone, Serialize)]
pub struct PaperFacts<'a> {
    #[serde(flatten)]
    assignment: &'a Assignment,
    url: String,
    marker: String,
    experiment: &'a str,
    text_source: Option<String>,
    rejected_shown: usize,
    /// Whether there is room for the checklist and the longer accounts.
    in_full: bool,
}

impl<'a> PaperFacts<'a> {
    pub fn new(assignment: &'a Assignment) -> Self {
        let id = &assignment.candidate.paper.id;
        let text = assignment.reading.text.as_ref().ok();
        Self {
            assignment,
            url: id.url(),
            marker: marker::of_paper(id),
            experiment: assignment.experiment(),
            text_source: text.map(|text| text.source.to_string()),
            rejected_shown: MAX_REJECTED,
            in_full: true,
        }
    }

    /// Returns false if there is nothing more to leave out.
    pub fn shorten(&mut self) -> bool {
        std::mem::take(&mut self.rejected_shown) > 0 || std::mem::take(&mut self.in_full)
    }
}

/// A row for each link, or one for the paper as a whole if it has none.
pub fn licence_rows(findings: &[Finding], whole: Option<&Verdict>) -> Vec<Value> {
    let row = |link: Option<Value>, verdict: &Verdict| {
        json!({
            "link": link,
            "spdx": verdict.spdx,
            "class": verdict.class,
            "compatibility": format!("{:.1}", verdict.compatibility),
            "source": verdict.source.map(|source| source.to_string()),
            "advice": verdict.advice,
            "is_flagged": verdict.class.is_flagged(),
        })
    };
    let linked = findings.iter().map(|Finding { link, verdict }| {
        let link = json!({"kind": link.kind().to_string(), "slug": link.slug(), "url": link.url()});
        row(Some(link), verdict)
    });
    let unlinked = whole.filter(|_| findings.is_empty());
    linked
        .chain(unlinked.map(|verdict| row(None, verdict)))
        .collect()
}
