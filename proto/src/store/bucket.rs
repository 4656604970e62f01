//! JSON values under a format version, changed only by compare-and-set.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use async_nats::jetstream::{self, kv};
use backon::BackoffBuilder;
use futures::TryStreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::patience;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    value: T,
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Stored {
        format: FORMAT,
        value,
    })?)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let Stored::<&RawValue> { format, value } = serde_json::from_slice(bytes)?;
    ensure!(
        format <= FORMAT,
        "The catalog was written by a newer Outrider (format {format}). Upgrade to open it."
    );
    Ok(serde_json::from_str(value.get())?)
}

/// It is created on first use, so that work which needs no papers pays nothing for it.
#[derive(Clone)]
pub(super) struct Bucket {
    js: jetstream::Context,
    name: &'static str,
    store: Arc<OnceCell<kv::Store>>,
}

impl Bucket {
    pub fn new(js: &jetstream::Context, name: &'static str) -> Self {
        Self {
            js: js.clone(),
            name,
            store: Arc::default(),
        }
    }

    async fn store(&self) -> Result<&kv::Store> {
        let open = async || match self.js.get_key_value(self.name).await {
            Ok(store) => Ok(store),
            Err(_) => {
                let config = kv::Config {
                    bucket: self.name.into(),
                    history: 1,
                    ..Default::default()
                };
                self.js.create_key_value(config).await
            }
        };
        let opened = self.store.get_or_try_init(open).await;
        opened.context("NATS is unreachable")
    }

    /// The value and its revision, which is 0 if there is none.
    async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<(Option<T>, u64)> {
        let store = self.store().await?;
        let subject = format!("{}{key}", store.prefix);
        match store.stream.get_last_raw_message_by_subject(&subject).await {
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok((None, 0)),
            found => {
                let message = found.context("NATS is unreachable")?;
                Ok((Some(decode(&message.payload)?), message.sequence))
            }
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.read(key).await?.0)
    }

    pub async fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let written = self.store().await?.put(key, encode(value)?.into()).await;
        written.map(drop).context("cannot write to NATS")
    }

    /// `change` runs again after a conflict. Nothing is written if it leaves the value as it was, or absent.
    pub async fn update<T, R>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut Option<T>) -> R,
    ) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Clone + PartialEq,
    {
        let mut pauses = patience().build();
        loop {
            let (before, revision) = self.read(key).await?;
            let mut after = before.clone();
            let said = change(&mut after);
            let Some(after) = after.filter(|after| Some(after) != before.as_ref()) else {
                return Ok(said);
            };
            let payload = encode(&after)?.into();
            let Err(error) = self.store().await?.update(key, payload, revision).await else {
                return Ok(said);
            };
            let pause = pauses.next().ok_or(error).context("cannot write to NATS")?;
            tokio::time::sleep(pause).await;
        }
    }

    /// Leaves no marker behind.
    pub async fn remove(&self, key: &str) -> Result<()> {
        let store = self.store().await?;
        let purge = store
            .stream
            .purge()
            .filter(format!("{}{key}", store.prefix));
        purge.await.map(drop).context("cannot write to NATS")
    }

    pub async fn keys(&self, pattern: &str) -> Result<Vec<String>> {
        let store = self.store().await?;
        let filter = format!("{}{pattern}", store.prefix);
        let subjects = store.stream.info_with_subjects(filter).await?;
        let keys = subjects.map_ok(|(subject, _)| subject[store.prefix.len()..].to_owned());
        Ok(keys.try_collect().await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_is_read_and_a_newer_one_is_refused_by_name() {
        assert_eq!(decode::<u8>(br#"{"format": 1, "value": 7}"#).unwrap(), 7);
        let error = decode::<u8>(br#"{"format": 2, "value": []}"#).unwrap_err();
        assert!(error.to_string().contains("Upgrade"));
    }
}
