//! Answers one request.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use axum::body::{Body, Bytes};
use axum::http::header::{
    ACCEPT, ACCEPT_RANGES, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, RANGE,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Limited};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use crate::Registry;
use crate::links::{self, FILES, Links};
use crate::target::{self, CRATE_FILES, Target};
use crate::upstream::Upstream;

const MAX_PAGE_BYTES: usize = 128 << 20;
/// Pages are held in memory while their links are replaced.
const PAGES_AT_ONCE: usize = 8;
const MAX_TROUBLES: usize = 5;

pub(crate) struct Forwarder {
    origin: String,
    routes: Vec<Route>,
    links: Links,
    pages: Semaphore,
    troubles: Mutex<BTreeSet<String>>,
}

struct Route {
    position: usize,
    upstream: Upstream,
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
                upstream: Upstream::new(registry)?,
                crate_template: OnceCell::new(),
            })
        };
        let routes = registries.into_iter().enumerate().map(route);
        Ok(Self {
            origin: origin.into(),
            routes: routes.collect::<Result<_>>()?,
            links: Links::default(),
            pages: Semaphore::new(PAGES_AT_ONCE),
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
        match self.forward(request).await {
            Some((_, Ok(response))) => response,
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
                let url = self.find_listed(route, project, file).await;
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
        let relink = |url: Option<Url>| {
            let path = url.and_then(|url| self.links.offer(route.position, url));
            format!("{}{}", self.origin, path.as_deref().unwrap_or("/refused"))
        };
        let asked = only(&request.headers, &[ACCEPT]);
        Ok(self
            .read_page(route, url, asked, relink)
            .await?
            .into_response())
    }

    async fn find_listed(&self, route: &Route, project: &str, file: &str) -> Result<Url> {
        let mut found = None;
        let look = |url: Option<Url>| {
            let is_it = |url: &Url| {
                let name = url.path().rsplit('/').next().unwrap_or_default();
                percent_decode_str(name).eq(file.bytes())
            };
            found = found.take().or(url.filter(is_it));
            String::new()
        };
        let page = route.upstream.registry.url.join(&format!("{project}/"))?;
        self.read_page(route, page, HeaderMap::new(), look).await?;
        found.ok_or_else(|| anyhow!(Refused(StatusCode::NOT_FOUND)))
    }

    /// `relink` gets each link that may be followed, and `None` for any other.
    async fn read_page(
        &self,
        route: &Route,
        url: Url,
        asked: HeaderMap,
        mut relink: impl FnMut(Option<Url>) -> String,
    ) -> Result<(HeaderMap, Vec<u8>)> {
        let _turn = self.pages.acquire().await?;
        let response = route.get(Method::GET, url, asked).await?;
        let headers = only(response.headers(), &[CONTENT_TYPE]);
        let location = response.url().clone();
        let page = whole(response).await?;
        let page = links::rewrite(route.upstream.registry.kind, &page, |link| {
            let url = location.join(link).ok();
            relink(url.filter(|url| route.upstream.may_link_to(url)))
        });
        Ok((headers, page.context("its answer is no package index")?))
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
        Ok((status, headers, Body::from_stream(response.bytes_stream())).into_response())
    }

    async fn crate_url(&self, name: &str, version: &str, checksum: &str) -> Result<Url> {
        let template = self.crate_template.get_or_try_init(async || {
            let url = self.upstream.registry.url.join("config.json")?;
            let response = self.get(Method::GET, url, HeaderMap::new()).await?;
            let config: Value = serde_json::from_slice(&whole(response).await?)?;
            let template = config["dl"].as_str().map(String::from);
            template.context("its config.json has no `dl`")
        });
        Ok(links::crate_url(template.await?, name, version, checksum).parse()?)
    }
}

async fn whole(response: reqwest::Response) -> Result<Bytes> {
    let body = Limited::new(reqwest::Body::from(response), MAX_PAGE_BYTES);
    let read = body.collect().await.ok();
    let failed = || format!("a page broke off or is over {} MiB", MAX_PAGE_BYTES >> 20);
    Ok(read.with_context(failed)?.to_bytes())
}

fn only(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    let copy = |name: &HeaderName| Some((name.clone(), headers.get(name)?.clone()));
    names.iter().filter_map(copy).collect()
}
