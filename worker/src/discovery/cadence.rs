//! The cadence guard: no new paper while a young PR or Issue of ours waits for a person.

use jiff::{SignedDuration, Timestamp};
use outrider_proto::Status;
use outrider_proto::record::Outcome;

use super::listing::{self, CLOCK_MARGIN};
use super::prior::Item;
use crate::halt::Halt;
use crate::pipeline::Run;

pub const STAGE: &str = "cadence";
/// No PR is older.
const MAX_DAYS: u64 = 100 * 365;

/// How the run ends, if the guard holds. GitHub is asked afresh, so that a close lifts it at once.
pub async fn guard(run: &Run<'_>) -> Result<Option<Outcome>, Halt> {
    let Some(repo) = run.remote.hosted() else {
        return Ok(None);
    };
    let days = run.inputs.rate_limit_days;
    let oldest = Timestamp::now() - SignedDuration::from_hours(24 * days.min(MAX_DAYS) as i64);
    let (proposals, bot) = (listing::proposals(run).await?, repo.bot().await?);
    let mut newest: Option<Item> = None;
    repo.threads(&mut repo.walk(Some(oldest - CLOCK_MARGIN)), |thread| {
        if thread.is_open && thread.created_at > newest.as_ref().map_or(oldest, |it| it.created_at)
        {
            let mut item = Item::of(thread, &bot.login);
            item.recognise(&proposals);
            newest = item.is_ours.then_some(item).or(newest.take());
        }
    })
    .await?;
    Ok(newest.map(|open| {
        Outcome::new(
            Status::SkippedOpenArtifact,
            format!(
                "{} is still open, and was opened on {}, under {days} days ago.",
                open.url,
                open.created_at.strftime("%F")
            ),
            "Merge or close it, or run again with --rate-limit-days 0.",
        )
    }))
}
