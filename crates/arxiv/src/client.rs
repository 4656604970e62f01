use std::error::Error;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use outrider_paper::ArxivId;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode, redirect};
use url::Url;

use crate::{Failure, Found, Listing, Page, Settings, oai, query};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TIMEOUT: Duration = Duration::from_mins(2);
/// Five times a full page.
const MAX_REPLY_BYTES: usize = 32 << 20;

pub struct Client {
    http: reqwest::Client,
    settings: Settings,
}

impl Client {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let http = reqwest::Client::builder()
            .user_agent(concat!("outrider/", env!("CARGO_PKG_VERSION")))
            // arXiv allows one request a turn, and one connection for all of a fleet's machines.
            .redirect(redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .build()?;
        Ok(Self {
            http,
            settings: settings.clone(),
        })
    }

    /// The listing's first page, or the one that `token` names.
    pub async fn list(&self, listing: &Listing, token: Option<&str>) -> Result<Page, Failure> {
        let url = self.settings.oai_url.clone();
        let (status, xml) = self.get(url, listing.query(token)).await?;
        explained(status, oai::read(&xml))
    }

    /// An id that arXiv does not know is left out.
    pub async fn look_up(&self, ids: &[ArxivId]) -> Result<Found, Failure> {
        let url = self
            .settings
            .url
            .join("api/query")
            .map_err(Failure::refused)?;
        let list: Vec<_> = ids.iter().map(ArxivId::as_str).collect();
        let query = vec![
            ("id_list", list.join(",")),
            ("max_results", ids.len().to_string()),
        ];
        let (status, xml) = self.get(url, query).await?;
        explained(status, query::read(&xml, ids))
    }

    async fn get(
        &self,
        mut url: Url,
        query: Vec<(&str, String)>,
    ) -> Result<(StatusCode, String), Failure> {
        url.query_pairs_mut().extend_pairs(query);
        let mut response = self.http.get(url).send().await.map_err(unreachable)?;
        match response.status().as_u16() {
            403 => return Err(Failure::Forbidden),
            status @ (429 | 503) => {
                return Err(Failure::Throttled {
                    status,
                    retry_after: retry_after(&response),
                });
            }
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(Failure::refused("its reply is over 32 MiB"));
            }
        }
        Ok((response.status(), String::from_utf8_lossy(&body).into()))
    }
}

/// An error may come with any status, so the body is heard first.
fn explained<T>(status: StatusCode, read: Result<T, Failure>) -> Result<T, Failure> {
    match read {
        _ if status == StatusCode::OK => read,
        Err(named @ (Failure::TokenExpired | Failure::BadId(_) | Failure::Refused(_))) => {
            Err(named)
        }
        _ if status.is_server_error() => Err(Failure::broken(format!("HTTP {status}"))),
        _ => Err(Failure::refused(format!("HTTP {status}"))),
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let said = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    said.parse().map(Duration::from_secs).ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(said).ok()?;
        until.duration_since(Timestamp::now()).try_into().ok()
    })
}

fn unreachable(error: reqwest::Error) -> Failure {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let host = error.url().and_then(Url::host_str).unwrap_or("the server");
    Failure::broken(format!("{host}: {}", causes.last().unwrap_or(&error)))
}
