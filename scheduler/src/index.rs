//! Which runs exist, in memory, kept current by watching the records.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use jiff::Timestamp;
use outrider_proto::RunId;
use outrider_proto::record::RunRecord;
use outrider_proto::store::Runs;
use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Index(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    is_finished: BTreeMap<RunId, bool>,
    by_age: BTreeSet<(Timestamp, RunId)>,
}

impl Index {
    /// Returns once every stored run is known, and follows changes from then on.
    pub async fn load(runs: Runs) -> anyhow::Result<Self> {
        let index = Self::default();
        let (loaded, mut when_loaded) = watch::channel(runs.is_empty().await?);
        let follower = index.clone();
        let mut following = Box::pin(async move {
            loop {
                let followed = follower.follow(&runs, &loaded).await;
                if !*loaded.borrow() {
                    return followed;
                }
                tracing::warn!(
                    ?followed,
                    "lost the watch on run records; starting it again"
                );
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        tokio::select! {
            biased;
            ready = when_loaded.wait_for(|loaded| *loaded) => drop(ready?),
            failed = &mut following => return failed.and(Err(anyhow::anyhow!("NATS closed the connection"))),
        }
        tokio::spawn(following);
        Ok(index)
    }

    async fn follow(&self, runs: &Runs, loaded: &watch::Sender<bool>) -> anyhow::Result<()> {
        let mut changes = runs.watch_all().await?;
        while let Some((record, is_current)) = changes.try_next().await? {
            self.note(&record);
            loaded.send_if_modified(|loaded| is_current && !std::mem::replace(loaded, true));
        }
        Ok(())
    }

    pub fn note(&self, record: &RunRecord) {
        let mut entries = self.entries();
        // A finished run stays finished, in whichever order its versions are seen.
        *entries.is_finished.entry(record.id.clone()).or_default() |= record.is_finished();
        entries
            .by_age
            .insert((record.created_at, record.id.clone()));
    }

    pub fn newest(&self, limit: usize, unfinished_only: bool) -> Vec<RunId> {
        let entries = self.entries();
        let ids = entries.by_age.iter().rev().map(|(_, id)| id);
        let wanted = ids.filter(|id| !(unfinished_only && entries.is_finished[*id]));
        wanted.take(limit).cloned().collect()
    }

    /// Up to two ids that begin with `prefix`: enough to tell one from many.
    pub fn starting_with(&self, prefix: &str) -> Vec<RunId> {
        let entries = self.entries();
        let from = entries
            .is_finished
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map(|(id, _)| id)
            .take(2)
            .filter(|id| id.as_str().starts_with(prefix))
            .cloned()
            .collect()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
