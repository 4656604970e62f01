//! What the stages found about one version of the change, and the verdicts that follow from it.

use outrider_checks::{Outcome, Proof};
use outrider_gates::{Band, Verdict};

use super::Run;
use super::change::Change;
use super::draft::{Draft, Ending};
use super::gate::{Gated, Judged};
use super::install::Installed;
use super::prepare::Base;
use super::review::{Review, SelfReview};
use super::rounds::{Repair, Round};
use super::rows::Row;
use super::subject::Subject;
use super::verify::Verified;
use crate::route::{AgentResult, Route, Verdicts, route};

#[derive(Clone)]
pub struct Evidence<'a> {
    pub base: &'a Base,
    pub subject: &'a Subject,
    pub installed: &'a Installed,
    pub round: Round,
    pub draft: Draft,
    pub gated: Option<Gated>,
    pub verified: Option<Verified>,
    pub review: Option<Review>,
    pub repairs: Vec<Repair>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        base: &'a Base,
        subject: &'a Subject,
        installed: &'a Installed,
        round: Round,
        draft: Draft,
    ) -> Self {
        Self {
            base,
            subject,
            installed,
            round,
            draft,
            gated: None,
            verified: None,
            review: None,
            repairs: Vec::new(),
        }
    }

    /// The change as it was gated.
    pub fn change(&self) -> Option<&Change> {
        self.gated.as_ref().map(|gated| &gated.change)
    }

    pub fn self_review(&self) -> Option<&SelfReview> {
        match &self.review {
            Some(Review::Done(review)) => Some(review),
            _ => None,
        }
    }

    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = self.draft.secrets.clone();
        secrets.extend(self.gated.iter().flat_map(|gated| gated.secrets.lines()));
        if let Some(Review::HoldsSecret { secrets: quoted }) = &self.review {
            secrets.extend_from_slice(quoted);
        }
        secrets
    }

    /// What the agent could put right.
    pub fn faults(&self) -> Vec<Row> {
        let mut rows = self.rows();
        rows.retain(|row| row.is_fault);
        rows
    }

    /// Why this version should not replace `earlier`, if there is a reason.
    pub fn why_worse_than(&self, earlier: &Self) -> Option<&'static str> {
        let ((is_stopped, faults), (was_stopped, earlier_faults)) =
            (self.badness(), earlier.badness());
        let has = |evidence: &Self, gate, verdict| {
            let rows = evidence.rows();
            rows.iter()
                .any(|row| row.gate == gate && row.verdict == verdict)
        };
        let is_new = |gate, verdict| has(self, gate, verdict) && !has(earlier, gate, verdict);
        let hides_evidence = is_new("existing_tests", Verdict::Trip)
            || (is_new("tests", Verdict::Unknown) && has(earlier, "tests", Verdict::Trip))
            || (self.adds_no_tests() && !earlier.adds_no_tests());
        if was_stopped && !is_stopped {
            None
        } else if hides_evidence {
            Some("It left tests removed, weakened or not run.")
        } else {
            ((is_stopped, faults) > (was_stopped, earlier_faults))
                .then_some("It made the change worse.")
        }
    }

    /// Whether a gate stops it; whether it is broken, and how many faults it has.
    fn badness(&self) -> (bool, (bool, usize)) {
        let (verdicts, faults) = (self.verdicts(), self.faults());
        let is_broken = faults
            .iter()
            .any(|row| matches!(row.gate, "build" | "tests"));
        let is_stopped = verdicts.is_unwired || verdicts.is_mostly_stubs || verdicts.is_orphan;
        (is_stopped, (is_broken, faults.len()))
    }

    fn adds_no_tests(&self) -> bool {
        matches!(&self.verified, Some(Verified::Done(done)) if done.proof == Proof::NoNewTests)
    }

    pub fn route(&self, run: &Run<'_>) -> Route {
        route(self.verdicts(), run.rules())
    }

    pub fn verdicts(&self) -> Verdicts {
        let gated = self.gated.as_ref();
        let adds_nothing = gated.is_none_or(|gated| gated.change.stat.files == 0);
        let is_empty = adds_nothing && !(gated.is_some() && self.base.start_has_work);
        let trips = |gate: Option<&Judged>| gate.is_some_and(|gate| gate.verdict == Verdict::Trip);
        let tests = match &self.verified {
            Some(Verified::Done(verification)) => verification.tests(),
            _ => Outcome::Unvalidated,
        };
        let band = gated.map(|gated| gated.risk.band);
        Verdicts {
            agent: match self.draft.ending {
                Ending::Finished { .. } => AgentResult::Finished,
                Ending::Declined { .. } => AgentResult::Declined,
                Ending::Failed { .. } => AgentResult::Failed,
                Ending::OverBudget => AgentResult::OverBudget,
            },
            holds_secret: !self.secrets().is_empty(),
            touches_blocked_path: gated.is_some_and(|gated| {
                !gated.blocked.is_empty() || (is_empty && !gated.workflows.is_empty())
            }),
            is_empty,
            is_unwired: trips(gated.map(|gated| &gated.integration)),
            is_mostly_stubs: trips(gated.map(|gated| &gated.stub_density)),
            is_high_risk: band == Some(Band::High),
            fails_tests: tests == Outcome::Failed,
            lacks_test_integration: trips(gated.and_then(|gated| gated.test_integration.as_ref())),
            is_orphan: self.self_review().is_some_and(|review| review.is_orphan),
            has_canary: self.draft.canary.is_some(),
            is_proven: tests == Outcome::Passed
                && band == Some(Band::Low)
                && self.review.is_some()
                && self.rows().iter().all(|row| row.verdict == Verdict::Pass),
        }
    }
}
