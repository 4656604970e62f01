//! The one limiter on requests to arXiv, for every machine.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream;
use jiff::Timestamp;
use outrider_arxiv::Settings;

use super::baton::{Baton, Held};
use super::bucket::Bucket;

const PAUSE: &str = "pause";
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(24);

#[derive(Clone)]
pub struct ArxivTurns {
    baton: Baton,
    bucket: Bucket,
}

/// The right to make one request. Dropping it is `finish(None)`.
pub struct Turn {
    held: Held,
    bucket: Bucket,
}

/// The error of [`ArxivTurns::take`] while arXiv is being left alone.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("arXiv throttled or denied a request, so none is sent until {until:.0}")]
pub struct Paused {
    pub until: Timestamp,
}

impl ArxivTurns {
    pub(super) fn new(js: &jetstream::Context, bucket: &Bucket, lease: Duration) -> Self {
        // Each role refuses a bad setting as it starts.
        let interval = Settings::from_env().map_or(Settings::INTERVAL, |set| set.interval);
        Self {
            baton: Baton::new(js, "arxiv", lease, interval),
            bucket: bucket.clone(),
        }
    }

    /// Waits in line, first come first served. It is safe to drop.
    pub async fn take(&self) -> Result<Turn> {
        self.refuse_if_paused().await?;
        let held = self.baton.take().await?;
        self.refuse_if_paused().await?;
        Ok(Turn {
            held,
            bucket: self.bucket.clone(),
        })
    }

    pub async fn pause(&self) -> Result<Option<Paused>> {
        let until = self.bucket.get(PAUSE).await?;
        let until = until.filter(|until| *until > Timestamp::now());
        Ok(until.map(|until| Paused { until }))
    }

    pub async fn lift_pause(&self) -> Result<()> {
        self.bucket.remove(PAUSE).await
    }

    async fn refuse_if_paused(&self) -> Result<()> {
        self.pause()
            .await?
            .map_or(Ok(()), |paused| Err(paused.into()))
    }
}

impl Turn {
    /// Others wait for a `back_off` of up to a minute. During a longer one, of a day at most, `take` fails.
    pub async fn finish(self, back_off: Option<Duration>) {
        let mut rest = back_off.unwrap_or_default().min(LONGEST_PAUSE);
        if rest > LONGEST_WAIT
            && self
                .bucket
                .put(PAUSE, &(Timestamp::now() + rest))
                .await
                .is_ok()
        {
            rest = Duration::ZERO;
        }
        self.held.release(rest).await;
    }
}
