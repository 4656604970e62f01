//! Self-review: a fresh, read-only session says what the change does and whether anything reaches it.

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SelfReview {
    pub call_site: String,
    pub is_orphan: bool,
    pub delivered: Vec<String>,
    pub scoped_out: Vec<String>,
    pub honest_summary: String,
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
            prompt: prompt(&bundle::spec(&run.inputs), &String::from_utf8_lossy(&diff)),
            role: Role::Reader {
                schema: SCHEMA,
                max_turns: 20,
            },
        })
    };
    let failed = |reason: String| {
        run.claim
            .note(&format!("There is no self-review. {reason}"));
        Ok(Review::Failed { reason })
    };
    let answer = match agent::run(run, name, Box::pin(task)).await {
        Ok(SessionEnd::Finished { text, structured }) => parse(structured, &text),
        Ok(SessionEnd::Failed { reason, .. }) => return failed(reason),
        Ok(SessionEnd::OverBudget) => return failed("The budget had run out.".into()),
        Err(halt) => return failed(run.claim.showable(&halt.into_failure()?)),
    };
    let Some(review) = answer else {
        return failed("The reviewer's answer was not in the form asked for.".into());
    };
    let all_text = [&review.call_site, &review.honest_summary]
        .into_iter()
        .chain(&review.delivered)
        .chain(&review.scoped_out);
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

fn prompt(spec: &str, diff: &str) -> String {
    let shown = cut(diff, MAX_DIFF_CHARS);
    render(
        "review.md",
        &json!({"spec": spec, "diff": shown.trim_end(), "is_cut": shown != diff}),
    )
}

/// Some models answer with the JSON as text, in place of calling the tool.
fn parse(structured: Option<serde_json::Value>, text: &str) -> Option<SelfReview> {
    match structured {
        Some(value) => serde_json::from_value(value).ok(),
        None => serde_json::from_str(text.get(text.find('{')?..=text.rfind('}')?)?).ok(),
    }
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
            "--- a/x\n+++ b/x\n"
        ));
    }

    #[test]
    fn only_a_whole_answer_is_a_review() {
        let whole = r#"{"call_site":"a::b","is_orphan":false,"delivered":[],"scoped_out":[],"honest_summary":"ok"}"#;
        assert!(parse(None, &format!("```json\n{whole}\n```")).is_some());
        for broken in [
            "",
            "} {",
            "Looks good.",
            &whole[..60],
            &whole.replace("false", "\"no\""),
            r#"{"call_site":"a"}"#,
        ] {
            assert_eq!(parse(None, broken), None, "{broken}");
        }
    }
}
