//! Why a run ended as it did, and what to do next.

use outrider_gates::Verdict;
use outrider_proto::Status;
use outrider_proto::record::{Check, Outcome};

use super::Run;
use super::draft::{Ending, WRITE_UP};
use super::evidence::Evidence;
use super::rows::{Item, Row};
use crate::route::{Cause, Opens, Route};

/// The outcome is part of the run's record, which must stay small.
const MAX_FINDING_BYTES_PER_CHECK: usize = 3000;

impl Evidence<'_> {
    /// The outcome that `route` leads to, before any link is known.
    pub fn outcome(&self, route: Route, run: &Run<'_>) -> Outcome {
        let (mut reason, next_step) = self.explain(route, run);
        if route.cause != Cause::Secret && self.draft.change.is_none() {
            reason += " Its diff holds what looks like a credential, so it is not kept.";
        }
        if route.cause != Cause::CanaryMissing && route.publishes() && self.draft.canary.is_none() {
            reason += " The agent did not return the canary either.";
        }
        if self.round.0 > 0 && self.draft.change.is_none() {
            reason += "\nIt came with a repair. The diff that is kept is the version before.";
        }
        match self.repairs.len() {
            0 => {}
            1 => reason += "\nIt went back to the agent once.",
            times => reason += &format!("\nIt went back to the agent {times} times."),
        }
        let mut outcome = Outcome {
            checks: self.rows().into_iter().map(check).collect(),
            ..Outcome::new(route.status, reason, next_step)
        };
        explain_issues_disabled(run, &mut outcome);
        outcome
    }

    fn explain(&self, route: Route, run: &Run<'_>) -> (String, String) {
        let id = &run.claim.run;
        let said = |reason: &str, next_step: &str| (reason.to_owned(), next_step.to_owned());
        let read_it = if route.opens == Opens::Issue {
            "Read the Issue"
        } else {
            "Read the branch"
        };
        let task = match self.subject.paper() {
            Some(_) => "--lead-content",
            None => "the brief",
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
            (Cause::OverBudget, _) => over_budget(run),
            (Cause::Secret, _) => secret_found(&self.secrets()),
            (Cause::BlockedPath, _) => {
                let lines = self.gated.iter().flat_map(|gated| [gated.blocked.lines(), gated.workflows.lines()]).flatten();
                (
                    format!("The change touches paths that are off limits.\n{}", lines.collect::<Vec<_>>().join("\n")),
                    format!("Change {task} or --guardrails-blocklist, and run again."),
                )
            }
            (Cause::Unwired, _) => (
                "No existing code reaches the new code.".into(),
                format!("{read_it}, then name the call site in {task} and run again."),
            ),
            (Cause::Stubs, _) => (
                "Half or more of the new functions are stubs.".into(),
                format!("{read_it}, then ask for less in {task} and run again."),
            ),
            (Cause::HighRisk, _) => (
                "The change is too large or too little tested to open as a PR.".into(),
                format!("{read_it}, and take the parts that you want."),
            ),
            (Cause::NoTestIntegration, _) => (
                "The new tests reach no existing module.".into(),
                format!("{read_it}, or run again with --test-integration-policy soft."),
            ),
            (Cause::TestsFailed, _) => (
                "The change fails its tests, and `draft-mode` is `never`.".into(),
                format!("See the failures with `outrider runs show {id}`."),
            ),
            (Cause::Orphan, _) => (
                "The self-review found that nothing but its own tests reaches the new code.".into(),
                format!("{read_it}, then name the call site in {task} and run again."),
            ),
            (Cause::CanaryMissing, _) => (
                "The agent did not return the canary, so it may not have followed its instructions.".into(),
                format!("{read_it} with care before using it."),
            ),
            _ => (self.summary(), "Review the change.".into()),
        }
    }

    /// The change's size, how its tests did, and each check that needs a look.
    fn summary(&self) -> String {
        let stat = self.change().map(|change| change.stat).unwrap_or_default();
        let files = if stat.files == 1 {
            "1 file".into()
        } else {
            format!("{} files", stat.files)
        };
        let remarks: String = self
            .rows()
            .iter()
            .filter(|row| row.verdict != Verdict::Pass || row.gate == "tests")
            .map(|row| format!("\n{}: {}", row.title, row.summary))
            .collect();
        format!(
            "\"{}\" ({files}, +{} -{}) was stopped by no gate.{remarks}",
            self.draft.title, stat.added, stat.deleted
        )
    }
}

fn check(row: Row) -> Check {
    let (count, mut bytes) = (row.findings.len(), 0);
    let fitting = row
        .findings
        .iter()
        .map(Item::to_string)
        .take_while(|finding| {
            bytes += finding.len();
            bytes <= MAX_FINDING_BYTES_PER_CHECK
        });
    let mut findings: Vec<_> = fitting.collect();
    if findings.len() < count {
        findings.push("And more.".into());
    }
    Check {
        gate: row.gate.into(),
        verdict: format!("{:?}", row.verdict).to_lowercase(),
        summary: row.summary,
        findings,
    }
}

/// The reason and the next step for a run that a secret has ended.
pub fn secret_found(secrets: &[String]) -> (String, String) {
    (
        format!("What looks like a credential was about to leave. It was not stored or published.\n{}", secrets.join("\n")),
        "If it is real, rotate it. If it is test data, ask in the brief for an obvious placeholder.".into(),
    )
}

pub fn over_budget(run: &Run<'_>) -> (String, String) {
    match run.budget.cost_usd() {
        Some(_) => (
            format!(
                "The budget of ${:.2} could not pay for the agent's next call.",
                run.inputs.max_budget_usd.0
            ),
            "Narrow the task, or raise --max-budget-usd.".into(),
        ),
        None => (
            format!(
                "The budget of {} tokens could not pay for the agent's next call.",
                run.inputs.max_budget_tokens
            ),
            "Narrow the task, or raise --max-budget-tokens.".into(),
        ),
    }
}

pub fn explain_issues_disabled(run: &Run<'_>, outcome: &mut Outcome) {
    if outcome.status == Status::SkippedIssuesDisabled {
        outcome.reason += " That calls for an Issue, and the repository has Issues turned off.";
        outcome.next_step = format!(
            "Turn them on with `gh repo edit {} --enable-issues`, or use --publish branch.",
            run.remote.slug()
        );
    }
}
