//! Questions about papers. Any scheduler answers them, since only schedulers have an index.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::{Client, StatusCode, Subject};
use futures::{Stream, StreamExt};
use outrider_paper::{ArxivId, Paper, Ranked, Taste, Window};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bucket::{decode, encode};

const SUBJECT: &str = "outrider.catalog";
/// An answer comes in parts, each of which begins with one of these.
const MORE: u8 = b'+';
const LAST: u8 = b'.';
const PART_BYTES: usize = 256 << 10;
/// A scheduler that is still at work sends an empty part this often.
const HEARTBEAT: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Ready(Window),
    /// Ask again shortly.
    Harvesting {
        progress: String,
    },
    Stale {
        reason: String,
        retry_after: Duration,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Cover {
        days: u32,
    },
    Rank {
        profile: String,
        taste: Taste,
        window: Window,
        top: usize,
    },
    Search {
        text: String,
        limit: usize,
    },
    Get(Vec<ArxivId>),
    Resolve(Vec<ArxivId>),
}

#[derive(Clone)]
pub struct Catalog(pub(super) Client);

/// A question that awaits its answer.
pub struct Asked {
    client: Client,
    inbox: Subject,
    question: Result<Question>,
}

impl Catalog {
    /// Whether the store holds the last `days` days up to the newest listing. If not, what is missing is harvested.
    pub async fn cover(&self, days: u32) -> Result<Coverage> {
        self.ask(Question::Cover { days }).await
    }

    /// The best `top` papers, of at most 200. `profile` is a repository's, as JSON.
    pub async fn rank(
        &self,
        profile: &str,
        taste: &Taste,
        window: Window,
        top: usize,
    ) -> Result<Vec<Ranked>> {
        let (profile, taste) = (profile.into(), taste.clone());
        self.ask(Question::Rank {
            profile,
            taste,
            window,
            top,
        })
        .await
    }

    pub async fn search(&self, text: &str, limit: usize) -> Result<Vec<Paper>> {
        let text = text.into();
        self.ask(Question::Search { text, limit }).await
    }

    /// Those of the papers that are stored.
    pub async fn get(&self, ids: &[ArxivId]) -> Result<Vec<Paper>> {
        self.ask(Question::Get(ids.into())).await
    }

    /// As `get`, once arXiv has been asked for the rest. An id that it does not know is left out.
    pub async fn resolve(&self, ids: &[ArxivId]) -> Result<Vec<Paper>> {
        self.ask(Question::Resolve(ids.into())).await
    }

    async fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let question = encode(&question)?;
        ensure!(
            question.len() <= self.0.server_info().max_payload,
            "A question of {} bytes is too large for NATS. Raise its `max_payload`.",
            question.len()
        );
        let answer = self.exchange(question).await;
        let answer = answer.context("The paper catalog is unreachable")?;
        decode::<Result<T, String>>(&answer)?
            .map_err(|said| anyhow!("The paper catalog is unavailable: {said}"))
    }

    async fn exchange(&self, question: Vec<u8>) -> Result<Vec<u8>> {
        let inbox = self.0.new_inbox();
        let mut parts = self.0.subscribe(inbox.clone()).await?;
        self.0
            .publish_with_reply(SUBJECT, inbox, question.into())
            .await?;
        let mut answer = Vec::new();
        loop {
            let Ok(Some(part)) = tokio::time::timeout(LONGEST_SILENCE, parts.next()).await else {
                bail!("NATS or the scheduler stopped answering");
            };
            ensure!(
                part.status != Some(StatusCode::NO_RESPONDERS),
                "no scheduler is running"
            );
            let (mark, bytes) = part.payload.split_first().context("an empty answer")?;
            answer.extend_from_slice(bytes);
            if *mark == LAST {
                return Ok(answer);
            }
        }
    }

    /// For a scheduler: its share of the questions.
    pub async fn questions(&self) -> Result<impl Stream<Item = Asked> + Send + Unpin + use<>> {
        let client = self.0.clone();
        let messages = client.queue_subscribe(SUBJECT, "schedulers".into()).await?;
        Ok(messages.filter_map(move |message| {
            std::future::ready(message.reply.map(|inbox| Asked {
                client: client.clone(),
                inbox,
                question: decode(&message.payload),
            }))
        }))
    }
}

impl Asked {
    /// Sends what `work` makes of the question, however long it takes and however large it is.
    pub async fn answer<F>(self, work: impl FnOnce(Question) -> F) -> Result<()>
    where
        F: Future<Output = Result<Value>>,
    {
        let Self {
            client,
            inbox,
            question,
        } = self;
        let send =
            |mark, bytes: &[u8]| client.publish(inbox.clone(), [&[mark], bytes].concat().into());
        let mut working = std::pin::pin!(async { work(question?).await });
        let answer = loop {
            match tokio::time::timeout(HEARTBEAT, &mut working).await {
                Ok(answer) => break encode(&answer.map_err(|error| format!("{error:#}")))?,
                Err(_) => send(MORE, &[]).await?,
            }
        };
        for part in answer.chunks(PART_BYTES) {
            send(MORE, part).await?;
        }
        Ok(send(LAST, &[]).await?)
    }
}
