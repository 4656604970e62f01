//! The fleet's one harvest. Any scheduler notes what is wanted, and one at a time fetches it.

mod state;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use outrider_arxiv::Failure;
use outrider_proto::store::{Coverage, Store};
use outrider_proto::{RunId, bad_input};
pub use state::{State, Task, window_until};
use tokio::sync::Notify;

use self::state::{Pass, Read, Want};
use super::arxiv::Arxiv;
use super::library::Library;

const MAX_DAYS: u32 = 366;
/// Over a million records: a listing that goes round in circles.
const MAX_PAGES: u32 = 1_000;
const MAX_RESTARTS: u32 = 2;
const WAIT_FOR_AN_IMPORT: Duration = Duration::from_hours(1);
pub const OFF: &str = "Harvesting is off (OUTRIDER_ARXIV_CATEGORIES=none)";

pub struct Harvester {
    store: Store,
    library: Library,
    arxiv: Arxiv,
    wake: Notify,
}

impl Harvester {
    pub fn new(store: Store, library: Library, arxiv: Arxiv) -> Self {
        Self {
            store,
            library,
            arxiv,
            wake: Notify::new(),
        }
    }

    pub fn is_off(&self) -> bool {
        self.arxiv.settings.categories.is_empty()
    }

    pub async fn state(&self) -> Result<State> {
        self.store.harvests.get().await
    }

    pub async fn update<T>(&self, change: impl FnMut(&mut State) -> T) -> Result<T> {
        self.store.harvests.update(change).await
    }

    fn want(&self, days: u32, checked_since: Option<Timestamp>) -> Result<Want> {
        ensure!(
            (1..=MAX_DAYS).contains(&days),
            bad_input!(
                "A harvest covers 1 to {MAX_DAYS} days, not {days}. Import older papers from a file."
            )
        );
        Ok(Want {
            days,
            categories: self.arxiv.settings.categories.clone(),
            checked_since,
        })
    }

    /// How things stand for a window, or `None` if only a harvest is lacking. It starts nothing.
    pub async fn standing(&self, state: &State, days: u32) -> Result<Option<Coverage>> {
        let now = Timestamp::now();
        if self.is_off() && state.recent_listing(now).is_none() {
            let newest = state
                .newest_listing
                .map_or("there is no dated paper".into(), |day| {
                    format!("the newest paper is of {day}")
                });
            return Ok(Some(Coverage::Stale {
                reason: format!(
                    "{OFF}, and {newest}. Load newer ones with `outrider papers import`."
                ),
                retry_after: WAIT_FOR_AN_IMPORT,
            }));
        }
        if state.missing(&self.want(days, None)?, now).is_empty() {
            return Ok(Some(Coverage::Ready(state.window(days, now))));
        }
        let pause = self.store.arxiv_turns.pause().await?;
        let pause = pause.map(|pause| (pause.until, format!("{pause}.")));
        let setback = state.setback.clone().filter(|_| state.want.is_none());
        let setback = setback.map(|setback| (setback.retry_at, setback.reason));
        let obstacle = pause.max(setback).filter(|(until, _)| *until > now);
        Ok(obstacle.map(|(until, reason)| Coverage::Stale {
            reason: format!("The paper store is behind arXiv. {reason}"),
            retry_after: until.duration_since(now).unsigned_abs(),
        }))
    }

    pub async fn cover(&self, days: u32) -> Result<Coverage> {
        let state = self.state().await?;
        if let Some(coverage) = self.standing(&state, days).await? {
            return Ok(coverage);
        }
        let want = self.want(days, None)?;
        self.update(|state| state.add_want(&want)).await?;
        self.wake.notify_one();
        let progress = state.progress(Timestamp::now());
        Ok(Coverage::Harvesting { progress })
    }

    /// Harvests now, even after a setback.
    pub async fn refresh(&self, days: u32, only_missing: bool) -> Result<Task> {
        let task = Task {
            id: RunId::random().to_string(),
            requested_at: Timestamp::now(),
            outcome: None,
        };
        let want = self.want(days, (!only_missing).then_some(task.requested_at))?;
        let request = |state: &mut State| {
            state.add_want(&want);
            state.add_task(&task);
        };
        self.update(request).await?;
        self.wake.notify_one();
        Ok(task)
    }

    /// Also looks now and then for a harvest that another scheduler left unfinished.
    pub async fn serve(&self) -> ! {
        loop {
            if let Err(error) = self.harvest_if_wanted().await {
                tracing::warn!("cannot harvest: {error:#}");
            }
            tokio::time::timeout(self.store.queue.lease(), self.wake.notified())
                .await
                .ok();
        }
    }

    async fn harvest_if_wanted(&self) -> Result<()> {
        if self.is_off() || self.state().await?.want.is_none() {
            return Ok(());
        }
        let _lead = self.store.harvests.lead().await?;
        if let Err(error) = self.harvest().await {
            let reason = format!("The harvest failed: {error:#}.");
            tracing::warn!("{reason}");
            let (rest, now) = (self.arxiv.long_rest(), Timestamp::now());
            self.update(|state| state.note_setback(&reason, rest, now))
                .await?;
        }
        Ok(())
    }

    async fn harvest(&self) -> Result<()> {
        let mut restarts = 0;
        while let Some(pass) = self
            .update(|state| state.next_pass(Timestamp::now()))
            .await?
        {
            let Err(error) = self.read_page(&pass).await else {
                continue;
            };
            let error = error.context(pass.listing.category.clone());
            let is_dead_end = matches!(
                error.downcast_ref(),
                Some(Failure::TokenExpired | Failure::Refused(_))
            );
            if is_dead_end {
                self.update(|state| drop(state.pass.take_if(|current| *current == pass)))
                    .await?;
            }
            restarts += 1;
            if !is_dead_end || pass.token.is_none() || restarts > MAX_RESTARTS {
                return Err(error);
            }
        }
        Ok(())
    }

    async fn read_page(&self, pass: &Pass) -> Result<()> {
        let page = self
            .arxiv
            .list(&pass.listing, pass.token.as_deref())
            .await?;
        ensure!(
            page.token.is_none() || (page.token != pass.token && pass.pages < MAX_PAGES),
            Failure::Refused("its pages do not end".into())
        );
        let (category, records) = (&pass.listing.category, page.papers.len());
        tracing::info!(%category, records, page.unreadable, "harvested a page");
        let read = Read::of(&page, Timestamp::now());
        self.library.store(page.papers).await?;
        self.update(|state| state.note_page(pass, &read)).await
    }
}
