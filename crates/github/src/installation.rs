//! A GitHub App's installation, and the tokens that it mints for one repository.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::api::{Api, Call};
use crate::{AppKey, Error, RepoInfo};

/// The most that a token may write. `workflows` is left out, so GitHub itself refuses a push
/// that touches one.
const WANTED_PERMISSIONS: [&str; 3] = ["contents", "pull_requests", "issues"];
const REFRESH_MARGIN: SignedDuration = SignedDuration::from_mins(5);

#[derive(Deserialize)]
struct Grant {
    id: u64,
    app_slug: String,
    permissions: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Minted {
    token: String,
    expires_at: Timestamp,
}

pub(crate) struct Installation {
    api: Api,
    key: AppKey,
    grant: Grant,
    full_name: String,
    /// Whether the repository now has another name than `full_name`.
    moved: bool,
    /// Every token so far, oldest first, with its expiry.
    minted: Mutex<Vec<(SecretString, Timestamp)>>,
}

impl Installation {
    pub(crate) async fn find(
        api: &Api,
        key: &AppKey,
        owner: &str,
        name: &str,
    ) -> Result<Self, Error> {
        let full_name = format!("{owner}/{name}");
        let call = Call::get(api.url(&["repos", owner, name, "installation"]));
        let answer = api.send(&call, &key.jwt()?).await;
        let answer = answer.map_err(|error| not_installed(error, &full_name))?;
        let installation = Self {
            api: api.clone(),
            key: key.clone(),
            grant: answer.json()?,
            full_name,
            moved: answer.redirected,
            minted: Mutex::default(),
        };
        installation.require("contents")?;
        Ok(installation)
    }

    /// Reads the repository, and leaves a token narrowed to it as the current one.
    pub(crate) async fn describe(&self, owner: &str, name: &str) -> Result<RepoInfo, Error> {
        if !self.moved {
            let token = self.mint_narrowed("repositories", name.into()).await?;
            return RepoInfo::fetch(&self.api, &token, owner, name).await;
        }
        // A token cannot be narrowed to a former name, and reading the ID takes a token. This
        // one can read metadata and nothing else.
        let scout = self
            .mint(json!({"permissions": {"metadata": "read"}}))
            .await?;
        let info = RepoInfo::fetch(&self.api, &scout, owner, name).await?;
        self.fresh_token(info.id).await?;
        Ok(info)
    }

    pub(crate) fn app_slug(&self) -> &str {
        &self.grant.app_slug
    }

    pub(crate) fn require(&self, permission: &'static str) -> Result<(), Error> {
        match self.grant.permissions.get(permission) {
            Some(level) if level == "write" => Ok(()),
            _ => Err(Error::MissingPermission {
                repo: self.full_name.clone(),
                permission,
            }),
        }
    }

    /// The newest token, or a fresh one if that is about to expire.
    pub(crate) async fn token(&self, repo_id: u64) -> Result<SecretString, Error> {
        let newest = self.minted().last().cloned();
        match newest {
            Some((token, expiry)) if expiry.duration_since(Timestamp::now()) > REFRESH_MARGIN => {
                Ok(token)
            }
            _ => self.fresh_token(repo_id).await,
        }
    }

    /// Narrows by ID, which a rename in the middle of a run does not change.
    pub(crate) async fn fresh_token(&self, repo_id: u64) -> Result<SecretString, Error> {
        self.mint_narrowed("repository_ids", repo_id.into()).await
    }

    pub(crate) fn held_secrets(&self) -> Vec<String> {
        let minted = self.minted();
        minted
            .iter()
            .map(|(token, _)| token.expose_secret().into())
            .collect()
    }

    /// GitHub refuses the whole request if it names a permission that was not granted.
    async fn mint_narrowed(&self, field: &str, repo: Value) -> Result<SecretString, Error> {
        let mut permissions: Map<_, _> = WANTED_PERMISSIONS
            .into_iter()
            .filter(|permission| self.require(permission).is_ok())
            .map(|permission| (permission.into(), "write".into()))
            .collect();
        if self.grant.permissions.contains_key("discussions") {
            permissions.insert("discussions".into(), "read".into());
        }
        self.mint(json!({field: [repo], "permissions": permissions}))
            .await
    }

    async fn mint(&self, scope: Value) -> Result<SecretString, Error> {
        let id = self.grant.id.to_string();
        let url = self
            .api
            .url(&["app", "installations", &id, "access_tokens"]);
        let call = Call::post(url, scope).repeatable();
        let answer = self.api.send(&call, &self.key.jwt()?).await;
        let minted: Minted = answer
            .map_err(|error| not_installed(error, &self.full_name))?
            .json()?;
        let token = SecretString::from(minted.token);
        self.minted().push((token.clone(), minted.expires_at));
        Ok(token)
    }

    fn minted(&self) -> MutexGuard<'_, Vec<(SecretString, Timestamp)>> {
        self.minted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_installed(error: Error, full_name: &str) -> Error {
    match error {
        Error::NotFound(_) => Error::AppNotInstalled(full_name.into()),
        other => other,
    }
}
