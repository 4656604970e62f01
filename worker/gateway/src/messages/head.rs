//! Allow-lists for routes and headers.

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header::CONTENT_TYPE},
};

use crate::{
    refusal::{Refusal, quoted},
    upstream::Provider,
};

const API_VERSION: &str = "2023-06-01";
const BETA_QUERY: &str = "beta=true";
const REQUEST_HEADERS: [&str; 3] = ["user-agent", "x-app", "x-claude-code-session-id"];
const RESPONSE_HEADERS: [&str; 5] = [
    "content-type",
    "request-id",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
];

/// The betas that Claude Code relies on. None of them changes the price or makes the provider
/// act. Others are left out rather than refused: the agent also offers some that it can do
/// without, and the fields that they would unlock are refused anyway.
const BETAS: [&str; 8] = [
    "claude-code-20250219",
    "context-management-2025-06-27",
    "effort-2025-11-24",
    "interleaved-thinking-2025-05-14",
    "mid-conversation-tool-changes-2026-07-01",
    "per-turn-control-2026-07-01",
    "thinking-token-count-2026-05-13",
    "token-counting-2024-11-01",
];

#[derive(Clone, Copy)]
pub(super) enum Endpoint {
    Messages,
    CountTokens,
}

impl Endpoint {
    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "/v1/messages",
            Self::CountTokens => "/v1/messages/count_tokens",
        }
    }
}

/// An allowed route. It holds none of the agent's bytes.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub endpoint: Endpoint,
    pub query: Option<&'static str>,
}

impl Route {
    pub fn of(request: &Request) -> Result<Self, Refusal> {
        let (method, uri) = (request.method(), request.uri());
        let endpoints = [Endpoint::Messages, Endpoint::CountTokens];
        let endpoint = endpoints.into_iter().find(|e| e.path() == uri.path());
        let query = [None, Some(BETA_QUERY)]
            .into_iter()
            .find(|q| *q == uri.query());
        match (method, endpoint, query) {
            (&Method::POST, Some(endpoint), Some(query)) => Ok(Self { endpoint, query }),
            _ => {
                let route = quoted(&format!("{method} {uri}"));
                let reason = format!("the route {route} is not allowed");
                Err(Refusal::new(StatusCode::NOT_FOUND, reason))
            }
        }
    }
}

pub(super) fn for_provider(from_agent: &HeaderMap) -> HeaderMap {
    let mut headers = pick(from_agent, &REQUEST_HEADERS, |_| true);
    headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
    let offered = |beta: &&str| {
        let lists = from_agent.get_all("anthropic-beta").iter();
        let mut names = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
        names.any(|name| name.trim_ascii() == beta.as_bytes())
    };
    let betas: Vec<_> = BETAS.into_iter().filter(offered).collect();
    if !betas.is_empty() {
        let betas = betas.join(",").try_into().expect("beta names are ASCII");
        headers.insert("anthropic-beta", betas);
    }
    headers
}

pub(super) fn for_agent(from_provider: &HeaderMap, provider: &Provider) -> HeaderMap {
    pick(from_provider, &RESPONSE_HEADERS, |value| {
        !provider.leaks_key(value.as_bytes())
    })
}

pub(super) fn is_event_stream(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

fn pick(from: &HeaderMap, names: &[&str], keep: impl Fn(&HeaderValue) -> bool) -> HeaderMap {
    from.iter()
        .filter(|(name, value)| names.contains(&name.as_str()) && keep(value))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
