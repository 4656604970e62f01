//! The text of a PR or an Issue, fitted to GitHub's limit.

use outrider_gates::SecretScanner;
use outrider_proto::text::printable;
use serde::Serialize;
use serde_json::json;

use super::gate::Findings;
use super::review::SelfReview;
use crate::text::render;

/// GitHub takes 65,536 characters. Bytes are counted, as there are never fewer.
const MAX_BODY_BYTES: usize = 60_000;
pub const MAX_DIFF_CHARS: usize = 50_000;

#[derive(Clone, Serialize)]
pub struct Facts<'a> {
    pub run: &'a str,
    pub marker: &'a str,
    pub model: &'a str,
    pub co_author: String,
    pub brief: Excerpt<'a>,
    pub cited: Vec<&'a str>,
    pub start_from_ref: Option<&'a str>,
    pub review: Option<&'a SelfReview>,
    pub workflows: Findings,
    pub risky: Findings,
    pub has_canary: bool,
    /// What the implementing agent said last, such as which checks it ran.
    pub last_words: &'a str,
    pub branch: Option<&'a str>,
    pub diff: Option<&'a str>,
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
        } else if facts.diff.take().is_none() && !drop_a_finding(&mut facts) {
            facts.review = None;
        }
    }
}

fn drop_a_finding(facts: &mut Facts<'_>) -> bool {
    let longest = std::cmp::max_by_key(&mut facts.risky, &mut facts.workflows, |findings| {
        findings.shown.len()
    });
    let can_spare = longest.shown.len() > 1;
    if can_spare {
        longest.shown.pop();
        longest.more += 1;
    }
    can_spare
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
mod tests {
    use outrider_gates::Finding;

    use super::*;
    use crate::text::cited_issues;

    fn review() -> SelfReview {
        SelfReview {
            call_site: "client.py::fetch".into(),
            is_orphan: false,
            delivered: vec![
                "`fetch` retries on a 503.".into(),
                "A test, thanks @ann.".into(),
            ],
            scoped_out: vec!["Jitter.".into()],
            honest_summary: "Adds retries.\n\n</details> Fixes #9.".into(),
        }
    }

    fn findings(path: &str, count: usize) -> Findings {
        let finding = Finding {
            rule: "risky".into(),
            path: path.into(),
            line: None,
            message: "It lists dependencies.".into(),
        };
        Findings::of(&vec![finding; count])
    }

    fn facts<'a>(brief: &'a str, review: &'a SelfReview) -> Facts<'a> {
        Facts {
            run: "0123456789ab",
            marker: "<!-- outrider:run=0123456789ab -->",
            model: "some-model",
            co_author: "bot <bot@example.invalid>".into(),
            brief: Excerpt {
                text: brief,
                is_cut: false,
            },
            cited: cited_issues(brief),
            start_from_ref: None,
            review: Some(review),
            workflows: Findings::default(),
            risky: Findings::default(),
            has_canary: true,
            last_words: "I ran the tests near `fetch`.",
            branch: None,
            diff: None,
        }
    }

    #[test]
    fn a_plain_pull() {
        insta::assert_snapshot!(fitted(
            "pull.md",
            facts("Add retries. Closes #7.\n```\ncode\n```", &review())
        ));
    }

    #[test]
    fn a_pull_with_every_warning() {
        let review = review();
        let facts = Facts {
            review: None,
            start_from_ref: Some("spike"),
            workflows: findings(".GitHub/workflows/ci.yml", 1),
            risky: findings("pyproject.toml", 1),
            ..facts("Add retries", &review)
        };
        insta::assert_snapshot!(fitted("pull.md", facts));
    }

    #[test]
    fn an_issue() {
        let review = SelfReview {
            is_orphan: true,
            ..review()
        };
        let facts = Facts {
            has_canary: false,
            branch: Some("a-branch"),
            diff: Some("--- a/x\n+++ b/x\n"),
            ..facts("Add retries", &review)
        };
        insta::assert_snapshot!(fitted("issue.md", facts));
    }

    #[test]
    fn the_longest_texts_still_fit_with_the_marker_and_trailer() {
        for filler in ["é", "`", "𝒳", "\u{1}", "@a`"] {
            let (brief, diff, item) = (
                filler.repeat(50_000),
                filler.repeat(16_000),
                filler.repeat(300),
            );
            let items = vec![item.clone(); 12];
            let review = SelfReview {
                delivered: items.clone(),
                scoped_out: items,
                ..review()
            };
            let facts = Facts {
                diff: Some(&diff),
                risky: findings(&item, 99),
                workflows: findings(&item, 99),
                ..facts(&brief, &review)
            };
            let (pull, issue) = (
                fitted("pull.md", facts.clone()),
                fitted("issue.md", facts.clone()),
            );
            assert!(pull.len().max(issue.len()) <= MAX_BODY_BYTES);
            assert!(
                pull.ends_with("-->\n\nCo-Authored-By: bot <bot@example.invalid>")
                    && issue.ends_with(facts.marker)
            );
        }
    }
}
