//! The provider's side of the gateway, and the only code that touches the key.

use std::{error::Error, io, iter, sync::LazyLock, time::Duration};

use axum::http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE},
};
use bstr::ByteSlice;
use bytes::Bytes;
use reqwest::{Client, ClientBuilder, Response, redirect};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A call that is not streamed may be silent for this long.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
const REDACTED: &str = "[redacted]";

/// One pool for the process, so that a new session finds a warm connection.
static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| client().build());
/// A proxy would look for a model on this machine on its own loopback, and be sent the key.
static LOOPBACK_CLIENT: LazyLock<reqwest::Result<Client>> =
    LazyLock::new(|| client().no_proxy().build());

fn client() -> ClientBuilder {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    Client::builder()
        .redirect(redirect::Policy::none())
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

/// Where model calls go.
#[derive(Debug, Clone)]
pub struct Upstream {
    /// What comes before `/v1/messages`.
    pub base_url: Url,
    pub key: SecretString,
    pub auth: AuthStyle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AuthStyle {
    /// `x-api-key: KEY`
    ApiKeyHeader,
    /// `Authorization: Bearer KEY`
    Bearer,
}

/// An [`Upstream`] that is ready to be called.
pub(crate) struct Provider {
    client: &'static Client,
    upstream: Upstream,
    credential: (HeaderName, HeaderValue),
}

impl Provider {
    pub fn new(upstream: Upstream) -> io::Result<Self> {
        let client = if is_loopback(&upstream.base_url) {
            &LOOPBACK_CLIENT
        } else {
            &CLIENT
        };
        let client = client.as_ref().map_err(|error| {
            io::Error::other(format!("cannot set up HTTPS: {}", with_causes(error)))
        })?;
        let key = upstream.key.expose_secret();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = "the model key is empty or holds more than visible ASCII; copy it again";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let (name, value) = match upstream.auth {
            AuthStyle::ApiKeyHeader => (HeaderName::from_static("x-api-key"), key.to_owned()),
            AuthStyle::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value).map_err(io::Error::other)?;
        value.set_sensitive(true);
        Ok(Self {
            client,
            upstream,
            credential: (name, value),
        })
    }

    /// Posts JSON and returns as soon as the response's head is in.
    #[tracing::instrument(skip(self, headers, body), fields(bytes = body.len()))]
    pub async fn post(
        &self,
        path: &'static str,
        query: Option<&'static str>,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> reqwest::Result<Response> {
        let base = &self.upstream.base_url;
        let mut url = base.clone();
        url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
        url.set_query(query);
        let (name, value) = &self.credential;
        let request = self.client.post(url).headers(headers).header(name, value);
        // The meter and the redaction need to read the answer.
        let request = request.header(ACCEPT_ENCODING, "identity");
        request
            .header(CONTENT_TYPE, "application/json")
            .body(body)
            .send()
            .await
    }

    pub fn leaks_key(&self, bytes: &[u8]) -> bool {
        bytes.contains_str(self.upstream.key.expose_secret())
    }

    /// Everything on its way from the provider to the agent passes through here.
    pub fn redact(&self, bytes: Bytes) -> Bytes {
        if self.leaks_key(&bytes) {
            bytes
                .replace(self.upstream.key.expose_secret(), REDACTED)
                .into()
        } else {
            bytes
        }
    }

    pub fn redact_text(&self, text: &str) -> String {
        text.replace(self.upstream.key.expose_secret(), REDACTED)
    }
}

/// Describes a failed transfer. The URL is left out, as it may hold a password.
pub(crate) fn describe(error: reqwest::Error) -> String {
    format!(
        "the connection to the provider failed: {}",
        with_causes(&error.without_url())
    )
}

fn with_causes(error: &dyn Error) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    causes
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
