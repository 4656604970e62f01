//! HTTP to one GitHub server: headers, redirects, size limits and the retrying of reads.

use std::sync::LazyLock;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION, USER_AGENT};
use http::{HeaderName, HeaderValue, Method, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use octocrab::{FromResponse, Octocrab, Page};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::Error;
use crate::error::root_cause;
use crate::refusal::{classify, quote};

const API_VERSION: &str = "2022-11-28";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// GitHub gives up on a request after 10 s; the rest is for slow links.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;
/// Room for a full page of Issues whose bodies all have the greatest length.
const MAX_ANSWER_BYTES: usize = 64 << 20;
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_times(3)
    .with_jitter();

static HTTP_CLIENT: LazyLock<reqwest::Result<reqwest::Client>> = LazyLock::new(|| {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
        // reqwest would turn a redirected POST into a GET, and follow it to any host.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .build()
});

/// One request, apart from its credentials.
pub(crate) struct Call {
    method: Method,
    url: Url,
    body: Option<Value>,
    repeatable: bool,
}

impl Call {
    pub(crate) fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            body: None,
            repeatable: true,
        }
    }

    /// A POST that is never sent again after an unclear result.
    pub(crate) fn post(url: Url, body: Value) -> Self {
        Self {
            method: Method::POST,
            url,
            body: Some(body),
            repeatable: false,
        }
    }

    /// Declares that landing twice does no harm, so the call is retried like a read.
    pub(crate) fn repeatable(mut self) -> Self {
        self.repeatable = true;
        self
    }
}

/// A successful answer.
pub(crate) struct Answer {
    response: Response<Bytes>,
    token: SecretString,
    pub(crate) redirected: bool,
}

impl Answer {
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(self.response.body()).map_err(|error| self.unusable(&error))
    }

    /// One page of a list, and the address of the next.
    pub(crate) async fn page<T: DeserializeOwned>(&self) -> Result<(Vec<T>, Option<Url>), Error> {
        let response = self.response.clone();
        let response = response.map(|body| Full::new(body).map_err(|never| match never {}));
        let page = Page::from_response(response).await;
        let page = page.map_err(|error| self.unusable(&error))?;
        let next = page.next.map(|next| next.to_string().parse::<Url>());
        let next = next.transpose().map_err(|error| self.unusable(&error))?;
        Ok((page.items, next))
    }

    fn unusable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let cause = self.quote(&root_cause(error));
        Error::BadAnswer(format!("it is not what the API sends ({cause})"))
    }

    /// Makes text from this answer fit to show.
    pub(crate) fn quote(&self, text: &str) -> String {
        quote(text, self.token.expose_secret())
    }
}

#[derive(Clone)]
pub(crate) struct Api {
    octocrab: Octocrab,
    base: Url,
}

impl Api {
    /// `base` is an http(s) URL. octocrab gets neither it nor a token: each request has a full
    /// URL and its own credentials, so that [`Self::exchange`] alone decides where a token goes.
    pub(crate) fn new(base: &Url) -> Result<Self, Error> {
        let client = HTTP_CLIENT.as_ref();
        let client = client.map_err(|error| Error::Setup(root_cause(error)))?;
        let user_agent = concat!("outrider/", env!("CARGO_PKG_VERSION"));
        let version_header = HeaderName::from_static("x-github-api-version");
        let octocrab = Octocrab::builder()
            .add_header(USER_AGENT, user_agent.into())
            .add_header(ACCEPT, "application/vnd.github+json".into())
            .add_header(version_header, API_VERSION.into())
            .build_with_reqwest(client.clone())
            .map_err(|error| Error::Setup(root_cause(&error)))?;
        Ok(Self {
            octocrab,
            base: base.clone(),
        })
    }

    /// The base URL followed by `segments`, each percent-encoded.
    pub(crate) fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an http(s) URL has a path")
            .pop_if_empty()
            .extend(segments);
        url
    }

    /// GitHub Enterprise Server has it beside `/api/v3`, not under it.
    pub(crate) fn graphql_url(&self) -> Url {
        let mut url = self.url(&["graphql"]);
        url.set_path(&url.path().replace("/api/v3/graphql", "/api/graphql"));
        url
    }

    #[tracing::instrument(
        name = "github.request",
        skip_all,
        fields(method = %call.method, path = call.url.path())
    )]
    pub(crate) async fn send(&self, call: &Call, token: &SecretString) -> Result<Answer, Error> {
        (|| self.follow_redirects(call, token))
            .retry(RETRIES)
            .when(|error| call.repeatable && matches!(error, Error::Unavailable(_)))
            .notify(|error, wait| tracing::debug!(%error, ?wait, "retrying"))
            .await
    }

    async fn follow_redirects(&self, call: &Call, token: &SecretString) -> Result<Answer, Error> {
        let mut url = call.url.clone();
        for hop in 0..=MAX_REDIRECTS {
            let response = self.exchange(call, &url, token).await?;
            if response.status().is_success() {
                return Ok(Answer {
                    response,
                    token: token.clone(),
                    redirected: hop > 0,
                });
            }
            url = redirect_target(&response, &url)
                .ok_or_else(|| classify(&response, call.url.path(), token.expose_secret()))?;
        }
        Err(Error::BadAnswer(format!(
            "it redirects more than {MAX_REDIRECTS} times"
        )))
    }

    async fn exchange(
        &self,
        call: &Call,
        url: &Url,
        token: &SecretString,
    ) -> Result<Response<Bytes>, Error> {
        let token = token.expose_secret();
        if url.origin() != self.base.origin() {
            let origin = quote(&url.origin().ascii_serialization(), token);
            return Err(Error::BadAnswer(format!(
                "it points to {origin}, and credentials go only to the configured server"
            )));
        }
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Error::BadAnswer("it issued a malformed token".into()))?;
        bearer.set_sensitive(true);
        let request = http::Request::builder()
            .method(&call.method)
            .uri(url.as_str())
            .header(AUTHORIZATION, bearer);
        let request = self.octocrab.build_request(request, call.body.as_ref());
        let request = request.map_err(|error| Error::BadInput(root_cause(&error)))?;

        let response = self.octocrab.execute(request).await;
        let response = response.map_err(|error| Error::Unavailable(root_cause(&error)))?;
        let (head, body) = response.into_parts();
        tracing::debug!(status = head.status.as_u16(), "answered");
        match Limited::new(body, MAX_ANSWER_BYTES).collect().await {
            Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() => Err(Error::BadAnswer(format!(
                "it is larger than {} MiB",
                MAX_ANSWER_BYTES >> 20
            ))),
            Err(error) => Err(Error::Unavailable(root_cause(&*error))),
        }
    }
}

/// Where to repeat the request. A 303 is left out: it says that the request was carried out.
fn redirect_target(response: &Response<Bytes>, from: &Url) -> Option<Url> {
    if !matches!(response.status().as_u16(), 301 | 302 | 307 | 308) {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    from.join(location).ok()
}
