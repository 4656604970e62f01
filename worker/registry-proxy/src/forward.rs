//! Answers one request.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use async_stream::try_stream;
use axum::body::Body;
use axum::http::header::{
    ACCEPT, ACCEPT_RANGES, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, RANGE,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use http_body_util::{BodyExt, Limited};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use crate::Registry;
use crate::links::{self, FILES, Links};
use crate::pages::Rewriter;
use crate::target::{self, CRATE_FILES, Target};
use crate::upstream::Upstream;

/// Each may fill a buffer of some hundred kilobytes. Further requests wait.
const ANSWERS_AT_ONCE: usize = 16;
const PIECE_BYTES: usize = 16 << 10;
const MAX_CONFIG_BYTES: usize = 64 << 10;
const MAX_TROUBLES: usize = 5;

pub(crate) struct Forwarder {
    origin: String,
    routes: Vec<Route>,
    links: Arc<Links>,
    turns: Arc<Semaphore>,
    troubles: Mutex<BTreeSet<String>>,
}

struct Route {
    position: usize,
    upstream: Arc<Upstream>,
    /// Where a Cargo registry keeps its crates.
    crate_template: OnceCell<String>,
}

/// The body of a failed answer is never passed on: it may quote the request's credentials.
#[derive(Debug)]
struct Refused(StatusCode);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it answered {}", self.0)
    }
}

impl Forwarder {
    pub fn new(origin: &str, registries: Vec<Registry>) -> Result<Self> {
        let route = |(position, registry)| {
            Ok(Route {
                position,
                upstream: Upstream::new(registry)?.into(),
                crate_template: OnceCell::new(),
            })
        };
        let routes = registries.into_iter().enumerate().map(route);
        Ok(Self {
            origin: origin.into(),
            routes: routes.collect::<Result<_>>()?,
            links: Links::new()?.into(),
            turns: Semaphore::new(ANSWERS_AT_ONCE).into(),
            troubles: Mutex::default(),
        })
    }

    pub fn troubles(&self) -> Vec<String> {
        let troubles = self.troubles.lock().unwrap_or_else(PoisonError::into_inner);
        troubles.iter().cloned().collect()
    }

    pub async fn answer(&self, request: &Parts) -> Response {
        if ![Method::GET, Method::HEAD].contains(&request.method) {
            return (StatusCode::METHOD_NOT_ALLOWED, "This proxy only reads.\n").into_response();
        }
        let turn = self.turns.clone().acquire_owned().await;
        match self.forward(request).await {
            Some((_, Ok(response))) => response.map(|body| {
                Body::new(body.map_frame(move |frame| {
                    let _until_the_body_ends = &turn;
                    frame
                }))
            }),
            Some((route, Err(error))) => self.failure(route, &error),
            None => {
                let why = "This is no package of an allowed registry.\n";
                (StatusCode::FORBIDDEN, why).into_response()
            }
        }
    }

    /// `None` if the path is not allowed.
    async fn forward(&self, request: &Parts) -> Option<(&Route, Result<Response>)> {
        let segments = target::segments(request.uri.path())?;
        let parts: Vec<_> = segments.iter().map(String::as_str).collect();
        if let [FILES, id, name] = parts[..] {
            let (position, url) = self.links.find(id, name)?;
            let route = &self.routes[position];
            return Some((route, route.file(request, url).await));
        }
        let (prefix, parts) = parts.split_at_checked(2)?;
        let prefix = format!("/{}/", prefix.join("/"));
        let mut routes = self.routes.iter();
        let route = routes.find(|route| route.upstream.registry.route() == prefix)?;
        let registry = &route.upstream.registry;
        let answer = match target::classify(registry.kind, parts)? {
            Target::File(path) => route.file(request, registry.url.join(&path).ok()?).await,
            Target::Page(path) => {
                let url = registry.url.join(&path).ok()?;
                self.page(route, request, url).await
            }
            Target::Listed { project, file } => {
                let url = route.find_listed(project, file).await;
                async { route.file(request, url?).await }.await
            }
            Target::CargoConfig => {
                let files = format!("{}{prefix}{CRATE_FILES}", self.origin);
                let template = files + "/{crate}/{version}/{sha256-checksum}";
                Ok(axum::Json(json!({"dl": template})).into_response())
            }
            Target::Crate {
                name,
                version,
                checksum,
            } => {
                let url = route.crate_url(name, version, checksum).await;
                async { route.file(request, url?).await }.await
            }
        };
        Some((route, answer))
    }

    async fn page(&self, route: &Route, request: &Parts, url: Url) -> Result<Response> {
        let (links, origin, position) = (self.links.clone(), self.origin.clone(), route.position);
        let relink = move |url: Option<Url>| {
            let path = url.and_then(|url| links.offer(position, url));
            format!("{origin}{}", path.as_deref().unwrap_or("/refused"))
        };
        let asked = only(&request.headers, &[ACCEPT]);
        let (headers, mut page) = route.read_page(url, asked, relink).await?;
        // An answer of the wrong kind shows in its start, while it can still get a status.
        let start = page.try_next().await?;
        let page = stream::iter(start.map(Ok)).chain(page);
        Ok((headers, Body::from_stream(page)).into_response())
    }

    fn failure(&self, route: &Route, error: &anyhow::Error) -> Response {
        let status = match error.downcast_ref() {
            Some(Refused(status)) => *status,
            None => StatusCode::BAD_GATEWAY,
        };
        let kind = route.upstream.registry.kind;
        let trouble = format!("A request to the worker's {kind} registry failed: {error:#}");
        let mut troubles = self.troubles.lock().unwrap_or_else(PoisonError::into_inner);
        // Installers ask for much that may not exist.
        if status != StatusCode::NOT_FOUND && troubles.len() < MAX_TROUBLES {
            troubles.insert(trouble.clone());
        }
        (status, trouble).into_response()
    }
}

impl Route {
    async fn get(&self, method: Method, url: Url, asked: HeaderMap) -> Result<reqwest::Response> {
        let response = self.upstream.fetch(method, url, asked).await?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(anyhow!(Refused(status))),
        }
    }

    async fn file(&self, request: &Parts, url: Url) -> Result<Response> {
        let asked = only(&request.headers, &[ACCEPT, RANGE]);
        let response = self.get(request.method.clone(), url, asked).await?;
        let passed = [
            ACCEPT_RANGES,
            CONTENT_ENCODING,
            CONTENT_LENGTH,
            CONTENT_RANGE,
            CONTENT_TYPE,
        ];
        let (status, headers) = (response.status(), only(response.headers(), &passed));
        Ok((status, headers, Body::from_stream(pieces(response))).into_response())
    }

    async fn find_listed(&self, project: &str, file: &str) -> Result<Url> {
        let mut found = None;
        let look = |url: Option<Url>| {
            let is_it = |url: &Url| {
                let name = url.path().rsplit('/').next().unwrap_or_default();
                percent_decode_str(name).eq(file.bytes())
            };
            found = found.take().or(url.filter(is_it));
            String::new()
        };
        let url = self.upstream.registry.url.join(&format!("{project}/"))?;
        let (_, page) = self.read_page(url, HeaderMap::new(), look).await?;
        page.try_for_each(|_| std::future::ready(Ok(()))).await?;
        found.ok_or_else(|| anyhow!(Refused(StatusCode::NOT_FOUND)))
    }

    /// `relink` gets each link that may be followed, and `None` for any other.
    async fn read_page<'a>(
        &self,
        url: Url,
        asked: HeaderMap,
        mut relink: impl FnMut(Option<Url>) -> String + Send + 'a,
    ) -> Result<(HeaderMap, BoxStream<'a, Result<Vec<u8>>>)> {
        let response = self.get(Method::GET, url, asked).await?;
        let headers = only(response.headers(), &[CONTENT_TYPE]);
        let (location, upstream) = (response.url().clone(), self.upstream.clone());
        let mut rewriter = Rewriter::new(upstream.registry.kind, move |link: &str| {
            let url = location.join(link).ok();
            relink(url.filter(|url| upstream.may_link_to(url)))
        });
        let page = pieces(response).chain(stream::iter([Ok(Vec::new())]));
        let page = page.map(move |piece| rewriter.feed(&piece?));
        Ok((headers, page.boxed()))
    }

    async fn crate_url(&self, name: &str, version: &str, checksum: &str) -> Result<Url> {
        let template = self.crate_template.get_or_try_init(async || {
            let url = self.upstream.registry.url.join("config.json")?;
            let response = self.get(Method::GET, url, HeaderMap::new()).await?;
            let body = Limited::new(reqwest::Body::from(response), MAX_CONFIG_BYTES);
            let body = body.collect().await.ok();
            let body = body.context("its config.json broke off or is too large")?;
            let config: Value = serde_json::from_slice(&body.to_bytes())?;
            let template = config["dl"].as_str().map(String::from);
            template.context("its config.json has no `dl`")
        });
        Ok(links::crate_url(template.await?, name, version, checksum).parse()?)
    }
}

/// Small copies, so that a client that stops reading holds on to none of the large buffers.
fn pieces(mut response: reqwest::Response) -> impl Stream<Item = Result<Vec<u8>>> {
    try_stream! {
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            for piece in chunk.chunks(PIECE_BYTES) {
                yield piece.to_vec();
            }
        }
    }
}

fn only(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    let copy = |name: &HeaderName| Some((name.clone(), headers.get(name)?.clone()));
    names.iter().filter_map(copy).collect()
}
