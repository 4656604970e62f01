//! The deterministic gates, on the tree that would be published.

use outrider_gates::{Band, Contribution, Finding, Gate, Policy, Report, Verdict, paths};
use outrider_proto::inputs::TestIntegrationPolicy;
use outrider_proto::text::one_line;
use serde::{Deserialize, Serialize};

use super::change::{self, Change};
use super::jobs::Jobs;
use super::prepare::Base;
use super::rounds::Round;
use super::{PATCH, Run};
use crate::halt::Halt;

pub const STAGE: &str = "gate";
const MAX_SHOWN: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gated {
    /// The only tree that may be published.
    pub change: Change,
    /// Edits that were taken back out.
    pub workflows: Findings,
    /// Whether the repository's formatter or lint fixes were applied.
    pub is_tidied: bool,
    pub blocked: Findings,
    pub risky: Findings,
    pub secrets: Findings,
    pub integration: Judged,
    pub stub_density: Judged,
    /// `None` where the policy turns it off.
    pub test_integration: Option<Judged>,
    pub existing_tests: Judged,
    pub risk: Risk,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judged {
    pub verdict: Verdict,
    pub findings: Findings,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Risk {
    pub verdict: Verdict,
    pub score: f64,
    pub band: Band,
    pub contributions: Vec<Contribution>,
}

/// A gate's findings, bounded so that they fit a record and a PR.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub shown: Vec<Finding>,
    pub more: usize,
}

impl Findings {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut findings = findings.into_iter();
        let shorten = |finding: &Finding| Finding {
            path: one_line(&finding.path, 200),
            message: one_line(&finding.message, 400),
            ..finding.clone()
        };
        Self {
            shown: findings.by_ref().take(MAX_SHOWN).map(shorten).collect(),
            more: findings.count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let more = (self.more > 0).then(|| format!("And {} more.", self.more));
        self.shown
            .iter()
            .map(Finding::to_string)
            .chain(more)
            .collect()
    }
}

impl From<&Gate> for Judged {
    fn from(gate: &Gate) -> Self {
        let is_passed = gate.verdict == Verdict::Pass;
        Self {
            verdict: gate.verdict,
            findings: Findings::of(gate.findings.iter().filter(|_| !is_passed)),
        }
    }
}

/// Takes out workflow edits and applies lint fixes. Whatever changes is judged again.
pub async fn gate(
    run: &Run<'_>,
    base: &Base,
    drafted: &Change,
    round: Round,
) -> Result<Gated, Halt> {
    change::check_out(run, base, Some(drafted)).await?;
    let checkout = run.workspace.checkout();
    let store = async |tree| change::store(run.claim, run.workspace, base, tree).await;
    let mut change = drafted.clone();
    let mut report = judge(run, base, &change).await?;

    let paths = report.paths.findings.iter();
    let workflows = Findings::of(paths.filter(|finding| finding.rule == paths::WORKFLOW));
    if !workflows.is_empty() {
        let edits = change::read(&checkout, &base.start, &change.tree, paths::workflow_edits);
        checkout.undo(&edits.await?).await?;
        if let Ok(undone) = store(checkout.tree().await?).await? {
            (report, change) = (judge(run, base, &undone).await?, undone);
        }
    }

    let mut is_tidied = false;
    if report.paths.verdict == Verdict::Pass
        && let Some(tree) = lint_fixes(run, base, &change, round).await?
        && let Ok(tidied) = store(tree).await?
    {
        (report, change, is_tidied) = (judge(run, base, &tidied).await?, tidied, true);
        run.claim.note("Applied the repository's lint fixes.");
    }
    if let Some(patch) = &change.patch {
        run.claim.list_as(PATCH, patch).await;
    }

    let is_off = run.inputs.test_integration_policy == TestIntegrationPolicy::Off;
    Ok(Gated {
        change,
        workflows,
        is_tidied,
        // Whatever still trips, a workflow edit that could not be undone included, rejects the run.
        blocked: Judged::from(&report.paths).findings,
        risky: Judged::from(&report.risky_surface).findings,
        secrets: Judged::from(&report.secrets).findings,
        integration: Judged::from(&report.integration),
        stub_density: Judged::from(&report.stub_density),
        test_integration: (!is_off).then(|| Judged::from(&report.test_integration)),
        existing_tests: Judged::from(&report.existing_tests),
        risk: Risk {
            verdict: report.diff_risk.verdict,
            score: (report.diff_risk.score * 1e3).round() / 1e3,
            band: report.diff_risk.band,
            contributions: report.diff_risk.contributions,
        },
    })
}

async fn judge(run: &Run<'_>, base: &Base, change: &Change) -> Result<Report, Halt> {
    let policy = Policy {
        blocklist: run.inputs.guardrails_blocklist.clone(),
        tests_count_as_use: run.inputs.test_integration_policy != TestIntegrationPolicy::Strict,
    };
    let (checkout, scanner) = (run.workspace.checkout(), run.claim.scanner.clone());
    change::read(&checkout, &base.start, &change.tree, move |change| {
        outrider_gates::judge(change, &policy, &scanner)
    })
    .await
}

async fn lint_fixes(
    run: &Run<'_>,
    base: &Base,
    change: &Change,
    round: Round,
) -> Result<Option<String>, Halt> {
    let jobs = Jobs::new(run, base, STAGE, round).await?;
    let done = Box::pin(outrider_checks::fix(jobs.subject(&change.tree), &jobs)).await;
    Ok(jobs.finish(done).await?.unwrap_or_else(|reason| {
        run.claim
            .note(&format!("The lint fixes could not run. {reason}"));
        None
    }))
}
