//! What the selecting agent says, as it may be stored and shown.

use outrider_proto::text::{cut, one_line, printable};
use serde::{Deserialize, Deserializer, Serialize};

const MAX_PROSE_CHARS: usize = 2000;
const MAX_LINE_CHARS: usize = 400;
const MAX_ISSUE_CHARS: usize = 10_000;
const MAX_ITEMS: usize = 15;

/// Only the fields that a choice needs are sent, and a blank one says nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// A place in the pool, -1 for none, or -2 for a paper outside it.
    pub chosen_index: Option<i64>,
    pub integration_shape: Shape,
    pub chosen_call_site: Line,
    pub reasoning: Prose,
    pub verification_summary: Prose,
    pub rejected: Vec<Rejection>,
    pub contract_match: Prose,
    pub migration_cost: Prose,
    pub team_direction_signal: Prose,
    pub proposed_call_site: Line,
    pub external_arxiv_id: Line,
    pub external_title: Line,
    pub external_query_used: Line,
    pub code_override_justification: Prose,
    pub is_re_pick: bool,
    pub re_pick_justification: Prose,

    pub suggested_experiment: Prose,
    /// The equations, constants and steps in scope.
    pub checklist: Vec<Line>,
    pub file_plan: Vec<PlannedFile>,

    /// `ISSUE` if no part of the paper can be a PR.
    pub decision: Line,
    pub issue_title: Line,
    pub tldr: Text<240>,
    #[serde(deserialize_with = "document")]
    pub issue_body: String,
    pub replacement_experiment: Prose,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Simplification,
    Replacement,
    #[default]
    Addition,
    Extension,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub index: i64,
    pub why: Line,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedFile {
    pub path: Line,
    pub change: Line,
}

/// One printable line of at most `MAX` characters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Text<const MAX: usize>(pub String);

pub type Line = Text<MAX_LINE_CHARS>;
pub type Prose = Text<MAX_PROSE_CHARS>;

impl<const MAX: usize> From<String> for Text<MAX> {
    fn from(text: String) -> Self {
        Self(one_line(&text, MAX))
    }
}

impl<const MAX: usize> std::ops::Deref for Text<MAX> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

fn document<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(printable(&cut(
        &String::deserialize(from)?,
        MAX_ISSUE_CHARS,
    )))
}

impl Answer {
    pub fn read(mut said: serde_json::Value) -> Option<Self> {
        said.as_object_mut()?.retain(|_, value| !value.is_null());
        let mut answer: Self = serde_json::from_value(said).ok()?;
        answer.checklist.truncate(MAX_ITEMS);
        answer.file_plan.truncate(MAX_ITEMS);
        answer.rejected.truncate(200);
        Some(answer)
    }

    pub fn wants_an_issue(&self) -> bool {
        self.decision.eq_ignore_ascii_case("issue")
    }
}
