//! The rules that drop a candidate without asking a model.

use outrider_paper::{ArxivId, Tier};
use outrider_proto::Status;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::prior::Prior;

pub struct Filters<'a> {
    pub lowest_tier: Tier,
    /// `None` for a run that refines earlier work, which may have a PR or an Issue.
    pub prior: Option<&'a Prior>,
    /// The papers that the target's history says were merged.
    pub landed: &'a [ArxivId],
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Tier,
    Landed,
    Drafted,
    Pull(u64),
    Issue(u64),
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Tier => write!(f, "below `min-confidence`"),
            Self::Landed => write!(f, "merged already"),
            Self::Drafted => write!(f, "was drafted before"),
            Self::Pull(number) => write!(f, "has PR {number}"),
            Self::Issue(number) => write!(f, "is in Issue {number}"),
        }
    }
}

impl Filters<'_> {
    pub fn dropping(&self, candidate: &Candidate) -> Option<Rule> {
        if candidate.tier < self.lowest_tier {
            return Some(Rule::Tier);
        }
        let (prior, paper) = (self.prior?, &candidate.paper);
        let pull = prior.pull_for(paper).map(|pull| Rule::Pull(pull.number));
        pull.or(self.landed.contains(&paper.id).then_some(Rule::Landed))
            .or_else(|| {
                Some(Rule::Issue(
                    prior.issue_for(paper, &candidate.links)?.number,
                ))
            })
    }
}

/// How a run ends when these rules have dropped every candidate.
pub fn status_after(rules: impl IntoIterator<Item = Rule>) -> Status {
    rules
        .into_iter()
        .fold(Status::SkippedLowConfidence, |status, rule| match rule {
            Rule::Pull(_) | Rule::Landed | Rule::Drafted => Status::SkippedPrExists,
            Rule::Issue(_) if status != Status::SkippedPrExists => Status::SkippedIssueExists,
            _ => status,
        })
}

/// Papers that share their code become the most relevant of them, which lists the others.
pub fn merge_families(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by(|one, other| other.relevance.total_cmp(&one.relevance));
    let mut heads: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let code = candidate.code();
        match heads
            .iter_mut()
            .find(|head| code.is_some() && head.code() == code)
        {
            Some(head) => head.family.push(candidate.paper.id),
            None => heads.push(candidate),
        }
    }
    heads
}
