//! One attempt at a run: claim it, hold the lease, run the pipeline, and settle the job.

use std::time::Duration;

use outrider_proto::Status;
use outrider_proto::record::{Outcome, RunRecord};
use outrider_proto::store::Job;
use tokio_util::sync::CancellationToken;

use crate::claim::Claim;
use crate::halt::Halt;
use crate::pull::ActiveRun;
use crate::workspace::Workspace;
use crate::{Worker, pipeline};

const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// What to tell the queue.
enum Settlement {
    Done,
    PutBack(Duration),
    /// Another attempt holds the job, or NATS is gone and the lease will lapse.
    Nothing,
}

#[tracing::instrument(name = "run", skip_all, fields(id = %job.run, attempt))]
pub async fn work_on(active: ActiveRun, job: Job, shutdown: &CancellationToken) {
    let worker = &active.worker;
    let renew_lease = async {
        loop {
            tokio::time::sleep(worker.store.queue.lease() / 4).await;
            job.renew_lease().await;
        }
    };
    let settlement = tokio::select! {
        settled = claim_and_run(worker, &job, shutdown) => settled.unwrap_or_else(|halt| {
            tracing::warn!(?halt, "left the run to a later attempt");
            Settlement::Nothing
        }),
        never = renew_lease => never,
    };
    drop(active);
    match settlement {
        Settlement::Done => job.done().await,
        Settlement::PutBack(delay) => job.put_back(delay).await,
        Settlement::Nothing => {}
    }
}

async fn claim_and_run(
    worker: &Worker,
    job: &Job,
    shutdown: &CancellationToken,
) -> Result<Settlement, Halt> {
    let workspace = Workspace::new(worker.runs_dir().join(job.run.as_str()));
    let Some(claim) = Claim::take(worker, &job.run, shutdown).await? else {
        workspace.remove().await;
        return Ok(Settlement::Done);
    };
    tracing::Span::current().record("attempt", claim.attempt);
    let ended = tokio::select! {
        ended = Box::pin(pipeline::run(worker, &claim, &workspace)) => ended,
        never = claim.follow_record() => never,
    };
    let outcome = match ended {
        Ok(outcome) => outcome,
        Err(Halt::Ended(outcome)) => *outcome,
        Err(Halt::Superseded) => return Ok(Settlement::Nothing),
        Err(Halt::ShuttingDown) => {
            pipeline::keep_for_next_attempt(worker, &claim, &workspace).await?;
            claim
                .release("Its worker was stopped. It goes on when one starts.", false)
                .await?;
            return Ok(Settlement::PutBack(Duration::ZERO));
        }
        Err(Halt::Unavailable { reason, wait }) => match next_pause(&claim.record(), wait) {
            Some(pause) => {
                claim
                    .release(
                        &format!("Trying again in {} s. {reason}", pause.as_secs()),
                        true,
                    )
                    .await?;
                return Ok(Settlement::PutBack(pause));
            }
            None => Outcome::new(
                Status::BriefFailed,
                reason,
                "Run it again once the service is back.",
            ),
        },
    };
    tracing::info!(status = %outcome.status, "finished");
    claim
        .finish(pipeline::wind_up(worker, &claim, &workspace, outcome).await?)
        .await?;
    workspace.remove().await;
    Ok(Settlement::Done)
}

/// How long to put the run off, or `None` to give up. Paid work is worth waiting longer for.
fn next_pause(run: &RunRecord, asked: Option<Duration>) -> Option<Duration> {
    let patient = run.spend.calls > 0 || asked.is_some();
    let limit = if patient { 20 } else { 4 };
    let doubling = || Duration::from_secs(1 << run.deferrals).min(LONGEST_PAUSE);
    (run.deferrals < limit).then(|| asked.unwrap_or_else(doubling))
}
