use async_nats::jetstream::consumer::DeliverPolicy;
use async_nats::jetstream::consumer::push::OrderedConfig;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use async_nats::jetstream::{self, stream};
use futures::{Stream, StreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::RunId;

const STREAM: &str = "outrider_events";
const MAX_EVENTS_PER_RUN: i64 = 10_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    Stage,
    Action,
    Note,
}

/// Each run's log, for people to follow. No decision rests on it.
#[derive(Clone)]
pub struct Events {
    js: jetstream::Context,
    stream: stream::Stream,
}

fn subject(run: &RunId) -> String {
    format!("outrider.events.{run}")
}

impl Events {
    pub(super) async fn create(js: &jetstream::Context) -> anyhow::Result<()> {
        js.get_or_create_stream(stream::Config {
            name: STREAM.into(),
            subjects: vec!["outrider.events.>".into()],
            max_messages_per_subject: MAX_EVENTS_PER_RUN,
            ..Default::default()
        })
        .await?;
        Ok(())
    }

    pub(super) async fn open(js: &jetstream::Context) -> anyhow::Result<Self> {
        Ok(Self {
            js: js.clone(),
            stream: js.get_stream(STREAM).await?,
        })
    }

    pub async fn append(&self, run: &RunId, event: &Event) -> anyhow::Result<()> {
        self.js
            .publish(subject(run), serde_json::to_vec(event)?.into())
            .await?
            .await?;
        Ok(())
    }

    /// The sequence number of the run's newest event, or 0.
    pub async fn last_sequence(&self, run: &RunId) -> anyhow::Result<u64> {
        match self
            .stream
            .get_last_raw_message_by_subject(&subject(run))
            .await
        {
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(0),
            found => Ok(found?.sequence),
        }
    }

    /// The run's events after a sequence number, each with its own, without end.
    pub async fn follow(
        &self,
        run: &RunId,
        after: u64,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<(u64, Event)>> + use<>> {
        let config = OrderedConfig {
            deliver_subject: self.js.client().new_inbox(),
            filter_subject: subject(run),
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: after.saturating_add(1),
            },
            ..Default::default()
        };
        let messages = self
            .stream
            .create_consumer(config)
            .await?
            .messages()
            .await?;
        Ok(messages.map(|message| {
            let message = message?;
            let sequence = message
                .info()
                .map_err(anyhow::Error::from_boxed)?
                .stream_sequence;
            Ok((sequence, serde_json::from_slice(&message.payload)?))
        }))
    }
}
