//! Whether a pick stands. The agent proposes, and these rules decide.

use outrider_gates::Blocklist;
use outrider_paper::Tier;
use serde::{Deserialize, Serialize};

use super::answer::{Answer, Shape};
use crate::discovery::candidate::Candidate;

const LEAST_RELEVANCE_OF_AN_EXTENSION: f32 = 0.85;
const LEAST_LINES: usize = 150;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verdict {
    Implement,
    /// No part of the paper can be a PR.
    Preflight,
    /// The paper is worth proposing, and a person has to place it.
    Substitution,
    Rejected {
        why: String,
    },
    OutsideAndKnown {
        issue_url: String,
    },
    Failed {
        reason: String,
        next_step: String,
    },
    OverBudget,
    HoldsSecret {
        secrets: Vec<String>,
    },
}

pub struct Pick<'a> {
    pub answer: &'a Answer,
    pub candidate: &'a Candidate,
    pub is_outside_the_pool: bool,
    pub has_call_site: bool,
    /// How many lines of code it saw, where too few are to count against it.
    pub lines_seen: Option<usize>,
    pub blocklist: &'a Blocklist,
}

impl Pick<'_> {
    pub fn lines_needed(&self) -> usize {
        let is_far = self.is_outside_the_pool || self.answer.integration_shape == Shape::Extension;
        LEAST_LINES * if is_far { 2 } else { 1 }
    }

    pub fn verdict(&self) -> Verdict {
        let answer = self.answer;
        let is_blocked = |path: &str| self.blocklist.covering(path.as_bytes()).is_some();
        let needs_a_person = match answer.integration_shape {
            Shape::Extension => true,
            Shape::Replacement => answer.file_plan.iter().any(|file| is_blocked(&file.path)),
            Shape::Addition | Shape::Simplification => false,
        };
        match self.objection() {
            Some(why) => Verdict::Rejected { why: why.into() },
            None if needs_a_person || self.is_outside_the_pool => Verdict::Substitution,
            None if answer.wants_an_issue() => Verdict::Preflight,
            None => Verdict::Implement,
        }
    }

    fn objection(&self) -> Option<&'static str> {
        let (answer, candidate) = (self.answer, self.candidate);
        let is_extension = answer.integration_shape == Shape::Extension;
        let is_bold = is_extension || answer.integration_shape == Shape::Replacement;
        let is_in_pool = !self.is_outside_the_pool;
        let is_to_be_coded = is_in_pool && !is_extension && !answer.wants_an_issue();
        let objections = [
            (
                is_extension
                    && (answer.team_direction_signal.is_empty()
                        || answer.proposed_call_site.is_empty()),
                "An extension needs a sign that the team wants it, and a proposed call site.",
            ),
            (
                is_extension
                    && is_in_pool
                    && (candidate.tier < Tier::High
                        || candidate.relevance < LEAST_RELEVANCE_OF_AN_EXTENSION),
                "An extension needs the tier `high` and a relevance of 0.85.",
            ),
            (
                (answer.is_re_pick || candidate.earlier_draft.is_some())
                    && answer.re_pick_justification.is_empty(),
                "The paper was drafted before, and no reason was given to draft it again.",
            ),
            (
                is_bold
                    && candidate.links.is_empty()
                    && (is_in_pool || !answer.code_override_justification.is_empty()),
                "A paper without code can only be an addition or a simplification.",
            ),
            (
                is_to_be_coded && !self.has_call_site,
                "The call site that it cites is not in the repository.",
            ),
            (
                self.lines_seen
                    .is_some_and(|seen| seen < self.lines_needed()),
                "It read too little of the code, and `selection-coverage` is `enforce`.",
            ),
        ];
        let first = objections.into_iter().find(|(applies, _)| *applies);
        first.map(|(_, why)| why)
    }
}
