//! An attempt's hold on a run. Every write goes through here, under the attempt's number.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use jiff::Timestamp;
use outrider_gates::SecretScanner;
use outrider_proto::RunId;
use outrider_proto::record::{Outcome, RunRecord, StageRecord, State, StoredArtifact};
use outrider_proto::store::{Content, EventKind, Store};
use outrider_proto::text::{cut, printable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::AsyncWrite;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::Worker;
use crate::access::Keys;
use crate::event_log::EventLog;
use crate::halt::Halt;
use crate::text::withheld;

const MAX_TEXT_CHARS: usize = 4000;
/// Keeps a record with every stage of every repair within one NATS message.
const MAX_INLINE_RESULT_BYTES: usize = 10_000;

/// Stands in the record for a stage's result that is in the object store.
#[derive(Serialize, Deserialize)]
struct LargeResult {
    stored_as: StoredArtifact,
}

pub struct Claim {
    pub run: RunId,
    pub attempt: u32,
    /// Fails if the run's own keys cannot be opened.
    pub keys: Result<Keys, outrider_proto::BadInput>,
    /// Knows the values of every key that this worker and run hold.
    pub scanner: SecretScanner,
    store: Store,
    log: EventLog,
    shutdown: CancellationToken,
    record: watch::Sender<RunRecord>,
    /// Uploaded, and named in the record together with the next result. Also orders this attempt's writes.
    new_artifacts: Mutex<BTreeMap<String, StoredArtifact>>,
    uploads: AtomicU32,
}

impl Claim {
    /// `None` if there is nothing left to do for the run.
    pub async fn take(
        worker: &Worker,
        run: &RunId,
        shutdown: &CancellationToken,
    ) -> Result<Option<Self>, Halt> {
        let claimed = worker
            .store
            .runs
            .update(run, |record| record.claim(&worker.name))
            .await;
        let Some((record, Some(attempt))) = claimed.map_err(Halt::unavailable)? else {
            return Ok(None);
        };
        let brought = record
            .sealed_credentials
            .as_ref()
            .map(|sealed| worker.key.unseal(run, sealed));
        let keys = brought.transpose().map(|brought| Keys {
            run: brought.unwrap_or_default(),
            worker: worker.config.credentials.clone(),
        });
        Ok(Some(Self {
            run: run.clone(),
            attempt,
            scanner: SecretScanner::new(keys.iter().flat_map(Keys::secrets)),
            keys,
            store: worker.store.clone(),
            log: EventLog::new(worker.store.events.clone(), run.clone()),
            shutdown: shutdown.clone(),
            record: watch::Sender::new(record),
            new_artifacts: Mutex::default(),
            uploads: AtomicU32::default(),
        }))
    }

    /// The record as last seen.
    pub fn record(&self) -> RunRecord {
        self.record.borrow().clone()
    }

    /// Keeps up with what others write, which is how a cancel or a takeover is noticed.
    pub async fn follow_record(&self) -> ! {
        loop {
            if let Ok(mut versions) = self.store.runs.watch(&self.run).await {
                while let Some(Ok(seen)) = versions.next().await {
                    // Only news is taken, since this attempt's own writes echo here late.
                    self.record.send_modify(|known| {
                        known.cancel_requested |= seen.cancel_requested;
                        known.attempt = known.attempt.max(seen.attempt);
                    });
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Resolves when work should stop. A run that has begun to publish is not cancelled.
    pub async fn interruption(&self) -> Halt {
        let is_superseded = |record: &RunRecord| record.attempt != self.attempt;
        let must_stop = |record: &RunRecord| is_superseded(record) || is_cancelled(record);
        let mut record = self.record.subscribe();
        tokio::select! {
            biased;
            superseded = async { record.wait_for(must_stop).await.is_ok_and(|seen| is_superseded(&seen)) } => {
                if superseded { Halt::Superseded } else { Halt::cancelled() }
            }
            () = self.shutdown.cancelled() => Halt::ShuttingDown,
        }
    }

    /// For work that can be dropped halfway.
    pub fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> impl Future<Output = Result<T, Halt>> {
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                halt = self.interruption() => Err(halt),
                done = work => done,
            }
        }
    }

    /// Changes the record, unless a later attempt holds the run. `change` may be applied twice.
    pub async fn write<T>(&self, mut change: impl FnMut(&mut RunRecord) -> T) -> Result<T, Halt> {
        let _in_order = self.new_artifacts.lock().await;
        let fenced =
            |record: &mut RunRecord| record.is_held_by(self.attempt).then(|| change(record));
        match self
            .store
            .runs
            .update(&self.run, fenced)
            .await
            .map_err(Halt::unavailable)?
        {
            Some((record, Some(said))) => {
                self.record.send_modify(|known| {
                    let (cancel_requested, attempt) = (
                        known.cancel_requested || record.cancel_requested,
                        known.attempt,
                    );
                    *known = RunRecord {
                        cancel_requested,
                        attempt,
                        ..record
                    };
                });
                Ok(said)
            }
            _ => Err(Halt::Superseded),
        }
    }

    /// Like [`Self::write`], and names the new artifacts in the same write.
    pub async fn write_result(&self, mut change: impl FnMut(&mut RunRecord)) -> Result<(), Halt> {
        let artifacts = self.new_artifacts.lock().await.clone();
        self.write(|record| {
            record.artifacts.extend(artifacts.clone());
            change(record);
        })
        .await
    }

    pub fn has_finished(&self, stage: &str) -> bool {
        self.record.borrow().stage_result(stage).is_some()
    }

    pub async fn stage_result<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Halt> {
        let Some(stored) = self.record.borrow().stage_result(name).cloned() else {
            return Ok(None);
        };
        let result = match LargeResult::deserialize(&stored) {
            Ok(LargeResult { stored_as }) => {
                let mut json = Vec::new();
                self.download(&stored_as, &mut json).await?;
                serde_json::from_slice(&json)
            }
            Err(_) => T::deserialize(&stored),
        };
        let unreadable = || format!("the stored result of `{name}` cannot be read");
        Ok(Some(result.with_context(unreadable)?))
    }

    /// The stage's stored result, or else what `work` gives, stored before it is returned.
    pub fn stage<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> impl Future<Output = Result<T, Halt>> {
        // Unboxed, the stages' futures add up to more than a thread's stack.
        Box::pin(self.run_stage(name, Box::pin(work)))
    }

    async fn run_stage<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> Result<T, Halt> {
        if let Some(stored) = self.stage_result(name).await? {
            return Ok(stored);
        }
        let mut stage = StageRecord {
            name: name.into(),
            attempt: self.attempt,
            started_at: Timestamp::now(),
            finished_at: None,
            result: serde_json::Value::Null,
        };
        let put = |record: &mut RunRecord, stage: &StageRecord| {
            record.stages.retain(|other| other.name != name);
            record.stages.push(stage.clone());
        };
        self.write(|record| put(record, &stage)).await?;
        self.say(EventKind::Stage, &self.stages_under_way());
        let result = work.instrument(tracing::info_span!("stage", name)).await?;
        stage.finished_at = Some(Timestamp::now());
        stage.result = json!(result);
        let json = stage.result.to_string();
        if json.len() > MAX_INLINE_RESULT_BYTES {
            let stored_as = self.upload(name, Content::Bytes(json.as_bytes())).await?;
            stage.result = json!(LargeResult { stored_as });
        }
        self.write_result(|record| put(record, &stage)).await?;
        Ok(result)
    }

    fn stages_under_way(&self) -> String {
        let record = self.record.borrow();
        let stages = record.stages.iter();
        let open =
            stages.filter(|stage| stage.attempt == self.attempt && stage.finished_at.is_none());
        let names: Vec<_> = open.map(|stage| stage.name.as_str()).collect();
        names.join(" and ")
    }

    /// Uploads what has passed the secret scan. Each upload is a new object, so that no stored
    /// result ever points at one that was replaced.
    pub async fn upload(&self, name: &str, content: Content<'_>) -> Result<StoredArtifact, Halt> {
        let name = format!("{}-{name}", self.uploads.fetch_add(1, Ordering::Relaxed));
        let artifacts = &self.store.artifacts;
        let stored = artifacts.put(&self.run, self.attempt, &name, content).await;
        stored.map_err(Halt::unavailable)
    }

    /// Lists an upload among the run's artifacts, from the next stored result on.
    pub async fn list_as(&self, name: &str, stored: &StoredArtifact) {
        let mut new_artifacts = self.new_artifacts.lock().await;
        new_artifacts.insert(name.into(), stored.clone());
    }

    pub async fn keep(&self, name: &str, content: Content<'_>) -> Result<(), Halt> {
        self.list_as(name, &self.upload(name, content).await?).await;
        Ok(())
    }

    pub async fn has_artifact(&self, name: &str) -> bool {
        self.new_artifacts.lock().await.contains_key(name)
            || self.record.borrow().artifacts.contains_key(name)
    }

    pub async fn download(
        &self,
        stored: &StoredArtifact,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<(), Halt> {
        let reader = self.store.artifacts.read(stored).await;
        let copied = tokio::io::copy(&mut reader.map_err(Halt::unavailable)?, to).await;
        copied.map(drop).map_err(Halt::unavailable)
    }

    pub fn say(&self, kind: EventKind, text: &str) {
        self.log.push(kind, self.showable(text));
    }

    pub fn note(&self, text: &str) {
        self.say(EventKind::Note, text);
    }

    /// The text as it may be stored and shown. It is scanned before it is cut, as half a key would pass.
    pub fn showable(&self, text: &str) -> String {
        match self.scanner.scan(text.as_bytes()).first() {
            Some(hit) => format!(
                "[withheld: it holds what looks like a credential ({})]",
                hit.kind
            ),
            None => printable(&cut(text, MAX_TEXT_CHARS)),
        }
    }

    pub fn without_secret_lines(&self, text: &str) -> String {
        withheld::without_secret_lines(&self.scanner, text)
    }

    /// Hands the run back to the queue.
    pub async fn release(&self, reason: &str, is_deferral: bool) -> Result<(), Halt> {
        let reason = self.showable(reason);
        self.note(&reason);
        self.log.flush().await;
        self.write_result(|record| {
            record.deferrals += u32::from(is_deferral);
            record.state = State::Queued {
                reason: Some(reason.clone()),
            };
        })
        .await
    }

    pub async fn finish(&self, mut outcome: Outcome) -> Result<(), Halt> {
        outcome.reason = self.showable(&outcome.reason);
        self.log.flush().await;
        self.write_result(|record| record.finish(outcome.clone(), Timestamp::now()))
            .await
    }
}

/// A cancel counts only until the first write to the target is recorded.
pub fn is_cancelled(record: &RunRecord) -> bool {
    record.cancel_requested && record.intents.is_empty()
}
