//! A Remyx engine as a source of papers.

mod records;

use std::time::Duration;

use outrider_fetch::{Fetcher, under};
use outrider_paper::ArxivId;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

pub use crate::records::{Candidate, Interest};

const DEFAULT_BASE: &str = "https://engine.remyx.ai";
const API_PATH: &str = "api/v1.0";
const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_RESULTS: usize = 50;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "the Remyx engine does not accept the key. Set REMYX_API_KEY to a current key of the account that owns the interest."
    )]
    BadKey,
    #[error(
        "the Remyx engine has no interest `{0}`. Check `interest-id`, and that the key's account owns it."
    )]
    UnknownInterest(String),
    /// The only kind that may pass by itself.
    #[error("cannot reach the Remyx engine: {0}. Try again later, or check REMYX_API_BASE.")]
    Outage(String),
    #[error(
        "cannot use the Remyx engine's answer: {0}. Check REMYX_API_BASE, and try `lookback: week`."
    )]
    Unexpected(String),
}

#[derive(Clone)]
pub struct Engine {
    api: Url,
    key: SecretString,
    fetcher: Fetcher,
    poll_every: Duration,
    poll_for: Duration,
}

impl Engine {
    /// `base` is `REMYX_API_BASE`, with or without the API's path.
    pub fn new(base: Option<&Url>, key: SecretString) -> Self {
        let base = base
            .cloned()
            .unwrap_or_else(|| DEFAULT_BASE.parse().expect("a valid constant"));
        let has_path = base.path().trim_end_matches('/').ends_with(API_PATH);
        let api = if has_path {
            base
        } else {
            under(&base, API_PATH)
        };
        Self {
            fetcher: Fetcher::new(vec![api.clone()]),
            api,
            key,
            poll_every: Duration::from_secs(10),
            poll_for: Duration::from_secs(150),
        }
    }

    /// How often, and for how long, an empty pool is asked for again after a refresh.
    pub fn with_polling(self, poll_every: Duration, poll_for: Duration) -> Self {
        Self {
            poll_every,
            poll_for,
            ..self
        }
    }

    pub async fn interest(&self, id: &str) -> Result<Interest, Error> {
        let is_plain = !id.is_empty()
            && id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain {
            return Err(unknown(id));
        }
        let reply = self
            .call(self.url(&format!("research-interests/{id}")), None)
            .await?;
        Ok(records::interest(&reply.ok_or_else(|| unknown(id))?))
    }

    /// The interest's pool, of at most 50. `period` is `today`, `week`, `month` or `all`.
    ///
    /// An empty pool is refreshed and polled. It is returned empty only if the engine took the
    /// refresh and answered the last poll, so that an outage never reads as "no papers".
    pub async fn recommended(
        &self,
        interest_id: &str,
        period: &str,
        limit: usize,
    ) -> Result<Vec<Candidate>, Error> {
        let limit = limit.clamp(1, MAX_RESULTS);
        let pool = self.pool(interest_id, period, limit).await?;
        if !pool.is_empty() {
            return Ok(pool);
        }
        let request = json!({ "interest_id": interest_id });
        let refresh = match self
            .call(self.url("papers/recommended/refresh"), Some(request))
            .await
        {
            Ok(Some(_)) => Ok(()),
            Ok(None) => return Err(unknown(interest_id)),
            Err(Error::BadKey) => return Err(Error::BadKey),
            // It may have been started all the same, or be under way already.
            Err(error) => Err(error),
        };
        let deadline = Instant::now() + self.poll_for;
        loop {
            tokio::time::sleep(self.poll_every).await;
            let is_last = Instant::now() >= deadline;
            match self.pool(interest_id, period, limit).await {
                Ok(pool) if !pool.is_empty() => return Ok(pool),
                Ok(pool) if is_last => return refresh.map(|()| pool),
                Ok(_) => {}
                Err(Error::Outage(_)) if !is_last => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The catalog's best matches, at most 50.
    pub async fn search(&self, query: &str, limit: usize) -> Result<Vec<Candidate>, Error> {
        let limit = limit.clamp(1, MAX_RESULTS);
        let request = json!({ "query": query, "max_results": limit, "use_llm": true });
        let reply = self.call(self.url("search/assets"), Some(request)).await?;
        let reply = reply.ok_or_else(|| Error::Unexpected("it has no search".into()))?;
        listed(&reply["assets"], limit)
    }

    /// The catalog's entry for a paper, if it has one.
    pub async fn asset(&self, id: &ArxivId) -> Result<Option<Candidate>, Error> {
        let reply = self
            .call(self.url(&format!("search/assets/{id}")), None)
            .await?;
        Ok(reply.and_then(|mut asset| {
            asset["resource_id"] = id.as_str().into();
            records::candidate(&asset)
        }))
    }

    async fn pool(
        &self,
        interest_id: &str,
        period: &str,
        limit: usize,
    ) -> Result<Vec<Candidate>, Error> {
        let mut url = self.url("papers/recommended");
        url.query_pairs_mut()
            .append_pair("interest_id", interest_id)
            .append_pair("period", period)
            .append_pair("limit", &limit.to_string());
        let reply = self.call(url, None).await?;
        listed(&reply.ok_or_else(|| unknown(interest_id))?["papers"], limit)
    }

    fn url(&self, path: &str) -> Url {
        under(&self.api, path)
    }

    /// A JSON object, or nothing for a 404. A call with a `body` is a POST.
    async fn call(&self, url: Url, body: Option<Value>) -> Result<Option<Value>, Error> {
        use outrider_fetch::Error::{NotFound, Rejected, Throttled, Unavailable};
        let headers = outrider_fetch::bearer(self.key.expose_secret()).ok_or(Error::BadKey)?;
        let reply = match body {
            Some(body) => {
                self.fetcher
                    .post_json(&url, headers, body.to_string(), MAX_REPLY_BYTES)
                    .await
            }
            None => self.fetcher.get_with(&url, headers, MAX_REPLY_BYTES).await,
        };
        match reply {
            Ok(bytes) => match serde_json::from_slice(&bytes) {
                Ok(object @ Value::Object(_)) => Ok(Some(object)),
                _ => Err(Error::Outage("its reply is not a JSON object".into())),
            },
            Err(NotFound) => Ok(None),
            Err(Rejected { status: 401 | 403 }) => Err(Error::BadKey),
            Err(error @ (Throttled { .. } | Unavailable(_))) => {
                Err(Error::Outage(error.to_string()))
            }
            Err(error) => Err(Error::Unexpected(error.to_string())),
        }
    }
}

fn unknown(interest_id: &str) -> Error {
    Error::UnknownInterest(interest_id.escape_debug().take(80).collect())
}

fn listed(list: &Value, limit: usize) -> Result<Vec<Candidate>, Error> {
    let records = match list {
        Value::Array(records) => records,
        Value::Null => return Ok(Vec::new()),
        _ => return Err(Error::Unexpected("its papers are not a list".into())),
    };
    let papers = records::candidates(records, limit);
    if papers.is_empty() && !records.is_empty() {
        return Err(Error::Unexpected(
            "none of its records has an arXiv id".into(),
        ));
    }
    Ok(papers)
}

#[cfg(test)]
mod tests;
