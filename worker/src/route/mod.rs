//! Routing: verdicts in, status out.

use outrider_proto::Status;
use outrider_proto::inputs::{DraftMode, TestIntegrationPolicy};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AgentResult {
    Finished,
    Declined,
    Failed,
    OverBudget,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdicts {
    pub agent: AgentResult,
    pub holds_secret: bool,
    pub touches_blocked_path: bool,
    pub is_empty: bool,
    pub is_unwired: bool,
    pub is_mostly_stubs: bool,
    pub is_high_risk: bool,
    pub fails_tests: bool,
    pub lacks_test_integration: bool,
    pub is_orphan: bool,
    pub has_canary: bool,
    /// Whether every check ran and passed, with a low diff risk.
    pub is_proven: bool,
}

/// What the run's inputs and its target allow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rules {
    pub source: Source,
    pub channel: Channel,
    pub draft_mode: DraftMode,
    pub test_integration: TestIntegrationPolicy,
}

/// A person asked for a brief's change, so its risk and tests are reported and stop nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    Brief,
    Paper,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Channel {
    BranchOnly,
    Pulls { has_issues: bool },
}

/// The verdict that decided the route.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Preflight,
    Substitution,
    AgentFailed,
    OverBudget,
    Secret,
    Declined,
    BlockedPath,
    NoChange,
    Unwired,
    Stubs,
    HighRisk,
    TestsFailed,
    NoTestIntegration,
    Orphan,
    CanaryMissing,
    AllClear,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opens {
    Nothing,
    Pull { is_draft: bool },
    Issue,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Route {
    pub status: Status,
    pub cause: Cause,
    pub pushes: bool,
    pub opens: Opens,
}

impl Route {
    pub fn publishes(&self) -> bool {
        self.pushes || self.opens != Opens::Nothing
    }
}

impl Verdicts {
    /// Whether there is a change, and nothing in it forbids running or publishing it.
    pub fn is_usable(&self) -> bool {
        self.agent == AgentResult::Finished
            && !(self.holds_secret || self.touches_blocked_path || self.is_empty)
    }

    /// An agent that missed the canary may be following other orders, so it gets no second turn.
    pub fn allows_repair(&self) -> bool {
        self.is_usable() && self.has_canary
    }

    /// The first that applies. A secret outranks every green status, so that it is never passed over.
    fn cause(&self, rules: Rules) -> Cause {
        let is_paper = rules.source == Source::Paper;
        let is_strict = rules.test_integration == TestIntegrationPolicy::Strict;
        let causes = [
            (self.agent == AgentResult::Failed, Cause::AgentFailed),
            (self.agent == AgentResult::OverBudget, Cause::OverBudget),
            (self.holds_secret, Cause::Secret),
            (self.agent == AgentResult::Declined, Cause::Declined),
            (self.touches_blocked_path, Cause::BlockedPath),
            (self.is_empty, Cause::NoChange),
            (self.is_unwired, Cause::Unwired),
            (self.is_mostly_stubs, Cause::Stubs),
            (is_paper && self.is_high_risk, Cause::HighRisk),
            (
                is_paper && self.fails_tests && rules.draft_mode == DraftMode::Never,
                Cause::TestsFailed,
            ),
            (
                is_paper && self.lacks_test_integration && is_strict,
                Cause::NoTestIntegration,
            ),
            (self.is_orphan, Cause::Orphan),
            (!self.has_canary, Cause::CanaryMissing),
        ];
        let first = causes.into_iter().find(|(applies, _)| *applies);
        first.map_or(Cause::AllClear, |(_, cause)| cause)
    }
}

pub fn route(verdicts: Verdicts, rules: Rules) -> Route {
    use {Cause::*, Channel::*, Opens::*};
    let cause = verdicts.cause(rules);
    let is_draft = rules.draft_mode == DraftMode::Always || !verdicts.is_proven;
    let (status, pushes, opens) = match (cause, rules.channel) {
        (AgentFailed | NoChange, _) => (Status::ClaudeFailed, false, Nothing),
        (OverBudget, _) => (Status::AbortedBudgetExceeded, false, Nothing),
        (Secret, _) => (Status::AbortedSecretInPayload, false, Nothing),
        (Declined, _) if rules.source == Source::Brief => {
            (Status::BriefDeclinedOpenAsIssue, false, Nothing)
        }
        (Declined | Preflight | Substitution, channel) => {
            return route_without_code(cause, channel);
        }
        (BlockedPath, _) => (Status::RejectedPathViolations, false, Nothing),
        (TestsFailed, _) => (Status::SkippedTestFailure, false, Nothing),
        (CanaryMissing, BranchOnly) => (Status::BranchPushedCanaryMissing, true, Nothing),
        (_, BranchOnly) => (Status::BranchPushedNoPr, true, Nothing),
        (AllClear, _) => match rules.source {
            Source::Brief => (Status::PrOpenedBrief, true, Pull { is_draft: true }),
            Source::Paper if is_draft => (Status::PrOpenedDraft, true, Pull { is_draft }),
            Source::Paper => (Status::PrOpened, true, Pull { is_draft }),
        },
        (_, Pulls { has_issues: false }) => (Status::SkippedIssuesDisabled, false, Nothing),
        (Unwired, _) => (Status::IssueOpenedNoIntegration, false, Issue),
        (Stubs, _) => (Status::IssueOpenedStubDensity, false, Issue),
        (HighRisk, _) => (Status::IssueOpenedHighRisk, false, Issue),
        (NoTestIntegration, _) => (Status::IssueOpenedNoTestIntegration, false, Issue),
        (Orphan, _) => (Status::IssueOpenedSelfReview, false, Issue),
        (CanaryMissing, _) => (Status::IssueOpenedCanaryMissing, true, Issue),
    };
    Route {
        status,
        cause,
        pushes,
        opens,
    }
}

/// For a paper that is only written about.
pub fn route_without_code(cause: Cause, channel: Channel) -> Route {
    let (status, opens) = match (cause, channel) {
        (_, Channel::BranchOnly) => (Status::LeadCapturedNoIssue, Opens::Nothing),
        (_, Channel::Pulls { has_issues: false }) => {
            (Status::SkippedIssuesDisabled, Opens::Nothing)
        }
        (Cause::Preflight, _) => (Status::IssueOpenedPreflight, Opens::Issue),
        (Cause::Substitution, _) => (Status::IssueOpenedSubstitution, Opens::Issue),
        _ => (Status::IssueOpened, Opens::Issue),
    };
    Route {
        status,
        cause,
        pushes: false,
        opens,
    }
}

#[cfg(test)]
mod tests;
