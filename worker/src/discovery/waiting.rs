//! When a run that needs arXiv is put off, and for how long.

use std::time::Duration;

use jiff::Timestamp;
use outrider_proto::store::Paused;

use crate::halt::Halt;
use crate::pipeline::Run;

pub const USUAL_WAIT: Duration = Duration::from_secs(30);
/// Twenty of these outlast a pause of a day, which an operator may also lift early.
const LONGEST_WAIT: Duration = Duration::from_mins(90);
/// A full text is worth this much waiting, this often.
const PATIENCE_FOR_A_TEXT: (Duration, u32) = (Duration::from_mins(15), 10);

async fn pause(run: &Run<'_>) -> Option<(Paused, Duration)> {
    let paused = run.worker.store.arxiv_turns.pause().await.ok()??;
    let rest = paused.until.duration_since(Timestamp::now());
    Some((paused, rest.try_into().ok()?))
}

/// What the catalog answered. A failure puts the run off until arXiv may be asked again.
pub async fn for_catalog<T>(run: &Run<'_>, answer: anyhow::Result<T>) -> Result<T, Halt> {
    match answer {
        Ok(answer) => Ok(answer),
        Err(error) => {
            let wait = pause(run).await.map_or(USUAL_WAIT, |(_, rest)| rest);
            Err(Halt::unavailable_for(wait.min(LONGEST_WAIT), error))
        }
    }
}

/// Waits out a short pause, since a plan or a change made from the abstract alone is a poor one.
pub async fn for_full_texts(run: &Run<'_>) -> Result<(), Halt> {
    let (longest, times) = PATIENCE_FOR_A_TEXT;
    match pause(run).await {
        Some((paused, rest)) if rest <= longest && run.claim.record().deferrals < times => {
            Err(Halt::unavailable_for(rest, paused))
        }
        _ => Ok(()),
    }
}
