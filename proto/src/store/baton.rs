//! A lock for the whole fleet: one message that is never acknowledged, only handed back.
//!
//! NATS serves waiters in order and keeps all the times, so no machine's clock matters.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, AckKind, stream};
use futures::TryStreamExt;
use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinHandle;

const STREAM: &str = "outrider_batons";
/// A waiter then joins the line again, which also shows whether NATS is still there.
const LONGEST_PULL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Baton {
    js: jetstream::Context,
    name: &'static str,
    /// How long a holder may be silent before the baton goes to another.
    lease: Duration,
    /// How long it lies between two holders.
    rest: Duration,
    consumer: Arc<OnceCell<PullConsumer>>,
}

/// Dropping it hands the baton on.
pub struct Held {
    release: oneshot::Sender<Duration>,
    keeper: JoinHandle<()>,
}

impl Baton {
    pub fn new(
        js: &jetstream::Context,
        name: &'static str,
        lease: Duration,
        rest: Duration,
    ) -> Self {
        Self {
            js: js.clone(),
            name,
            // Even after a holder's crash, a whole rest passes.
            lease: lease.max(rest * 2),
            rest,
            consumer: Arc::default(),
        }
    }

    async fn create(&self) -> Result<PullConsumer> {
        let config = stream::Config {
            name: STREAM.into(),
            subjects: vec!["outrider.batons.*".into()],
            ..Default::default()
        };
        let stream = self.js.get_or_create_stream(config).await?;
        let subject = format!("outrider.batons.{}", self.name);
        let only = PublishMessage::build().expected_last_subject_sequence(0);
        match self.js.send_publish(subject.clone(), only).await?.await {
            Err(error) if error.kind() != PublishErrorKind::WrongLastSequence => Err(error)?,
            _ => {}
        }
        let config = pull::Config {
            durable_name: Some(self.name.into()),
            filter_subject: subject,
            ack_wait: self.lease,
            max_waiting: 10_000,
            ..Default::default()
        };
        Ok(stream.create_consumer(config).await?)
    }

    pub async fn take(&self) -> Result<Held> {
        loop {
            // In a task of its own, a baton that arrives for a caller who has gone is still handed on.
            let pulled = tokio::spawn(self.clone().pull()).await?;
            if let Some(held) = pulled.context("NATS is unreachable")? {
                return Ok(held);
            }
        }
    }

    async fn pull(self) -> Result<Option<Held>> {
        let consumer = self.consumer.get_or_try_init(|| self.create()).await?;
        let batch = consumer.batch().max_messages(1).expires(LONGEST_PULL);
        let pulled = batch.messages().await?.try_next().await;
        let Some(message) = pulled.map_err(|error| anyhow!(error))? else {
            consumer.get_info().await?;
            return Ok(None);
        };
        let (release, released) = oneshot::channel();
        let keeper = tokio::spawn(self.keep(message, released));
        Ok(Some(Held { release, keeper }))
    }

    /// A lost answer only means that the lease runs out.
    async fn keep(self, message: jetstream::Message, mut released: oneshot::Receiver<Duration>) {
        let rest = loop {
            match tokio::time::timeout(self.lease / 4, &mut released).await {
                Ok(rest) => break rest.unwrap_or_default().max(self.rest),
                Err(_) => message.ack_with(AckKind::Progress).await.ok(),
            };
        };
        message.double_ack_with(AckKind::Nak(Some(rest))).await.ok();
    }
}

impl Held {
    /// Nobody gets the baton before `rest`, or its usual rest if that is longer.
    pub async fn release(self, rest: Duration) {
        self.release.send(rest).ok();
        self.keeper.await.ok();
    }
}
