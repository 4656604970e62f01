//! The deterministic gates, on the tree that would be published.

use outrider_gates::{Finding, Policy, Verdict, paths};
use serde::{Deserialize, Serialize};

use super::draft::{Change, keep_patch};
use super::prepare::Base;
use super::{PATCH, Run};
use crate::blocking;
use crate::halt::Halt;
use crate::repo::Checkout;

pub const STAGE: &str = "gate";
const MAX_SHOWN: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gated {
    /// The only tree that may be published.
    pub change: Change,
    /// Edits that were taken back out.
    pub workflows: Findings,
    pub blocked: Findings,
    pub risky: Findings,
    pub secrets: Findings,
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
            path: outrider_proto::text::one_line(&finding.path, 200),
            message: outrider_proto::text::one_line(&finding.message, 300),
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

pub async fn gate(run: &Run<'_>, base: &Base, drafted: &Change) -> Result<Gated, Halt> {
    let checkout = run.workspace.checkout();
    let judge = async |tree: &str| {
        let policy = Policy {
            blocklist: run.inputs.guardrails_blocklist.clone(),
            ..Policy::default()
        };
        let scanner = run.claim.scanner.clone();
        read_change(&checkout, &base.start, tree, move |change| {
            Ok((
                outrider_gates::judge(change, &policy, &scanner)?,
                paths::workflow_edits(change)?,
            ))
        })
        .await
    };
    let mut change = drafted.clone();
    let (mut report, workflow_edits) = judge(&change.tree).await?;
    let workflows = Findings::of(
        report
            .paths
            .findings
            .iter()
            .filter(|finding| finding.rule == paths::WORKFLOW),
    );
    if !workflow_edits.is_empty() {
        checkout.undo(&workflow_edits).await?;
        let tree = checkout.tree().await?;
        keep_patch(run.claim, run.workspace, &base.start, &tree, PATCH).await?;
        (report, _) = judge(&tree).await?;
        change = Change {
            stat: checkout.diff_stat(&base.start, &tree).await?,
            tree,
        };
    }
    let findings = |gate: &outrider_gates::Gate| {
        Findings::of(
            gate.findings
                .iter()
                .filter(|_| gate.verdict != Verdict::Pass),
        )
    };
    Ok(Gated {
        change,
        workflows,
        // Whatever still trips, a workflow edit that could not be undone included, rejects the run.
        blocked: findings(&report.paths),
        risky: findings(&report.risky_surface),
        secrets: findings(&report.secrets),
    })
}

/// Hands the change between two trees to `look`, off the async threads.
pub async fn read_change<T: Send + 'static>(
    checkout: &Checkout,
    from: &str,
    to: &str,
    look: impl FnOnce(&mut outrider_gates::Change) -> Result<T, outrider_gates::Error> + Send + 'static,
) -> Result<T, Halt> {
    let (git_dir, from, to) = (
        checkout.git_dir().to_owned(),
        from.to_owned(),
        to.to_owned(),
    );
    let looked =
        blocking(move || look(&mut outrider_gates::Change::read(&git_dir, &from, &to)?)).await;
    Ok(looked.map_err(|error| {
        anyhow::Error::from(error).context("the gates could not read the change")
    })?)
}
