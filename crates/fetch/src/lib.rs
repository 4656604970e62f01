//! Fetches an untrusted link, if it is public and small enough.

mod address;
mod client;
mod reply;
mod urls;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use futures::future::BoxFuture;
pub use reqwest::header::{self, HeaderMap, HeaderValue};
use url::Url;

pub use crate::address::{is_arxiv, is_public};
use crate::reply::Reply;
pub use crate::urls::{under, unescape_urls, urls_in};

const MAX_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(60);

/// Why there is no body. No message holds the URL or anything that the server wrote.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// By our own rule, for the link or for where it redirects.
    #[error("the link is not followed, because {0}")]
    Refused(&'static str),
    /// HTTP 404 or 410.
    #[error("there is no such page")]
    NotFound,
    #[error("the reply is larger than {max_bytes} bytes")]
    TooLarge { max_bytes: usize },
    /// HTTP 429, 503, or a 403 that speaks of a rate limit.
    #[error("the server is busy or limits the rate (HTTP {status})")]
    Throttled { status: u16, wait: Duration },
    /// No connection, no whole reply in time, or a server error. It may pass.
    #[error("the server is unavailable ({0})")]
    Unavailable(String),
    /// Any other status, such as 401 or 403.
    #[error("the server rejected the request (HTTP {status})")]
    Rejected { status: u16 },
}

/// Hands out turns to make one request.
pub trait Pace: Send + Sync {
    /// Waits for a turn. An error says why there is none, and the request is not sent.
    fn take_turn(&self) -> BoxFuture<'_, Result<Box<dyn Turn>, String>>;
}

/// One request's turn. It is dropped without being given back if the fetch is cancelled.
pub trait Turn: Send {
    /// `back_off` is how long everyone should stay away, after a 429, 503 or 403.
    fn give_back(self: Box<Self>, back_off: Option<Duration>) -> BoxFuture<'static, ()>;
}

/// Cheap to make and to clone: the connections belong to the process.
#[derive(Clone)]
pub struct Fetcher {
    trusted_bases: Arc<[Url]>,
    paced: Option<Arc<(Url, Arc<dyn Pace>)>>,
    timeout: Duration,
}

impl Fetcher {
    /// URLs under `trusted_bases` may be private or plain HTTP. All others must be public HTTPS.
    pub fn new(trusted_bases: Vec<Url>) -> Self {
        Self {
            trusted_bases: trusted_bases.into(),
            paced: None,
            timeout: TIMEOUT,
        }
    }

    /// Trusts `base`, and takes a turn for each request under it or to an arxiv.org host.
    pub fn paced(self, base: Url, pace: Arc<dyn Pace>) -> Self {
        let bases = self.trusted_bases.iter().chain([&base]);
        Self {
            trusted_bases: bases.cloned().collect(),
            paced: Some(Arc::new((base, pace))),
            ..self
        }
    }

    /// The time for one fetch with all its redirects. Waiting for a turn is not counted.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether `url` passes the part of the rule that needs no lookup.
    pub fn allows(&self, url: &Url) -> bool {
        address::route(url, &self.trusted_bases).is_ok()
    }

    pub async fn get(&self, url: &Url, max_bytes: usize) -> Result<Vec<u8>, Error> {
        self.get_with(url, HeaderMap::new(), max_bytes).await
    }

    /// `headers` are dropped for good at the first redirect to another origin.
    pub async fn get_with(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        max_bytes: usize,
    ) -> Result<Vec<u8>, Error> {
        let (mut url, mut time_left) = (url.clone(), self.timeout);
        for _ in 0..=MAX_REDIRECTS {
            let location = match self
                .send(&url, &headers, None, max_bytes, &mut time_left)
                .await?
            {
                Reply::Body(body) => return Ok(body),
                Reply::Redirect(location) => location,
            };
            let next = url.join(&location);
            let next = next.map_err(|_| Error::Refused("it redirects to a malformed address"))?;
            if next.origin() != url.origin() {
                headers.clear();
            }
            url = next;
        }
        Err(Error::Refused("it redirects too often"))
    }

    /// Sends `json` once, and follows no redirect.
    pub async fn post_json(
        &self,
        url: &Url,
        headers: HeaderMap,
        json: String,
        max_bytes: usize,
    ) -> Result<Vec<u8>, Error> {
        let mut time_left = self.timeout;
        match self
            .send(url, &headers, Some(json), max_bytes, &mut time_left)
            .await?
        {
            Reply::Body(body) => Ok(body),
            Reply::Redirect(_) => Err(Error::Refused("it redirects a POST")),
        }
    }

    async fn send(
        &self,
        url: &Url,
        headers: &HeaderMap,
        json: Option<String>,
        max_bytes: usize,
        time_left: &mut Duration,
    ) -> Result<Reply, Error> {
        let route = address::route(url, &self.trusted_bases).map_err(Error::Refused)?;
        let client = client::client(route)?;
        let request = match json {
            Some(json) => client
                .post(url.clone())
                .header(header::CONTENT_TYPE, "application/json")
                .body(json),
            None => client.get(url.clone()),
        };
        let request = request
            .header(header::ACCEPT_ENCODING, "gzip")
            .headers(headers.clone());

        let turn = match self.pace_of(url) {
            Some(pace) => Some(pace.take_turn().await.map_err(Error::Unavailable)?),
            None => None,
        };
        let started = Instant::now();
        let exchange = async {
            let response = request.send().await;
            reply::read(
                response.map_err(|error| client::explain(&error))?,
                max_bytes,
            )
            .await
        };
        let outcome = tokio::time::timeout(*time_left, exchange)
            .await
            .unwrap_or_else(|_| {
                Err(Error::Unavailable(format!(
                    "no whole reply in {:?}",
                    self.timeout
                )))
            });
        *time_left = time_left.saturating_sub(started.elapsed());
        if let Some(turn) = turn {
            turn.give_back(reply::back_off(url, &outcome)).await;
        }
        outcome
    }

    fn pace_of(&self, url: &Url) -> Option<&dyn Pace> {
        let (base, pace) = self.paced.as_deref()?;
        (address::is_under(url, base) || is_arxiv(url)).then_some(&**pace)
    }
}

/// `Authorization: Bearer TOKEN`, unless the token is empty or cannot be a header.
pub fn bearer(token: &str) -> Option<HeaderMap> {
    let token = Some(token.trim()).filter(|token| !token.is_empty())?;
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(HeaderMap::from_iter([(header::AUTHORIZATION, value)]))
}

#[cfg(test)]
mod tests;
