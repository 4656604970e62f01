//! The repository's own build, linters and tests, on the gated tree.

use outrider_checks::{Proof, Verification};
use outrider_proto::text::cut;
use serde::{Deserialize, Serialize};

use super::Run;
use super::change::{self, Change};
use super::jobs::Jobs;
use super::prepare::Base;
use super::rounds::Round;
use crate::claim::Claim;
use crate::halt::Halt;

pub const STAGE: &str = "verify";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verified {
    Done(Verification),
    /// The run goes on, and says that nothing was checked.
    Failed {
        reason: String,
    },
}

pub async fn verify(
    run: &Run<'_>,
    base: &Base,
    change: &Change,
    round: Round,
) -> Result<Verified, Halt> {
    change::check_out(run, base, Some(change)).await?;
    let jobs = Jobs::new(run, base, STAGE, round).await?;
    let done = Box::pin(outrider_checks::verify(jobs.subject(&change.tree), &jobs)).await;
    let mut verification = match jobs.finish(done).await? {
        Ok(verification) => verification,
        Err(reason) => {
            run.claim
                .note(&format!("The checks could not run. {reason}"));
            return Ok(Verified::Failed { reason });
        }
    };
    withhold_secrets(run.claim, &mut verification);
    for check in &verification.checks {
        let (kind, outcome, command) = (check.kind, check.outcome, cut(&check.command, 60));
        let line = format!("{kind} {outcome}: {} {command}", check.summary);
        run.claim.note(line.trim_end());
    }
    Ok(Verified::Done(verification))
}

/// Every text in it came from repository code.
fn withhold_secrets(claim: &Claim, verification: &mut Verification) {
    let in_checks = verification.checks.iter_mut().flat_map(|check| {
        let texts = [
            &mut check.command,
            &mut check.summary,
            &mut check.output_tail,
        ];
        texts.into_iter().chain(&mut check.failures)
    });
    let in_proof = match &mut verification.proof {
        Proof::Proven { failing: names, .. } | Proof::PassesWithoutChange { files: names, .. } => {
            names.as_mut_slice()
        }
        Proof::NotTried { reason } => std::slice::from_mut(reason),
        Proof::NoNewTests => &mut [],
    };
    for text in in_checks.chain(in_proof) {
        *text = claim.without_secret_lines(text);
    }
}
