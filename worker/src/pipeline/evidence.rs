//! What the stages found, as verdicts for routing and as words for people.

use outrider_proto::Status;
use outrider_proto::record::{Check, Outcome};

use super::Run;
use super::draft::{Draft, Ending, WRITE_UP};
use super::gate::{Findings, Gated};
use super::prepare::Base;
use super::review::{Review, SelfReview};
use crate::route::{AgentResult, Cause, Opens, Route, Verdicts};

pub struct Evidence {
    pub base: Base,
    pub draft: Draft,
    pub gated: Option<Gated>,
    pub review: Option<Review>,
}

impl Evidence {
    pub fn self_review(&self) -> Option<&SelfReview> {
        match &self.review {
            Some(Review::Done(review)) => Some(review),
            _ => None,
        }
    }

    fn secrets(&self) -> Vec<String> {
        let mut secrets = self.draft.secrets.clone();
        secrets.extend(self.gated.iter().flat_map(|gated| gated.secrets.lines()));
        if let Some(Review::HoldsSecret { secrets: quoted }) = &self.review {
            secrets.extend_from_slice(quoted);
        }
        secrets
    }

    pub fn verdicts(&self) -> Verdicts {
        let gated = self.gated.as_ref();
        let adds_nothing = gated.is_none_or(|gated| gated.change.stat.files == 0);
        let is_empty = adds_nothing && !(gated.is_some() && self.base.start_has_work);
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
            is_orphan: self.self_review().is_some_and(|review| review.is_orphan),
            has_canary: self.draft.canary.is_some(),
        }
    }

    /// The outcome that `route` leads to, before any link is known.
    pub fn outcome(&self, route: Route, run: &Run<'_>) -> Outcome {
        let (mut reason, mut next_step) = self.explain(route, run);
        if route.cause != Cause::Secret && self.draft.change.is_none() {
            reason += " Its diff holds what looks like a credential, so it is not kept.";
        }
        if route.cause == Cause::Orphan && self.draft.canary.is_none() {
            reason += " The agent did not return the canary either.";
        }
        if route.status == Status::SkippedIssuesDisabled {
            reason += " That calls for an Issue, and the repository has Issues turned off.";
            let repo = run
                .remote
                .hosted()
                .map(|repo| format!("{}/{}", repo.info.owner, repo.info.name));
            next_step = format!(
                "Turn them on with `gh repo edit {} --enable-issues`, or use --publish branch.",
                repo.unwrap_or_default()
            );
        }
        Outcome {
            checks: self.checks(),
            ..Outcome::new(route.status, reason, next_step)
        }
    }

    fn explain(&self, route: Route, run: &Run<'_>) -> (String, String) {
        let id = &run.claim.run;
        let said = |reason: &str, next_step: &str| (reason.to_owned(), next_step.to_owned());
        let read_it = if route.opens == Opens::Issue {
            "Read the Issue"
        } else {
            "Read the branch"
        };
        match (route.cause, &self.draft.ending) {
            (Cause::AgentFailed, Ending::Failed { reason, next_step }) => said(reason, next_step),
            (Cause::Declined, Ending::Declined { heading }) => (
                format!("The agent declined to write code: {heading}"),
                format!("Read why with `outrider runs artifact {id} {WRITE_UP}`, then narrow the brief."),
            ),
            (Cause::NoChange, Ending::Finished { last_words }) => (
                format!("The agent finished without changing anything. It said: {last_words}"),
                format!("See what it did with `outrider runs logs {id}`."),
            ),
            (Cause::OverBudget, _) => match run.budget.cost_usd() {
                Some(_) => (
                    format!("The budget of ${:.2} could not pay for the agent's next call.", run.inputs.max_budget_usd.0),
                    "Narrow the brief, or raise --max-budget-usd.".into(),
                ),
                None => (
                    format!("The budget of {} tokens could not pay for the agent's next call.", run.inputs.max_budget_tokens),
                    "Narrow the brief, or raise --max-budget-tokens.".into(),
                ),
            },
            (Cause::Secret, _) => secret_found(&self.secrets()),
            (Cause::BlockedPath, _) => {
                let lines = self.gated.iter().flat_map(|gated| [gated.blocked.lines(), gated.workflows.lines()]).flatten();
                (
                    format!("The change touches paths that are off limits.\n{}", lines.collect::<Vec<_>>().join("\n")),
                    "Change the brief or --guardrails-blocklist, and run again.".into(),
                )
            }
            (Cause::Orphan, _) => (
                "The self-review found that nothing but its own tests reaches the new code.".into(),
                format!("{read_it}, then name the call site in the brief and run again."),
            ),
            (Cause::CanaryMissing, _) => (
                "The agent did not return the canary, so it may not have followed its instructions.".into(),
                format!("{read_it} with care before using it."),
            ),
            _ => (self.summary(), "Review the change and run its tests.".into()),
        }
    }

    fn summary(&self) -> String {
        let gated = self.gated.as_ref();
        let stat = gated.map(|gated| gated.change.stat).unwrap_or_default();
        let files = if stat.files == 1 {
            "1 file".into()
        } else {
            format!("{} files", stat.files)
        };
        let remarks = [
            (
                self.self_review().is_none(),
                " The self-review did not complete.",
            ),
            (
                gated.is_some_and(|gated| !gated.risky.is_empty()),
                " It changes risky files.",
            ),
            (
                gated.is_some_and(|gated| !gated.workflows.is_empty()),
                " Workflow edits were taken out.",
            ),
        ];
        let remarks: String = remarks
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, remark)| *remark)
            .collect();
        format!(
            "\"{}\" ({files}, +{} -{}) was stopped by no gate.{remarks}",
            self.draft.title, stat.added, stat.deleted
        )
    }

    /// The verdict of each gate that ran.
    fn checks(&self) -> Vec<Check> {
        let check = |gate: &str, findings: Vec<String>| Check {
            gate: gate.into(),
            verdict: if findings.is_empty() { "pass" } else { "trip" }.into(),
            findings,
        };
        let finding = |applies: bool, text: &str| Vec::from_iter(applies.then(|| text.to_owned()));
        let is_finished = matches!(self.draft.ending, Ending::Finished { .. });
        let mut checks = vec![check(
            "agent_result",
            finding(!is_finished, "The agent did not deliver a change."),
        )];
        if let Some(Gated {
            workflows,
            blocked,
            risky,
            ..
        }) = &self.gated
        {
            checks.push(check(
                "paths",
                [workflows, blocked]
                    .into_iter()
                    .flat_map(Findings::lines)
                    .collect(),
            ));
            checks.push(check("risky_surface", risky.lines()));
        }
        checks.extend(self.review.as_ref().map(|review| match review {
            Review::Done(review) => check(
                "self_review",
                finding(review.is_orphan, "Only its own tests reach the new code."),
            ),
            Review::Failed { reason } => Check {
                verdict: "unknown".into(),
                ..check("self_review", vec![reason.clone()])
            },
            Review::HoldsSecret { .. } => Check {
                verdict: "unknown".into(),
                ..check("self_review", Vec::new())
            },
        }));
        checks.push(check(
            "canary",
            finding(self.draft.canary.is_none(), "It is missing or wrong."),
        ));
        checks.push(check("secrets", self.secrets()));
        checks
    }
}

/// The reason and the next step for a run that a secret has ended.
pub fn secret_found(secrets: &[String]) -> (String, String) {
    (
        format!("What looks like a credential was about to leave. It was not stored or published.\n{}", secrets.join("\n")),
        "If it is real, rotate it. If it is test data, ask in the brief for an obvious placeholder.".into(),
    )
}
