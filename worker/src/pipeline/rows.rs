//! Each check's result in words. The terminal, the PR and a repair's prompt all show these rows.

use std::fmt;

use outrider_checks::{Check, Kind, Outcome, Proof, Verification};
use outrider_environment::Install;
use outrider_gates::{Band, Verdict};
use serde::Serialize;

use super::draft::Ending;
use super::evidence::Evidence;
use super::gate::{Findings, Gated, Judged, Risk};
use super::review::Review;
use super::verify::Verified;

#[derive(Debug, Clone, Serialize)]
pub struct Row {
    pub gate: &'static str,
    pub title: &'static str,
    pub verdict: Verdict,
    pub summary: String,
    pub command: String,
    pub findings: Vec<Item>,
    pub output: String,
    /// Whether it goes back to the agent.
    pub is_fault: bool,
}

/// One finding. Either part may be empty.
#[derive(Debug, Clone, Serialize)]
pub struct Item {
    /// A place, a test's name or a tool's own words.
    pub code: String,
    pub text: String,
}

impl Item {
    pub fn text(text: &impl ToString) -> Self {
        let (code, text) = (String::new(), text.to_string());
        Self { code, text }
    }

    fn code(code: &impl ToString) -> Self {
        let (code, text) = (code.to_string(), String::new());
        Self { code, text }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let has_both = !self.code.is_empty() && !self.text.is_empty();
        let colon = if has_both { ": " } else { "" };
        write!(f, "{}{colon}{}", self.code, self.text)
    }
}

fn items(findings: &Findings) -> impl Iterator<Item = Item> {
    let shown = findings.shown.iter().map(|finding| Item {
        code: match finding.line {
            Some(line) => format!("{}:{line}", finding.path),
            None => finding.path.clone(),
        },
        text: finding.message.clone(),
    });
    let more = (findings.more > 0).then(|| format!("And {} more.", findings.more));
    shown.chain(more.as_ref().map(Item::text))
}

impl Row {
    pub fn new(gate: &'static str, title: &'static str, verdict: Verdict, summary: &str) -> Self {
        Self {
            gate,
            title,
            verdict,
            summary: summary.into(),
            command: String::new(),
            findings: Vec::new(),
            output: String::new(),
            is_fault: false,
        }
    }

    fn either(gate: &'static str, title: &'static str, trips: bool, words: [&str; 2]) -> Self {
        let verdict = if trips { Verdict::Trip } else { Verdict::Pass };
        Self::new(gate, title, verdict, words[usize::from(trips)])
    }

    fn judged(gate: &'static str, title: &'static str, judged: &Judged, words: [&str; 2]) -> Self {
        let row = match judged.verdict {
            Verdict::Unknown => {
                let words = "Not all of the change could be judged.";
                Self::new(gate, title, Verdict::Unknown, words)
            }
            verdict => Self::either(gate, title, verdict == Verdict::Trip, words),
        };
        row.with(items(&judged.findings))
    }

    fn with(self, findings: impl IntoIterator<Item = Item>) -> Self {
        let findings = findings.into_iter().collect();
        Self { findings, ..self }
    }

    fn repairable(self) -> Self {
        Self {
            is_fault: self.verdict == Verdict::Trip,
            ..self
        }
    }
}

impl Evidence<'_> {
    /// A row for each check that ran, in the order that a reviewer cares about.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        if !matches!(self.draft.ending, Ending::Finished { .. }) {
            let words = "The agent did not deliver a change.";
            rows.push(Row::new("agent_result", "Agent", Verdict::Trip, words));
        }
        rows.extend(self.installed.installs.iter().map(install));
        if let Some(last) = rows.iter_mut().rfind(|row| row.gate == "install") {
            last.findings = self.installed.notes.iter().map(Item::text).collect();
        }
        match &self.verified {
            Some(Verified::Done(verification)) => rows.extend(checks(verification)),
            Some(Verified::Failed { reason }) => {
                let words = format!("The checks could not run. {reason}");
                rows.push(Row::new("tests", "Tests", Verdict::Unknown, &words));
            }
            None => {}
        }
        rows.extend(self.gated.iter().flat_map(gates));
        rows.extend(self.review.as_ref().map(review));
        let secrets = self.secrets();
        let words = ["No credential was found.", "It holds a credential."];
        rows.push(
            Row::either("secrets", "Secret scan", !secrets.is_empty(), words)
                .with(secrets.iter().map(Item::text)),
        );
        let words = ["The agent returned it.", "It is missing or wrong."];
        let is_missing = self.draft.canary.is_none();
        rows.push(Row::either("canary", "Canary", is_missing, words));
        rows
    }
}

fn install(install: &Install) -> Row {
    let (verdict, how) = match install.failure {
        Some(_) => (Verdict::Unknown, "the install failed"),
        None => (Verdict::Pass, "installed"),
    };
    let summary = format!("{}: {how}.", install.name);
    Row {
        output: install.failure.clone().unwrap_or_default(),
        ..Row::new("install", "Dependencies", verdict, &summary)
    }
}

fn checks(verification: &Verification) -> Vec<Row> {
    let mut rows: Vec<_> = verification.checks.iter().map(check).collect();
    if rows.iter().all(|row| row.gate != "tests") {
        let words = "No tests ran: none were found for the changed files.";
        rows.push(Row::new("tests", "Tests", Verdict::Unknown, words));
    }
    rows.push(proof(&verification.proof));
    rows
}

fn check(check: &Check) -> Row {
    let (gate, title) = match check.kind {
        Kind::Build => ("build", "Build"),
        Kind::Lint => ("lint", "Lint"),
        Kind::Tests => ("tests", "Tests"),
    };
    let verdict = match check.outcome {
        Outcome::Passed => Verdict::Pass,
        Outcome::Unvalidated => Verdict::Unknown,
        Outcome::Failed => Verdict::Trip,
    };
    Row {
        command: check.command.clone(),
        output: check.output_tail.clone(),
        ..Row::new(gate, title, verdict, &check.summary)
    }
    .with(check.failures.iter().map(Item::code))
    .repairable()
}

fn proof(proof: &Proof) -> Row {
    let row = |verdict, words: &str| Row::new("proof", "New tests", verdict, words);
    match proof {
        Proof::Proven { count: 1, .. } => row(Verdict::Pass, "1 fails without the change."),
        Proof::Proven { count, .. } => {
            row(Verdict::Pass, &format!("{count} fail without the change."))
        }
        Proof::PassesWithoutChange { files, .. } => {
            let words = "They also pass without the change, so they do not prove it.";
            row(Verdict::Trip, words)
                .with(files.iter().map(Item::code))
                .repairable()
        }
        Proof::NoNewTests => row(Verdict::Unknown, "The change adds none."),
        Proof::NotTried { reason } => row(
            Verdict::Unknown,
            &format!("They were not run without the change. {reason}"),
        ),
    }
}

fn gates(gated: &Gated) -> Vec<Row> {
    let words = [
        "No test was deleted, skipped or weakened.",
        "Tests were deleted, skipped or weakened.",
    ];
    let existing = Row::judged(
        "existing_tests",
        "Existing tests",
        &gated.existing_tests,
        words,
    );
    let words = [
        "Existing code reaches what was added.",
        "No existing code reaches the new code.",
    ];
    let mut integration =
        Row::judged("integration", "Wiring", &gated.integration, words).repairable();
    let findings = &gated.integration.findings.shown;
    integration.is_fault |= findings.iter().any(|found| found.rule == "invalid_syntax");
    let words = [
        "The new code is not scaffolding.",
        "Half or more of the new functions are stubs.",
    ];
    let stubs = Row::judged("stub_density", "Stubs", &gated.stub_density, words).repairable();
    let test_integration = gated.test_integration.as_ref().map(|judged| {
        let words = [
            "No new module stands apart from existing code.",
            "Neither an existing module nor a new test ties the new module to existing code.",
        ];
        Row::judged("test_integration", "Test integration", judged, words).repairable()
    });

    let off_limits: Vec<_> = items(&gated.workflows)
        .chain(items(&gated.blocked))
        .collect();
    let words = match gated.blocked.is_empty() {
        true => "Workflow edits were taken out.",
        false => "It touches paths that are off limits.",
    };
    let words = ["None was touched.", words];
    let paths = Row::either("paths", "Blocked paths", !off_limits.is_empty(), words);
    let words = ["None was changed.", "It changes risky files."];
    let risky = Row::either(
        "risky_surface",
        "Risky files",
        !gated.risky.is_empty(),
        words,
    );
    let last = [
        risk(&gated.risk),
        paths.with(off_limits),
        risky.with(items(&gated.risky)),
    ];
    let rows = [existing, integration, stubs].into_iter();
    rows.chain(test_integration).chain(last).collect()
}

fn risk(risk: &Risk) -> Row {
    let band = match risk.band {
        Band::Low => "Low",
        Band::Elevated => "Elevated",
        Band::High => "High",
    };
    let is_bound = risk.verdict == Verdict::Unknown;
    let at_least = if is_bound { "at least " } else { "" };
    let summary = format!("{band}: {at_least}{:.2} on a scale to 1.", risk.score);
    let parts = risk.contributions.iter().filter(|_| risk.band != Band::Low);
    let parts = parts.map(|part| {
        let feature = part.feature.replace('_', " ");
        Item::text(&format!("{feature} ({}): +{:.2}", part.count, part.value))
    });
    Row::new("diff_risk", "Diff risk", risk.verdict, &summary).with(parts)
}

fn review(review: &Review) -> Row {
    let (gate, title) = ("self_review", "Self-review");
    let unknown = Row::new(gate, title, Verdict::Unknown, "It did not complete.");
    match review {
        Review::Done(review) => {
            let words = [
                "Done, by a separate session of the same model.",
                "Only its own tests reach the new code.",
            ];
            Row::either(gate, title, review.is_orphan, words).repairable()
        }
        Review::Failed { reason } => unknown.with([Item::text(reason)]),
        Review::HoldsSecret { .. } => unknown,
    }
}
