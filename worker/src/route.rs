//! Routing: verdicts in, status out.

use outrider_proto::Status;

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
    pub is_orphan: bool,
    pub has_canary: bool,
}

/// What the target and the user allow to be opened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Channel {
    BranchOnly,
    Pulls { has_issues: bool },
}

/// The verdict that decided the route.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    AgentFailed,
    OverBudget,
    Secret,
    Declined,
    BlockedPath,
    NoChange,
    Orphan,
    CanaryMissing,
    AllClear,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opens {
    Nothing,
    DraftPull,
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

pub fn route(verdicts: Verdicts, channel: Channel) -> Route {
    use {Cause::*, Channel::*, Opens::*};
    // A secret outranks every green status, so that it is never passed over in silence.
    let cause = match verdicts {
        Verdicts {
            agent: AgentResult::Failed,
            ..
        } => AgentFailed,
        Verdicts {
            agent: AgentResult::OverBudget,
            ..
        } => OverBudget,
        Verdicts {
            holds_secret: true, ..
        } => Secret,
        Verdicts {
            agent: AgentResult::Declined,
            ..
        } => Declined,
        Verdicts {
            touches_blocked_path: true,
            ..
        } => BlockedPath,
        Verdicts { is_empty: true, .. } => NoChange,
        Verdicts {
            is_orphan: true, ..
        } => Orphan,
        Verdicts {
            has_canary: false, ..
        } => CanaryMissing,
        _ => AllClear,
    };
    let (status, pushes, opens) = match (cause, channel) {
        (AgentFailed | NoChange, _) => (Status::ClaudeFailed, false, Nothing),
        (OverBudget, _) => (Status::AbortedBudgetExceeded, false, Nothing),
        (Secret, _) => (Status::AbortedSecretInPayload, false, Nothing),
        (Declined, _) => (Status::BriefDeclinedOpenAsIssue, false, Nothing),
        (BlockedPath, _) => (Status::RejectedPathViolations, false, Nothing),
        (Orphan | AllClear, BranchOnly) => (Status::BranchPushedNoPr, true, Nothing),
        (CanaryMissing, BranchOnly) => (Status::BranchPushedCanaryMissing, true, Nothing),
        (Orphan | CanaryMissing, Pulls { has_issues: false }) => {
            (Status::SkippedIssuesDisabled, false, Nothing)
        }
        (Orphan, Pulls { .. }) => (Status::IssueOpenedSelfReview, false, Issue),
        (CanaryMissing, Pulls { .. }) => (Status::IssueOpenedCanaryMissing, true, Issue),
        (AllClear, Pulls { .. }) => (Status::PrOpenedBrief, true, DraftPull),
    };
    Route {
        status,
        cause,
        pushes,
        opens,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_case() -> impl Iterator<Item = (Verdicts, Channel)> {
        let agents = [
            AgentResult::Finished,
            AgentResult::Declined,
            AgentResult::Failed,
            AgentResult::OverBudget,
        ];
        let channels = [
            Channel::BranchOnly,
            Channel::Pulls { has_issues: true },
            Channel::Pulls { has_issues: false },
        ];
        (0..4 * 3 * 32).map(move |n: usize| {
            let flag = |bit: usize| (n >> bit) & 1 == 1;
            let verdicts = Verdicts {
                agent: agents[n / 32 % 4],
                holds_secret: flag(0),
                touches_blocked_path: flag(1),
                is_empty: flag(2),
                is_orphan: flag(3),
                has_canary: flag(4),
            };
            (verdicts, channels[n / 128])
        })
    }

    #[test]
    fn nothing_is_published_that_a_gate_stopped() {
        for (verdicts, channel) in every_case() {
            let route = route(verdicts, channel);
            let is_stopped = verdicts.agent != AgentResult::Finished
                || verdicts.holds_secret
                || verdicts.touches_blocked_path
                || verdicts.is_empty;
            assert!(!(is_stopped && route.publishes()), "{verdicts:?}");
            assert!(
                !verdicts.holds_secret || route.status.is_red(),
                "{verdicts:?}"
            );
            let is_clear = !is_stopped && !verdicts.is_orphan && verdicts.has_canary;
            assert_eq!(
                route.opens == Opens::DraftPull,
                is_clear && channel != Channel::BranchOnly
            );
            assert!(route.opens != Opens::Issue || channel == Channel::Pulls { has_issues: true });
        }
    }

    #[test]
    fn a_status_says_what_is_done() {
        for (verdicts, channel) in every_case() {
            let route = route(verdicts, channel);
            let name = route.status.to_string();
            assert_eq!(
                name.starts_with("pr_opened"),
                route.opens == Opens::DraftPull
            );
            assert_eq!(
                name.starts_with("issue_opened"),
                route.opens == Opens::Issue
            );
            assert!(!name.starts_with("branch_pushed") || route.pushes);
        }
    }
}
