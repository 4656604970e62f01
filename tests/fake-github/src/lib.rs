//! A stateful fake GitHub on 127.0.0.1, for tests and benchmarks: the REST routes that Outrider
//! uses, at the root and under `/api/v3`, the GraphQL fields that it uses, and real git over HTTP.
//!
//! Every repository is private. Methods name one as `OWNER/NAME`, and panic if it was never
//! added. The fake needs `git`, and `openssl` once the App's key is asked for.

mod access;
mod app_key;
mod faults;
mod git;
mod git_http;
mod graphql;
mod refusal;
mod repository;
mod rest;
mod seeding;
mod world;

use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::middleware;
use jiff::Timestamp;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use url::Url;

pub use access::InstallationToken;
pub use axum::http::Method;
pub use faults::{Fault, Hold, LoggedRequest};
pub use repository::{Issue, Pull, Settings, State};

use repository::Repository;
use world::{Shared, World};

/// Who writes with [`FakeGitHub::token`].
pub const USER_LOGIN: &str = "test-user";
/// Who writes with [`FakeGitHub::actions_token`].
pub const ACTIONS_LOGIN: &str = "github-actions[bot]";
/// Who writes with the App's tokens.
pub const APP_LOGIN: &str = "test-app[bot]";

/// The server, which stops when dropped. It has threads of its own, so a test may block.
pub struct FakeGitHub {
    world: Shared,
    runtime: Option<Runtime>,
    dir: TempDir,
}

impl FakeGitHub {
    pub async fn start() -> Self {
        let dir = tempfile::tempdir().expect("a temporary directory");
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .expect("a runtime");
        let listener = runtime.spawn(TcpListener::bind("127.0.0.1:0")).await;
        let listener = listener.expect("a running task").expect("a free port");
        let address = listener.local_addr().expect("a bound socket");
        let url = format!("http://{address}").parse().expect("a valid URL");
        let world = Shared::new(World::new(url, git_http::install_hooks(dir.path())));
        let router = rest::routes()
            .merge(git_http::routes())
            .fallback(async || refusal::Refusal::not_found())
            .layer(middleware::from_fn_with_state(
                world.clone(),
                faults::intercept,
            ))
            .with_state(world.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self {
            world,
            runtime: Some(runtime),
            dir,
        }
    }

    /// Stands in for `https://api.github.com`.
    pub fn api_url(&self) -> Url {
        self.web_url()
    }

    /// Stands in for `https://HOST/api/v3`.
    pub fn enterprise_api_url(&self) -> Url {
        self.web_url()
            .join(rest::ENTERPRISE_ROOT)
            .expect("a valid path")
    }

    /// Stands in for `https://github.com`. Repositories clone from `OWNER/NAME.git` under it.
    pub fn web_url(&self) -> Url {
        self.world.lock().url.clone()
    }

    /// A personal access token without the `workflow` scope.
    pub fn token(&self) -> String {
        self.world.lock().access.user_token.clone()
    }

    /// The token of an Actions job: it writes to every repository, and `/user` refuses it.
    pub fn actions_token(&self) -> String {
        self.world.lock().access.actions_token.clone()
    }

    pub fn app_id(&self) -> String {
        app_key::APP_ID.to_string()
    }

    /// In PKCS#1 form, as GitHub hands it out. Generated once per process.
    pub fn app_private_key_pem(&self) -> String {
        app_key::PEM.clone()
    }

    /// Replaces what the App's installations grant, such as `[("contents", "read")]`. At first
    /// they may write `contents`, `issues`, `pull_requests` and `workflows`.
    pub fn set_app_permissions(&self, permissions: &[(&str, &str)]) {
        self.world.lock().access.app_permissions = access::permissions(permissions);
    }

    /// How long tokens minted from now on last; at first an hour.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.world.lock().access.token_lifetime = lifetime;
    }

    /// Ends every token minted so far, whatever expiry it was given.
    pub fn expire_installation_tokens(&self) {
        for token in &mut self.world.lock().access.minted {
            token.expires_at = Timestamp::UNIX_EPOCH;
        }
    }

    /// Every token that the App has minted, oldest first.
    pub fn installation_tokens(&self) -> Vec<InstallationToken> {
        self.world.lock().access.minted.clone()
    }

    /// Adds a copy of the local repository `source`, which may be empty. The branch that its
    /// `HEAD` names becomes the default branch.
    pub fn add_repo(&self, repo: &str, source: &Path) {
        let git_dir = tempfile::tempdir_in(&self.dir).expect("a directory").keep();
        let default_branch = git::mirror(source, &git_dir);
        let mut world = self.world.lock();
        let id = 1000 + world.repos.len() as u64;
        world
            .repos
            .push(Repository::new(id, repo, git_dir, default_branch));
    }

    /// The bare repository. Pushing straight to this path skips every check.
    pub fn git_dir(&self, repo: &str) -> PathBuf {
        self.world.lock().named(repo).git_dir.clone()
    }

    pub fn configure(&self, repo: &str, change: impl FnOnce(&mut Settings)) {
        change(&mut self.world.lock().named(repo).settings);
    }

    /// Renames or transfers a repository. The former name redirects until another takes it.
    pub fn rename(&self, repo: &str, to: &str) {
        self.world.lock().named(repo).rename(to);
    }

    /// Pull requests in every state, oldest first.
    pub fn pulls(&self, repo: &str) -> Vec<Pull> {
        let mut world = self.world.lock();
        let threads = world.named(repo).threads.iter();
        threads.filter_map(|thread| thread.as_pull()).collect()
    }

    /// Issues in every state, oldest first, without pull requests.
    pub fn issues(&self, repo: &str) -> Vec<Issue> {
        let mut world = self.world.lock();
        let threads = world.named(repo).threads.iter();
        let issues = threads.filter(|thread| thread.branches.is_none());
        issues.map(|thread| thread.issue.clone()).collect()
    }

    /// Applies `fault` to the next `times` requests with this method whose path ends in
    /// `path_suffix`. Where several rules match, the oldest goes first.
    ///
    /// git starts with `GET /info/refs`, then fetches with `POST /git-upload-pack` or pushes
    /// with `POST /git-receive-pack`.
    pub fn fail(&self, method: Method, path_suffix: &str, times: usize, fault: Fault) {
        self.world.lock().faults.push(faults::Rule {
            method,
            path_suffix: path_suffix.into(),
            times,
            fault,
        });
    }

    /// Every request so far, in order of arrival, failed ones included.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.world.lock().requests.clone()
    }

    /// How many requests so far had this method and a path that ends in `path_suffix`.
    pub fn count(&self, method: Method, path_suffix: &str) -> usize {
        let world = self.world.lock();
        let requests = world.requests.iter();
        requests
            .filter(|request| request.is(&method, path_suffix))
            .count()
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which an async test may not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;

    async fn get_user(fake: &FakeGitHub) -> TcpStream {
        let mut stream = TcpStream::connect(fake.api_url().authority())
            .await
            .unwrap();
        let request = b"GET /user HTTP/1.1\r\nHost: fake\r\nConnection: close\r\n\r\n";
        stream.write_all(request).await.unwrap();
        stream
    }

    async fn answer(mut stream: TcpStream) -> String {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn a_request_needs_a_user_agent() {
        let fake = FakeGitHub::start().await;
        let answer = answer(get_user(&fake).await).await;
        assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("User-Agent"));
    }

    #[tokio::test]
    async fn dropping_the_server_closes_even_a_held_connection() {
        let fake = FakeGitHub::start().await;
        let hold = Hold::new();
        fake.fail(Method::GET, "/user", 1, Fault::Hold(hold.clone()));
        let stream = get_user(&fake).await;
        hold.reached().await;
        drop(fake);
        assert_eq!(answer(stream).await, "");
    }
}
