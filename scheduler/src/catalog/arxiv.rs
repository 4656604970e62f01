//! Requests to arXiv: each in its turn, and tried again where that may help.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use outrider_arxiv::{Client, Failure, Found, Listing, Page, Settings};
use outrider_paper::ArxivId;
use outrider_proto::store::ArxivTurns;
use tokio::sync::OnceCell;

const TRIES: u32 = 3;
/// arXiv takes it for an attack if requests go on after a 403.
const PAUSE_AFTER_403: Duration = Duration::from_hours(24);

#[derive(Clone)]
pub struct Arxiv {
    pub settings: Settings,
    turns: ArxivTurns,
    client: Arc<OnceCell<Client>>,
}

impl Arxiv {
    pub fn new(turns: ArxivTurns, settings: Settings) -> Self {
        Self {
            settings,
            turns,
            client: Arc::default(),
        }
    }

    /// How long to leave arXiv alone when every try has failed: 5 minutes at its own pace.
    pub fn long_rest(&self) -> Duration {
        self.settings.interval * 100
    }

    pub async fn list(&self, listing: &Listing, token: Option<&str>) -> Result<Page> {
        let client = self.client().await?;
        self.ask(|| client.list(listing, token)).await
    }

    pub async fn look_up(&self, ids: &[ArxivId]) -> Result<Found> {
        let client = self.client().await?;
        self.ask(|| client.look_up(ids)).await
    }

    async fn client(&self) -> Result<&Client> {
        let create = async || Client::new(&self.settings);
        Ok(self.client.get_or_try_init(create).await?)
    }

    async fn ask<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut tries = 0;
        loop {
            tries += 1;
            let turn = self.turns.take().await?;
            let answer = request().await;
            let failure = answer.as_ref().err();
            turn.finish(failure.and_then(|failure| self.back_off(failure, tries)))
                .await;
            match failure {
                Some(failure @ (Failure::Throttled { .. } | Failure::Broken(_)))
                    if tries < TRIES =>
                {
                    tracing::warn!("{failure}");
                }
                _ => return Ok(answer?),
            }
        }
    }

    fn back_off(&self, failure: &Failure, tries: u32) -> Option<Duration> {
        let growing = Some(self.settings.interval * tries);
        match *failure {
            Failure::Forbidden => Some(PAUSE_AFTER_403),
            Failure::Throttled { retry_after, .. } if tries < TRIES => retry_after.max(growing),
            Failure::Throttled { retry_after, .. } => retry_after.max(Some(self.long_rest())),
            Failure::Broken(_) => growing,
            Failure::TokenExpired | Failure::BadId(_) | Failure::Refused(_) => None,
        }
    }
}
