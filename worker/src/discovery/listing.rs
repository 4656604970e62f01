//! Reads the target's Issues and PRs. After the first time, only what has changed is asked for.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use outrider_github::{Repo, Walk};
use outrider_proto::store::Proposal;
use serde::{Deserialize, Serialize};

use super::prior::{Item, Prior};
use crate::cache::Shelf;
use crate::halt::Halt;
use crate::pipeline::Run;

/// A deleted Issue leaves no trace in a list of changes, so the whole is read again this often.
const WHOLE_LISTING_LASTS: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Between GitHub's replicas, and between its clock and ours.
pub const CLOCK_MARGIN: SignedDuration = SignedDuration::from_hours(1);

#[derive(Serialize, Deserialize)]
struct Listing {
    read_whole_at: Timestamp,
    /// When the last walk began. If it failed, it is here too, to go on with.
    walked_at: Option<Timestamp>,
    unfinished: Option<Walk>,
    items: BTreeMap<u64, Item>,
}

pub async fn proposals(run: &Run<'_>) -> Result<Vec<Proposal>, Halt> {
    let ledger = &run.worker.store.ledger;
    ledger
        .of(&run.remote.identity())
        .await
        .map_err(Halt::unavailable)
}

pub async fn prior(run: &Run<'_>, bot_login: &str) -> Result<Prior, Halt> {
    let proposals = proposals(run).await?;
    let items = match run.remote.hosted() {
        Some(repo) => items(run, repo, bot_login, &proposals).await?,
        None => Vec::new(),
    };
    Ok(Prior { items, proposals })
}

async fn items(
    run: &Run<'_>,
    repo: &Repo,
    bot_login: &str,
    proposals: &[Proposal],
) -> Result<Vec<Item>, Halt> {
    let now = Timestamp::now();
    let shelf = Shelf::new(&run.worker.config.home, "threads");
    let key = format!(
        "{} {bot_login} {}",
        run.remote.identity(),
        repo.info.has_issues
    );
    let cached = shelf.get(&key);
    let mut listing = cached
        .filter(|cached: &Listing| now < cached.read_whole_at + WHOLE_LISTING_LASTS)
        .unwrap_or(Listing {
            read_whole_at: now,
            walked_at: None,
            unfinished: None,
            items: BTreeMap::new(),
        });
    let read = listing.catch_up(repo, bot_login, proposals).await;
    shelf.put(&key, &listing);
    read?;
    Ok(listing.items.into_values().rev().collect())
}

impl Listing {
    async fn catch_up(
        &mut self,
        repo: &Repo,
        bot_login: &str,
        proposals: &[Proposal],
    ) -> Result<(), Halt> {
        let mut note = |thread| {
            let mut item = Item::of(thread, bot_login);
            item.recognise(proposals);
            self.items.remove(&item.number);
            if item.is_telling() {
                self.items.insert(item.number, item);
            }
        };
        if let Some(walk) = &mut self.unfinished {
            repo.threads(walk, &mut note).await?;
        }
        let since = self.walked_at.replace(Timestamp::now());
        let walk = repo.walk(since.map(|at| at - CLOCK_MARGIN));
        repo.threads(self.unfinished.insert(walk), note).await?;
        self.unfinished = None;
        Ok(())
    }
}
