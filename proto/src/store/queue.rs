use std::time::Duration;

use anyhow::{Context, anyhow};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{
    self, DiscardPolicy, LastRawMessageErrorKind, RetentionPolicy,
};
use async_nats::jetstream::{self, AckKind};
use futures::StreamExt;

use crate::RunId;

const STREAM: &str = "outrider_jobs";
const CONSUMER: &str = "workers";
const INSTALLATION: &str = "outrider.installation";
const SUBJECT_PREFIX: &str = "outrider.jobs.default.";

/// Holds at most one message for each run, so a second delivery always means a lapsed lease.
#[derive(Clone)]
pub struct Queue {
    js: jetstream::Context,
    stream: stream::Stream,
    consumer: PullConsumer,
}

/// A message that wakes a worker. It names the run and says nothing else.
pub struct Job {
    pub run: RunId,
    message: jetstream::Message,
}

impl Queue {
    pub(super) async fn create(js: &jetstream::Context, lease: Duration) -> anyhow::Result<()> {
        let created = js
            .get_or_create_stream(stream::Config {
                name: STREAM.into(),
                subjects: vec!["outrider.jobs.>".into()],
                retention: RetentionPolicy::WorkQueue,
                max_messages_per_subject: 1,
                discard: DiscardPolicy::New,
                discard_new_per_subject: true,
                metadata: [(INSTALLATION.into(), RunId::random().to_string())].into(),
                ..Default::default()
            })
            .await;
        // Another scheduler may have been first, with an id of its own.
        let stream = match created {
            Ok(stream) => stream,
            Err(error) => js.get_stream(STREAM).await.map_err(|_| error)?,
        };
        stream
            .create_consumer(pull::Config {
                durable_name: Some(CONSUMER.into()),
                filter_subject: format!("{SUBJECT_PREFIX}*"),
                ack_wait: lease,
                max_ack_pending: -1,
                ..Default::default()
            })
            .await?;
        Ok(())
    }

    pub(super) async fn open(js: &jetstream::Context) -> anyhow::Result<Self> {
        let stream = js.get_stream(STREAM).await?;
        let consumer = stream
            .get_consumer(CONSUMER)
            .await
            .map_err(|error| anyhow!(error))?;
        Ok(Self {
            js: js.clone(),
            stream,
            consumer,
        })
    }

    /// Tells this installation's containers from another's on the same Docker.
    pub fn installation(&self) -> &str {
        let metadata = &self.stream.cached_info().config.metadata;
        metadata.get(INSTALLATION).map_or(STREAM, String::as_str)
    }

    /// How long a worker may be silent before its run goes to another.
    pub fn lease(&self) -> Duration {
        self.consumer.cached_info().config.ack_wait
    }

    /// Queues the run, unless it is queued already.
    pub async fn push(&self, run: &RunId) -> anyhow::Result<()> {
        let subject = format!("{SUBJECT_PREFIX}{run}");
        let Err(refused) = self
            .js
            .publish(subject.clone(), Default::default())
            .await?
            .await
        else {
            return Ok(());
        };
        match self.stream.get_last_raw_message_by_subject(&subject).await {
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => {
                Err(refused).context("cannot queue the run")
            }
            found => Ok(found.map(drop)?),
        }
    }

    /// Delivers a run that was put off without waiting for its delay.
    pub async fn hurry(&self, run: &RunId) -> anyhow::Result<()> {
        self.stream
            .purge()
            .filter(format!("{SUBJECT_PREFIX}{run}"))
            .await?;
        self.push(run).await
    }

    /// Waits a little for one job. Never more than one, as each holds a lease from then on.
    pub async fn pull(&self) -> anyhow::Result<Option<Job>> {
        let batch = self
            .consumer
            .batch()
            .max_messages(1)
            .expires(Duration::from_secs(5));
        let Some(message) = batch.messages().await?.next().await else {
            return Ok(None);
        };
        let message = message.map_err(|error| anyhow!(error))?;
        match message.subject.trim_start_matches(SUBJECT_PREFIX).parse() {
            Ok(run) => Ok(Some(Job { run, message })),
            Err(_) => message
                .ack_with(AckKind::Term)
                .await
                .map(|()| None)
                .map_err(|error| anyhow!(error)),
        }
    }
}

impl Job {
    pub async fn renew_lease(&self) {
        self.answer(AckKind::Progress).await;
    }

    pub async fn done(&self) {
        self.answer(AckKind::Ack).await;
    }

    pub async fn put_back(&self, delay: Duration) {
        self.answer(AckKind::Nak(Some(delay))).await;
    }

    /// A lost answer only means one more delivery, which the record makes harmless.
    async fn answer(&self, kind: AckKind) {
        if let Err(error) = self.message.double_ack_with(kind).await {
            tracing::warn!(run = %self.run, %error, "NATS did not confirm an acknowledgement");
        }
    }
}
