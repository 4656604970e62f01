//! Where the schedulers keep the harvest's progress, and agree on which of them harvests.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::baton::{Baton, Held};
use super::bucket::Bucket;

const KEY: &str = "harvest";

#[derive(Clone)]
pub struct Harvests {
    bucket: Bucket,
    baton: Baton,
}

impl Harvests {
    pub(super) fn new(js: &jetstream::Context, bucket: &Bucket, lease: Duration) -> Self {
        Self {
            bucket: bucket.clone(),
            baton: Baton::new(js, "harvest", lease, Duration::ZERO),
        }
    }

    /// Waits until no other scheduler is harvesting.
    pub async fn lead(&self) -> Result<Held> {
        self.baton.take().await
    }

    pub async fn get<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(self.bucket.get(KEY).await?.unwrap_or_default())
    }

    /// `change` runs again after a conflict.
    pub async fn update<T, R>(&self, mut change: impl FnMut(&mut T) -> R) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default + Clone + PartialEq,
    {
        let change = |stored: &mut Option<T>| change(stored.get_or_insert_default());
        self.bucket.update(KEY, change).await
    }
}
