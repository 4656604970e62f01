//! The GitHub calls that Outrider makes.
//!
//! [`GitHub::repo`] signs in and returns a [`Repo`], which has every other call:
//!
//! | Need | Call |
//! |---|---|
//! | Clone or push | [`Repo::info`], [`Repo::git_token`], [`Repo::bot`] |
//! | Check before spending | [`Repo::require_pull_requests`] |
//! | Orient the agent | [`Repo::activity`] |
//! | See what was proposed before | [`Repo::threads`], [`Repo::discussion_of`] |
//! | Publish | [`Repo::open_pull_once`], [`Repo::open_issue_once`], [`Repo::add_labels`] |
//! | Scan for leaks | [`Repo::held_secrets`] |
//!
//! The two `open_*_once` calls take a [`Fence`]: a plain closure that returns a `Send` future,
//! such as `|| run.check_ownership()` or `|| async { anyhow::Ok(()) }`.
//!
//! Nothing here waits out a rate limit or an outage. [`Error::retry_after`] tells the caller
//! when to come back.

mod activity;
mod api;
mod app_key;
mod bot;
mod error;
mod installation;
mod issues;
mod once;
mod pulls;
mod refusal;
mod repo;
mod session;
mod threads;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use activity::{Activity, Discussion, MergedPull};
pub use app_key::AppKey;
pub use bot::Bot;
pub use error::Error;
pub use issues::NewIssue;
pub use once::{Fence, Opened};
pub use pulls::NewPull;
pub use repo::{Repo, RepoInfo};
pub use threads::{PullState, Thread, Walk};

/// How to sign in.
#[derive(Clone, Debug)]
pub enum Auth {
    /// A personal access token, or the token of a GitHub Actions job.
    Token(SecretString),
    /// A GitHub App, which mints a short-lived token for each repository.
    App(AppKey),
}

/// A GitHub server and the credentials for it. All values share one connection pool.
#[derive(Clone, Debug)]
pub struct GitHub {
    api_url: Url,
    auth: Auth,
}

impl GitHub {
    /// Checks the arguments and sends nothing. `api_url` may have a path, such as the `/api/v3`
    /// of GitHub Enterprise Server.
    pub fn new(api_url: &Url, auth: Auth) -> Result<Self, Error> {
        if !matches!(api_url.scheme(), "https" | "http") || api_url.authority().contains('@') {
            return Err(Error::BadInput(
                "the GitHub API URL must be an http(s) URL with no user or password, such as \
                 https://api.github.com or https://HOST/api/v3"
                    .into(),
            ));
        }
        let auth = match auth {
            Auth::Token(token) => Auth::Token(checked_token(&token)?),
            app @ Auth::App(_) => app,
        };
        Ok(Self {
            api_url: api_url.clone(),
            auth,
        })
    }

    /// Signs in to one repository, following renames and transfers.
    ///
    /// An App that may not write the repository's contents gets [`Error::MissingPermission`].
    #[tracing::instrument(name = "github.repo", skip(self))]
    pub async fn repo(&self, owner: &str, name: &str) -> Result<Repo, Error> {
        Repo::open(api::Api::new(&self.api_url)?, &self.auth, owner, name).await
    }
}

/// Drops the white space that a token read from a file has around it.
fn checked_token(token: &SecretString) -> Result<SecretString, Error> {
    let token = token.expose_secret().trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::BadInput(
            "the GitHub token is empty or holds characters that no token has; copy it again".into(),
        ));
    }
    Ok(token.into())
}
