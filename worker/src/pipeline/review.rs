//! Self-review: a fresh, read-only session says what the change does and whether anything reaches it.

use std::time::Duration;

use anyhow::Context;
use outrider_proto::text::{cut, one_line};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::secrets_in;
use super::evidence::Evidence;
use super::{Run, change};
use crate::agent::{self, Role, SessionEnd, Task};
use crate::bundle;
use crate::halt::Halt;
use crate::text::render;

const STAGE: &str = "review";
const MAX_DIFF_CHARS: usize = 80_000;
const SCHEMA: &str = include_str!("../../templates/review.schema.json");

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Review {
    Done(SelfReview),
    /// The run goes on, and says that there was no review.
    Failed {
        reason: String,
    },
    HoldsSecret {
        secrets: Vec<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SelfReview {
    pub call_site: String,
    pub is_orphan: bool,
    pub delivered: Vec<String>,
    pub scoped_out: Vec<String>,
    pub honest_summary: String,
    /// These three are for a paper.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub mode_cited: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub substitutions: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reframed_insight: String,
}

/// The round's stored review, or else a new one.
pub async fn review(run: &Run<'_>, evidence: &Evidence<'_>) -> Result<Review, Halt> {
    let name = evidence.round.name(STAGE);
    run.claim.stage(&name, ask(run, evidence, &name)).await
}

async fn ask(run: &Run<'_>, evidence: &Evidence<'_>, name: &str) -> Result<Review, Halt> {
    let task = async {
        let change = evidence.change().context("there is no change to review")?;
        change::check_out(run, evidence.base, Some(change)).await?;
        let diff = change.read_patch(run, MAX_DIFF_CHARS).await?;
        Ok(Task {
            prompt: prompt(
                &bundle::spec(&run.inputs, evidence.subject),
                evidence.subject.paper().is_some(),
                &String::from_utf8_lossy(&diff),
            ),
            role: Role::Reader {
                schema: SCHEMA,
                max_turns: 20,
                time: Duration::MAX,
                tools: None,
            },
        })
    };
    let failed = |reason: String| {
        run.claim
            .note(&format!("There is no self-review. {reason}"));
        Ok(Review::Failed { reason })
    };
    let answer = match agent::run(run, name, Box::pin(task)).await {
        Ok(end @ SessionEnd::Finished { .. }) => parse(&end),
        Ok(SessionEnd::Failed { reason, .. }) => return failed(reason),
        Ok(SessionEnd::OverBudget) => return failed("The budget had run out.".into()),
        Err(halt) => return failed(run.claim.showable(&halt.into_failure()?)),
    };
    let Some(review) = answer else {
        return failed("The reviewer's answer was not in the form asked for.".into());
    };
    let all_text = [
        &review.call_site,
        &review.honest_summary,
        &review.mode_cited,
        &review.reframed_insight,
    ]
    .into_iter()
    .chain(&review.delivered)
    .chain(&review.scoped_out)
    .chain(&review.substitutions);
    let secrets = secrets_in(
        &run.claim.scanner,
        "the self-review",
        &all_text.cloned().collect::<Vec<_>>().join("\n"),
    );
    Ok(if secrets.is_empty() {
        Review::Done(review.shortened())
    } else {
        Review::HoldsSecret { secrets }
    })
}

fn prompt(spec: &str, is_paper: bool, diff: &str) -> String {
    let shown = cut(diff, MAX_DIFF_CHARS);
    render(
        "review.md",
        &json!({"spec": spec, "is_paper": is_paper, "diff": shown.trim_end(), "is_cut": shown != diff}),
    )
}

fn parse(end: &SessionEnd) -> Option<SelfReview> {
    serde_json::from_value(end.json()?).ok()
}

impl SelfReview {
    fn shortened(self) -> Self {
        let list = |items: Vec<String>| {
            items
                .iter()
                .map(|item| one_line(item, 300))
                .filter(|item| !item.is_empty())
                .take(12)
                .collect()
        };
        Self {
            call_site: one_line(&self.call_site, 300),
            is_orphan: self.is_orphan,
            delivered: list(self.delivered),
            scoped_out: list(self.scoped_out),
            honest_summary: one_line(&self.honest_summary, 2000),
            mode_cited: one_line(&self.mode_cited, 100),
            substitutions: list(self.substitutions),
            reframed_insight: one_line(&self.reframed_insight, 1000),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reviewers_prompt() {
        insta::assert_snapshot!(prompt(
            "# The brief\n\n(as for the implementer)",
            false,
            "--- a/x\n+++ b/x\n"
        ));
    }

    #[test]
    fn only_a_whole_answer_is_a_review() {
        let whole = r#"{"call_site":"a::b","is_orphan":false,"delivered":[],"scoped_out":[],"honest_summary":"ok"}"#;
        let parse = |text: &str| {
            parse(&SessionEnd::Finished {
                text: text.into(),
                structured: None,
            })
        };
        assert!(parse(&format!("For {{x}}:\n```json\n{whole}\n```\n{{}}")).is_some());
        for broken in [
            "",
            "} {",
            "Looks good.",
            &whole[..60],
            &whole.replace("false", "\"no\""),
            r#"{"call_site":"a"}"#,
        ] {
            assert_eq!(parse(broken), None, "{broken}");
        }
    }
}
