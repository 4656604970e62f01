//! What every REST route needs from a request: who asks, about which repository, for which page.

use std::collections::HashMap;
use std::str::FromStr;

use axum::Json;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::Value;
use url::Url;

use crate::access::Caller;
use crate::app_key;
use crate::refusal::Refusal;
use crate::repository::Repository;
use crate::world::{Shared, World};

const API_VERSION: &str = "2022-11-28";
const DEFAULT_PAGE_SIZE: usize = 30;
const MAX_PAGE_SIZE: usize = 100;

pub(super) struct Call {
    pub(super) world: Shared,
    method: Method,
    url: Url,
    params: HashMap<String, String>,
    token: String,
}

impl FromRequestParts<Shared> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, world: &Shared) -> Result<Self, Refusal> {
        let params = Path::from_request_parts(request, world).await;
        let Path(params) = params.map_err(|_| Refusal::not_found())?;
        let header = |name: &str| request.headers.get(name)?.to_str().ok();
        if header("user-agent").is_none_or(str::is_empty) {
            return Err(Refusal::new(
                403,
                "Please make sure your request has a User-Agent header",
            ));
        }
        if header("x-github-api-version").is_some_and(|version| version != API_VERSION) {
            return Err(Refusal::new(400, "Unsupported API version"));
        }
        let token = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let url = world.lock().url.join(&request.uri.to_string());
        Ok(Self {
            world: world.clone(),
            method: request.method.clone(),
            url: url.map_err(|_| Refusal::not_found())?,
            params,
            token: token.unwrap_or_default().into(),
        })
    }
}

impl Call {
    pub(super) fn param<T: FromStr>(&self, name: &str) -> Result<T, Refusal> {
        let value = self.params.get(name).and_then(|value| value.parse().ok());
        value.ok_or_else(Refusal::not_found)
    }

    pub(super) fn query<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let pair = self.url.query_pairs().find(|(key, _)| key == name);
        let value = pair.map(|(_, value)| value.parse()).transpose();
        value.map_err(|_| Refusal::invalid(name))
    }

    pub(super) fn caller(&self, world: &World) -> Result<Caller, Refusal> {
        let caller = world.access.caller(&self.token);
        caller.ok_or_else(|| Refusal::new(401, "Bad credentials"))
    }

    pub(super) fn require_jwt(&self) -> Result<(), Refusal> {
        app_key::verify(&self.token).map_err(|message| Refusal::new(401, message))
    }

    /// The caller, and the repository in the path if the caller sees it.
    pub(super) fn enter<'w>(
        &self,
        world: &'w mut World,
    ) -> Result<(Caller, &'w mut Repository), Refusal> {
        let caller = self.caller(world)?;
        let repo = self.repo(world, |repo| caller.sees(repo))?;
        Ok((caller, repo))
    }

    /// The repository in the path: a 404 unless it is `seen`, and a redirect for a former name.
    pub(super) fn repo<'w>(
        &self,
        world: &'w mut World,
        seen: impl Fn(&Repository) -> bool,
    ) -> Result<&'w mut Repository, Refusal> {
        if let Ok(id) = self.param::<u64>("id") {
            let repo = world
                .repos
                .iter_mut()
                .find(|repo| repo.id == id && seen(repo));
            return repo.ok_or_else(Refusal::not_found);
        }
        let full_name = format!("{}/{}", self.params["owner"], self.params["name"]);
        let repo = world.find(&full_name).filter(|repo| seen(repo));
        let repo = repo.ok_or_else(Refusal::not_found)?;
        if !repo.is_named(&full_name) {
            let status = if self.method == Method::GET { 301 } else { 307 };
            let moved = Refusal::new(status, "Moved Permanently");
            return Err(moved.with_header("location", self.url_by_id(repo)));
        }
        Ok(repo)
    }

    /// The web page of `repo`.
    pub(super) fn html_url(&self, repo: &Repository) -> String {
        format!(
            "{}/{}",
            self.url.origin().ascii_serialization(),
            repo.full_name()
        )
    }

    /// Answers with the page asked for. `items` come oldest first.
    pub(super) fn page(
        &self,
        repo: &Repository,
        mut items: Vec<Value>,
    ) -> Result<Response, Refusal> {
        if self.query::<String>("direction")?.as_deref() != Some("asc") {
            items.reverse();
        }
        let size = self
            .query("per_page")?
            .unwrap_or(DEFAULT_PAGE_SIZE)
            .clamp(1, MAX_PAGE_SIZE);
        let page = self.query("page")?.unwrap_or(1_usize).max(1);
        let mut pages = items.chunks(size).skip(page - 1);
        let shown = pages.next().unwrap_or_default();
        let link = pages.next().map(|_| {
            let mut next = self.url_by_id(repo);
            next.query_pairs_mut()
                .clear()
                .extend_pairs(self.url.query_pairs().filter(|(key, _)| key != "page"))
                .append_pair("page", &(page + 1).to_string());
            (header::LINK, format!(r#"<{next}>; rel="next""#))
        });
        Ok((AppendHeaders(link), Json(shown)).into_response())
    }

    /// This request's URL with `/repositories/ID` in place of `/repos/OWNER/NAME`.
    fn url_by_id(&self, repo: &Repository) -> Url {
        let mut url = self.url.clone();
        if let Some((root, named)) = self.url.path().split_once("/repos/") {
            let rest = named.splitn(3, '/').nth(2).unwrap_or_default();
            url.set_path(format!("{root}/repositories/{}/{rest}", repo.id).trim_end_matches('/'));
        }
        url
    }
}
