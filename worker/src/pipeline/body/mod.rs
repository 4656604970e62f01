//! The text of a PR or an Issue, fitted to GitHub's limit.

mod paper;

use outrider_gates::{SecretScanner, Verdict};
use outrider_proto::text::{cut, one_line, printable};
use serde::Serialize;
use serde_json::json;

use self::paper::{PaperFacts, licence_rows};
use super::review::SelfReview;
use super::rounds::Repair;
use super::rows::{Item, Row};
use super::{Base, Run, Subject};
use crate::route::Cause;
use crate::text::{cited_issues, render};

/// GitHub takes 65,536 characters. Bytes are counted, as there are never fewer.
const MAX_BODY_BYTES: usize = 60_000;
pub const MAX_DIFF_CHARS: usize = 50_000;
const MAX_COMMAND_CHARS: usize = 120;
const MAX_OUTPUT_CHARS: usize = 1000;

#[derive(Clone, Serialize)]
pub struct Facts<'a> {
    pub run: &'a str,
    pub marker: &'a str,
    pub model: &'a str,
    pub co_author: String,
    pub brief: Excerpt<'a>,
    pub cited: Vec<&'a str>,
    pub paper: Option<PaperFacts<'a>>,
    pub licences: Vec<serde_json::Value>,
    /// Why a paper comes with no code.
    pub analysis: &'a str,
    pub start_from_ref: Option<&'a str>,
    pub review: Option<&'a SelfReview>,
    pub cause: Cause,
    pub rows: Vec<Row>,
    pub repairs: &'a [Repair],
    pub is_tidied: bool,
    /// What the implementing agent said last, such as which checks it ran.
    pub last_words: &'a str,
    pub branch: Option<&'a str>,
    pub diff: Option<&'a str>,
}

impl<'a> Facts<'a> {
    /// All that does not depend on a change.
    pub fn of(
        run: &'a Run<'_>,
        base: &Base,
        subject: &'a Subject,
        marker: &'a str,
        cause: Cause,
    ) -> Self {
        let (brief, author) = (&run.inputs.lead_content, &base.author);
        let name = one_line(&author.name.replace(['<', '>', '@', '#', '`'], ""), 100);
        Self {
            run: run.claim.run.as_str(),
            marker,
            model: &run.model.model,
            co_author: format!("{name} <{}>", author.email),
            brief: Excerpt {
                text: brief,
                is_cut: false,
            },
            cited: cited_issues(brief),
            paper: subject.assignment().map(PaperFacts::new),
            licences: match subject {
                Subject::Brief(context) => licence_rows(&context.licences, None),
                Subject::Paper(assignment) => {
                    let scan = &assignment.reading.licence;
                    licence_rows(&scan.findings, Some(&scan.verdict))
                }
            },
            analysis: "",
            start_from_ref: run
                .inputs
                .start_from_ref
                .as_ref()
                .map(|name| name.0.as_str()),
            review: None,
            cause,
            rows: Vec::new(),
            repairs: &[],
            is_tidied: false,
            last_words: "",
            branch: None,
            diff: None,
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Excerpt<'a> {
    pub text: &'a str,
    pub is_cut: bool,
}

/// The patch, if it can stand in an Issue whole, unchanged and without a secret in its context lines.
pub fn embeddable<'a>(patch: &'a [u8], scanner: &SecretScanner) -> Option<&'a str> {
    let diff = str::from_utf8(patch).ok()?;
    let is_whole = !diff.is_empty() && diff.chars().count() <= MAX_DIFF_CHARS;
    let is_unchanged = printable(diff) == diff
        && !diff.contains("<!-- outrider")
        && !diff.contains("\nGIT binary patch\n");
    (is_whole && is_unchanged && scanner.scan(patch).is_empty()).then_some(diff)
}

/// Renders `template`, giving up the least useful text first until it fits.
pub fn fitted(template: &str, mut facts: Facts<'_>) -> String {
    for row in &mut facts.rows {
        row.command = cut(&row.command, MAX_COMMAND_CHARS).into();
        let mut from_the_end = row.output.char_indices().rev();
        let start = from_the_end.nth(MAX_OUTPUT_CHARS - 1);
        row.output.drain(..start.map_or(0, |(start, _)| start));
    }
    loop {
        let body = render(template, &json!({"facts": facts}));
        let excess = body.len().saturating_sub(MAX_BODY_BYTES);
        let brief = facts.brief.text;
        if excess == 0 {
            return body;
        } else if brief.len() > 2000 {
            // At most half at a time: a brief can grow when it is fenced, so the excess may overstate.
            let kept = brief.floor_char_boundary(
                brief
                    .len()
                    .saturating_sub(excess + 100)
                    .max(brief.len() / 2),
            );
            facts.brief = Excerpt {
                text: &brief[..kept],
                is_cut: true,
            };
        } else if facts.analysis.len() > 2000 {
            facts.analysis = &facts.analysis[..facts
                .analysis
                .floor_char_boundary(facts.analysis.len() * 3 / 4)];
        } else if facts.diff.take().is_none()
            && !facts.paper.as_mut().is_some_and(PaperFacts::shorten)
            && !drop_a_detail(&mut facts.rows)
            && facts.review.take().is_none()
            && std::mem::take(&mut facts.repairs).is_empty()
        {
            // The first rows are the repository's own checks, of which there can be many.
            let passed = facts
                .rows
                .iter()
                .position(|row| row.verdict == Verdict::Pass);
            facts.rows.remove(passed.unwrap_or(0));
        }
    }
}

fn drop_a_detail(rows: &mut [Row]) -> bool {
    if let Some(row) = rows.iter_mut().rfind(|row| !row.output.is_empty()) {
        row.output.clear();
        return true;
    }
    let lists = rows.iter_mut().map(|row| &mut row.findings);
    let longest = lists
        .filter(|list| list.len() > 2)
        .max_by_key(|list| list.len());
    longest.is_some_and(|list| {
        list.truncate(list.len() / 2);
        list.push(Item::text(&"And more."));
        true
    })
}

/// Where `text` holds secrets, by kind and length and never by value.
pub fn secrets_in(scanner: &SecretScanner, field: &str, text: &str) -> Vec<String> {
    let hits = scanner.scan(text.as_bytes()).into_iter().take(5);
    hits.map(|hit| {
        format!(
            "In {field}, line {}: {}, {} characters.",
            hit.line, hit.kind, hit.length
        )
    })
    .collect()
}

#[cfg(test)]
mod tests;
