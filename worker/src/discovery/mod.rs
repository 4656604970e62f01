//! Finds the paper to implement. Everything before the selection calls no model and starts no container.

pub mod cadence;
mod candidate;
mod filters;
mod listing;
mod outside;
mod pool;
mod prior;
mod reading;
mod rivals;
mod select;
mod source;
mod summary;
#[cfg(test)]
mod tests;
mod waiting;

use outrider_proto::Status;
use outrider_proto::inputs::Inputs;
use outrider_proto::record::{Discovery, Outcome, Picked};
use serde::Serialize;

pub use self::candidate::Candidate;
pub use self::outside::{Outside, scan_brief};
use self::pool::Pool;
pub use self::reading::Reading;
pub use self::select::Answer;
use self::select::{Rejected, Selection, Verdict};
pub use self::source::{Interest, Source};
use crate::halt::Halt;
use crate::pipeline::{Base, Run, over_budget, secret_found};
use crate::route::Cause;

/// A paper, why it was chosen, and what of it is to be built.
#[derive(Debug, Serialize)]
pub struct Assignment {
    pub interest: Interest,
    pub candidate: Candidate,
    /// Frozen by the selection. Every later session works from it.
    pub plan: Answer,
    pub rejected: Vec<Rejected>,
    #[serde(skip)]
    pub reading: Reading,
}

impl Assignment {
    /// The slice to build, unless the user has asked for another.
    pub fn experiment(&self) -> &str {
        let planned = Some(&*self.plan.suggested_experiment).filter(|text| !text.is_empty());
        planned
            .or(self.candidate.experiment.as_deref())
            .unwrap_or_default()
    }
}

/// Whether the user named the paper, which lifts the cadence guard and the filters.
pub fn is_named(inputs: &Inputs) -> bool {
    inputs.pin_arxiv.is_some() || inputs.search_method.is_some()
}

fn refines(inputs: &Inputs) -> bool {
    inputs.start_from_ref.is_some() || !inputs.lead_content.is_empty()
}

/// The paper, and the reason why it is to be an Issue with no code, if there is one.
pub async fn discover(run: &Run<'_>, base: &Base) -> Result<(Assignment, Option<Cause>), Halt> {
    let claim = run.claim;
    let gather = claim.unless_interrupted(pool::gather(run, base));
    let pool = claim.stage(pool::STAGE, gather).await?;
    if let Some(outcome) = pool.ending.clone() {
        summary::keep(run, &pool, None).await?;
        return Err(outcome.into());
    }
    record(run, &pool, None).await?;
    let selection = claim
        .stage(select::STAGE, select::select(run, base, &pool))
        .await?;
    record(run, &pool, Some(&selection)).await?;
    summary::keep(run, &pool, Some(&selection)).await?;

    let without_code = cause_for_an_issue(run, &selection)?;
    let Selection {
        pick,
        answer,
        rejected,
        ..
    } = selection;
    let candidate = pick.ok_or_else(|| anyhow::anyhow!("the selection names no paper"))?;
    if !is_named(&run.inputs) && !refines(&run.inputs) {
        rivals::reserve(run, &candidate.paper.id).await?;
    }
    let read = claim.unless_interrupted(reading::read(run, base, &candidate));
    let reading = claim.stage(reading::STAGE, read).await?;
    let assignment = Assignment {
        interest: pool.interest,
        candidate,
        plan: answer,
        rejected,
        reading,
    };
    Ok((assignment, without_code))
}

async fn record(run: &Run<'_>, pool: &Pool, selection: Option<&Selection>) -> Result<(), Halt> {
    let pick = selection.and_then(|selection| selection.pick.as_ref());
    let discovery = Discovery {
        considered: selection.map_or(pool.candidates.len(), |done| done.considered) as u32,
        rejected: selection.map_or(0, |done| done.rejected.len()) as u32,
        picked: pick.map(|pick| Picked {
            id: pick.paper.id.clone(),
            title: pick.paper.title.clone(),
            tier: pick.tier,
        }),
    };
    run.claim
        .write(|record| record.discovery = Some(discovery.clone()))
        .await
}

/// Halts the run unless the verdict leaves something to publish.
fn cause_for_an_issue(run: &Run<'_>, selection: &Selection) -> Result<Option<Cause>, Halt> {
    let (status, (reason, next_step)) = match selection.verdict.clone() {
        Verdict::Implement => return Ok(None),
        Verdict::Preflight => return Ok(Some(Cause::Preflight)),
        Verdict::Substitution => return Ok(Some(Cause::Substitution)),
        Verdict::Rejected { why } => (
            Status::SkippedBySelectionVerification,
            (why, summary::pointer(run)),
        ),
        Verdict::OutsideAndKnown { issue_url } => (
            Status::SkippedExternalIssueExists,
            (
                format!(
                    "The selection chose a paper outside the pool, and {issue_url} is about it."
                ),
                summary::pointer(run),
            ),
        ),
        Verdict::Failed { reason, next_step } => (Status::ClaudeFailed, (reason, next_step)),
        Verdict::OverBudget => (Status::AbortedBudgetExceeded, over_budget(run)),
        Verdict::HoldsSecret { secrets } => {
            (Status::AbortedSecretInPayload, secret_found(&secrets))
        }
    };
    Err(Outcome::new(status, reason, next_step).into())
}
