//! The paper store: a log of batches, in which a paper's last entry is the one that holds.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, stream};
use futures::TryFutureExt;
use outrider_paper::Paper;
use serde_json::value::to_raw_value;
use tokio::sync::OnceCell;

use super::bucket::{decode, encode};

const STREAM: &str = "outrider_papers";
const SUBJECT: &str = "outrider.papers";
const IDENTITY: &str = "outrider.identity";
const BATCH_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct PaperLog {
    js: jetstream::Context,
    stream: Arc<OnceCell<stream::Stream>>,
}

pub struct LogEnd {
    /// Tells this log from any other that an index may have been built from.
    pub identity: String,
    /// The number of the last batch. They count from 1.
    pub position: u64,
}

impl PaperLog {
    pub(super) fn new(js: &jetstream::Context) -> Self {
        Self {
            js: js.clone(),
            stream: Arc::default(),
        }
    }

    async fn stream(&self) -> Result<&stream::Stream> {
        let create = || {
            self.js.get_or_create_stream(stream::Config {
                name: STREAM.into(),
                subjects: vec![SUBJECT.into()],
                allow_direct: true,
                deny_delete: true,
                deny_purge: true,
                metadata: [(IDENTITY.into(), uuid::Uuid::new_v4().to_string())].into(),
                ..Default::default()
            })
        };
        // Of two schedulers that create it at once, one is refused, since their identities differ.
        let open = || create().or_else(|_| self.js.get_stream(STREAM).map_err(anyhow::Error::from));
        let opened = self.stream.get_or_try_init(open).await;
        opened.context("the paper store in NATS is unreachable")
    }

    pub async fn end(&self) -> Result<LogEnd> {
        let info = self.stream().await?.get_info().await;
        let mut info = info.context("the paper store in NATS is unreachable")?;
        Ok(LogEnd {
            identity: info.config.metadata.remove(IDENTITY).unwrap_or_default(),
            position: info.state.last_sequence,
        })
    }

    pub async fn read(&self, position: u64) -> Result<Vec<Paper>> {
        let batch = self.stream().await?.direct_get(position).await;
        decode(&batch.context("cannot read papers from NATS")?.payload)
    }

    /// Adds papers after `position` and returns the new end, or `None` if another writer got in first.
    pub async fn append(&self, papers: &[Paper], mut position: u64) -> Result<Option<u64>> {
        let mut papers = papers.iter().peekable();
        while papers.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(paper) = papers.next_if(|_| bytes < BATCH_BYTES) {
                let json = to_raw_value(paper)?;
                bytes += json.get().len();
                batch.push(json);
            }
            let message = PublishMessage::build()
                .payload(encode(&batch)?.into())
                .expected_last_sequence(position);
            position = match self.js.send_publish(SUBJECT, message).await?.await {
                Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => {
                    return Ok(None);
                }
                stored => stored.context("cannot write papers to NATS")?.sequence,
            };
        }
        Ok(Some(position))
    }
}
