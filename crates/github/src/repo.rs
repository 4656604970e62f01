use std::fmt;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use crate::api::{Api, Call};
use crate::installation::Installation;
use crate::session::{Credentials, Session};
use crate::{Auth, Error};

const MAX_NAME_BYTES: usize = 100;

/// What GitHub said about a repository when it was opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepoInfo {
    /// Stays the same across renames and transfers.
    pub id: u64,
    /// The current owner, which may differ from the one asked for.
    pub owner: String,
    /// The current name, which may differ from the one asked for.
    pub name: String,
    pub default_branch: String,
    pub clone_url: Url,
    pub html_url: Url,
    pub archived: bool,
    pub has_issues: bool,
    pub has_pull_requests: bool,
    /// `None` for an Actions token, of which GitHub does not say. For a personal token this is
    /// its user's right; the token itself may have fewer.
    pub can_push: Option<bool>,
}

#[derive(Deserialize)]
struct Described {
    id: u64,
    owner: Account,
    name: String,
    default_branch: String,
    clone_url: Url,
    html_url: Url,
    archived: bool,
    has_issues: bool,
    /// Absent on servers that cannot turn pull requests off.
    has_pull_requests: Option<bool>,
    permissions: Option<Rights>,
}

#[derive(Deserialize)]
pub(crate) struct Account {
    pub(crate) login: String,
}

#[derive(Deserialize)]
struct Rights {
    pull: bool,
    push: bool,
}

impl RepoInfo {
    pub(crate) async fn fetch(
        api: &Api,
        token: &SecretString,
        owner: &str,
        name: &str,
    ) -> Result<Self, Error> {
        let call = Call::get(api.url(&["repos", owner, name]));
        let repo: Described = match api.send(&call, token).await {
            Err(Error::NotFound(_)) => Err(Error::NotFound(format!("repository {owner}/{name}"))),
            answer => answer?.json(),
        }?;
        // An installation token is told that it has no rights at all, not even the one just used.
        let rights = repo.permissions.filter(|rights| rights.pull);
        Ok(Self {
            id: repo.id,
            owner: repo.owner.login,
            name: repo.name,
            default_branch: repo.default_branch,
            clone_url: repo.clone_url,
            html_url: repo.html_url,
            archived: repo.archived,
            has_issues: repo.has_issues,
            has_pull_requests: repo.has_pull_requests.unwrap_or(true),
            can_push: rights.map(|rights| rights.push),
        })
    }
}

/// One repository and the credentials for it. Clones share their tokens.
#[derive(Clone)]
pub struct Repo {
    pub info: RepoInfo,
    pub(crate) session: Arc<Session>,
}

impl Repo {
    pub(crate) async fn open(
        api: Api,
        auth: &Auth,
        owner: &str,
        name: &str,
    ) -> Result<Self, Error> {
        if !is_name(owner) || !is_name(name) {
            return Err(Error::BadInput(
                "a GitHub repository is written OWNER/NAME, each of at most 100 letters, digits, \
                 `-`, `_` and `.`"
                    .into(),
            ));
        }
        let (info, credentials) = match auth {
            Auth::Token(token) => (
                RepoInfo::fetch(&api, token, owner, name).await?,
                Credentials::Token(token.clone()),
            ),
            Auth::App(key) => {
                let installation = Box::new(Installation::find(&api, key, owner, name).await?);
                let mut info = installation.describe(owner, name).await?;
                info.can_push = Some(true);
                let credentials = Credentials::App {
                    installation,
                    repo_id: info.id,
                };
                (info, credentials)
            }
        };
        let session = Arc::new(Session { api, credentials });
        Ok(Self { info, session })
    }

    /// Fails if what is already known rules out pushing a branch and opening a pull request.
    /// Sends nothing. Whether drafts are supported shows only on opening one.
    pub fn require_pull_requests(&self) -> Result<(), Error> {
        let RepoInfo { owner, name, .. } = &self.info;
        if self.info.archived {
            return Err(Error::Archived);
        }
        if !self.info.has_pull_requests {
            return Err(Error::PullRequestsDisabled);
        }
        if self.info.can_push == Some(false) {
            return Err(Error::Forbidden(format!(
                "the token's user may not push to {owner}/{name}"
            )));
        }
        let installation = self.session.installation();
        installation.map_or(Ok(()), |app| app.require("pull_requests"))
    }

    /// The password for git over HTTPS, with user `x-access-token`. An App mints a new one-hour
    /// token on each call, so call this before each fetch or push.
    pub async fn git_token(&self) -> Result<SecretString, Error> {
        match &self.session.credentials {
            Credentials::Token(token) => Ok(token.clone()),
            Credentials::App {
                installation,
                repo_id,
            } => installation.fresh_token(*repo_id).await,
        }
    }

    pub fn api_url(&self) -> Url {
        self.session.api.url(&[])
    }

    /// Every token that this handle and its clones have held so far, for the secret scanner.
    pub fn held_secrets(&self) -> Vec<String> {
        match &self.session.credentials {
            Credentials::Token(token) => vec![token.expose_secret().into()],
            Credentials::App { installation, .. } => installation.held_secrets(),
        }
    }

    /// The API URL of something in this repository.
    pub(crate) fn url(&self, segments: &[&str]) -> Url {
        let repo = ["repos", &self.info.owner, &self.info.name];
        self.session.api.url(&[&repo, segments].concat())
    }
}

impl fmt::Debug for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repo")
            .field("info", &self.info)
            .finish_non_exhaustive()
    }
}

fn is_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && name.chars().all(allowed)
}
