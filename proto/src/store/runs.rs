use anyhow::{Context, ensure};
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use async_nats::jetstream::{self, kv};
use backon::{BackoffBuilder, Retryable};
use futures::{Stream, StreamExt, TryStreamExt};

use super::patience;
use crate::RunId;
use crate::record::{FORMAT, RunRecord};

const BUCKET: &str = "outrider_runs";

/// Run records, changed only by compare-and-set.
#[derive(Clone)]
pub struct Runs(kv::Store);

impl Runs {
    pub(super) async fn create(js: &jetstream::Context) -> anyhow::Result<()> {
        if js.get_key_value(BUCKET).await.is_err() {
            js.create_key_value(kv::Config {
                bucket: BUCKET.into(),
                history: 1,
                ..Default::default()
            })
            .await?;
        }
        Ok(())
    }

    pub(super) async fn open(js: &jetstream::Context) -> anyhow::Result<Self> {
        Ok(Self(js.get_key_value(BUCKET).await?))
    }

    /// Stores a new run. If its id is taken, returns the run that has it.
    pub async fn insert(&self, record: RunRecord) -> anyhow::Result<RunRecord> {
        match self
            .0
            .update(record.id.as_str(), serde_json::to_vec(&record)?.into(), 0)
            .await
        {
            Ok(_) => Ok(record),
            Err(error) => self
                .get(&record.id)
                .await?
                .ok_or(error)
                .context("cannot store the run"),
        }
    }

    pub async fn get(&self, id: &RunId) -> anyhow::Result<Option<RunRecord>> {
        Ok(self.read(id).await?.map(|(record, _)| record))
    }

    async fn read(&self, id: &RunId) -> anyhow::Result<Option<(RunRecord, u64)>> {
        let subject = format!("{}{id}", self.0.prefix);
        // Asks the stream's leader: the bucket's own `get` may be answered by a stale replica.
        let read = || async {
            match self
                .0
                .stream
                .get_last_raw_message_by_subject(&subject)
                .await
            {
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                found => found.map(Some),
            }
        };
        let message = read
            .retry(patience())
            .await
            .context("cannot read the run from NATS")?;
        let live = message.filter(|message| !message.payload.is_empty());
        live.map(|message| Ok((decode(&message.payload)?, message.sequence)))
            .transpose()
    }

    /// Applies `change` to the latest record, and returns the record as stored with what `change` said.
    ///
    /// `change` runs again after a conflict, or a write whose fate is unknown.
    pub async fn update<T>(
        &self,
        id: &RunId,
        mut change: impl FnMut(&mut RunRecord) -> T,
    ) -> anyhow::Result<Option<(RunRecord, T)>> {
        let mut pauses = patience().build();
        loop {
            let Some((before, revision)) = self.read(id).await? else {
                return Ok(None);
            };
            let mut record = before.clone();
            let said = change(&mut record);
            if record == before {
                return Ok(Some((record, said)));
            }
            match self
                .0
                .update(id.as_str(), serde_json::to_vec(&record)?.into(), revision)
                .await
            {
                Ok(_) => return Ok(Some((record, said))),
                Err(error) => {
                    tokio::time::sleep(
                        pauses
                            .next()
                            .ok_or(error)
                            .context("cannot write the run to NATS")?,
                    )
                    .await
                }
            }
        }
    }

    /// The run as it is now, then after each change.
    pub async fn watch(
        &self,
        id: &RunId,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<RunRecord>> + use<>> {
        Ok(self
            .watch_key(id.as_str())
            .await?
            .map_ok(|(record, _)| record))
    }

    /// Every run, then each change, with whether all runs stored before have now been seen.
    pub async fn watch_all(
        &self,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<(RunRecord, bool)>> + use<>> {
        self.watch_key(">").await
    }

    pub async fn is_empty(&self) -> anyhow::Result<bool> {
        Ok(self.0.stream.get_info().await?.state.messages == 0)
    }

    async fn watch_key(
        &self,
        key: &str,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<(RunRecord, bool)>> + use<>> {
        let entries = self.0.watch_with_history(key).await?;
        let puts =
            entries.try_filter(|entry| std::future::ready(entry.operation == kv::Operation::Put));
        Ok(puts.map(|entry| {
            let entry = entry?;
            Ok((decode(&entry.value)?, entry.seen_current))
        }))
    }
}

fn decode(bytes: &[u8]) -> anyhow::Result<RunRecord> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let Header { format } = serde_json::from_slice(bytes)?;
    ensure!(
        format <= FORMAT,
        "This run was stored by a newer Outrider (format {format}). Upgrade to open it."
    );
    Ok(serde_json::from_slice(bytes)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = super::decode(br#"{"format": 2}"#).unwrap_err();
        assert!(error.to_string().contains("Upgrade"));
    }
}
