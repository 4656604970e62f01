//! Tokens, and what each may do.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use rand::distr::{Alphanumeric, SampleString};

use crate::app_key::APP_ID;
use crate::repository::Repository;
use crate::{ACTIONS_LOGIN, APP_LOGIN, USER_LOGIN};

pub(crate) type Permissions = BTreeMap<String, String>;

/// A token that the App minted.
#[derive(Clone, Debug)]
pub struct InstallationToken {
    pub token: String,
    /// The account whose installation minted it.
    pub owner: String,
    /// `None` if it reaches every repository of the installation.
    pub repository_ids: Option<Vec<u64>>,
    /// Such as `contents` to `write`.
    pub permissions: BTreeMap<String, String>,
    pub expires_at: Timestamp,
}

pub(crate) struct Access {
    pub(crate) user_token: String,
    pub(crate) actions_token: String,
    pub(crate) app_permissions: Permissions,
    pub(crate) token_lifetime: Duration,
    pub(crate) minted: Vec<InstallationToken>,
    /// Each account that has been asked about; an installation's ID is its place here, plus one.
    installations: Vec<String>,
}

impl Access {
    pub(crate) fn new() -> Self {
        let writable = ["contents", "issues", "pull_requests", "workflows"];
        Self {
            user_token: format!("ghp_{}", random(36)),
            actions_token: long_token(),
            app_permissions: permissions(&writable.map(|name| (name, "write"))),
            token_lifetime: Duration::from_secs(3600),
            minted: Vec::new(),
            installations: Vec::new(),
        }
    }

    pub(crate) fn caller(&self, token: &str) -> Option<Caller> {
        if token == self.user_token {
            return Some(Caller::User);
        }
        if token == self.actions_token {
            return Some(Caller::Actions);
        }
        let minted = self.minted.iter().find(|minted| minted.token == token)?;
        (minted.expires_at > Timestamp::now()).then(|| Caller::App(minted.clone()))
    }

    pub(crate) fn installation_id(&mut self, owner: &str) -> usize {
        let known = self.installations.iter().position(|known| known == owner);
        1 + known.unwrap_or_else(|| {
            self.installations.push(owner.into());
            self.installations.len() - 1
        })
    }

    pub(crate) fn installation_owner(&self, id: usize) -> Option<String> {
        self.installations.get(id.checked_sub(1)?).cloned()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Read,
    Write,
}

pub(crate) enum Caller {
    User,
    Actions,
    App(InstallationToken),
}

impl Caller {
    pub(crate) fn login(&self) -> &'static str {
        match self {
            Self::User => USER_LOGIN,
            Self::Actions => ACTIONS_LOGIN,
            Self::App(_) => APP_LOGIN,
        }
    }

    pub(crate) fn sees(&self, repo: &Repository) -> bool {
        match self {
            Self::User => repo.settings.visible,
            Self::Actions => true,
            Self::App(token) => {
                let ids = token.repository_ids.as_ref();
                repo.settings.app_installed
                    && token.owner == repo.owner
                    && ids.is_none_or(|ids| ids.contains(&repo.id))
            }
        }
    }

    pub(crate) fn may(&self, level: Level, permission: &str, repo: &Repository) -> bool {
        match (self, level, permission) {
            (Self::App(token), ..) => grants(&token.permissions, permission, level),
            (_, _, "workflows") => false,
            (_, Level::Write, "contents") => repo.settings.can_push,
            _ => true,
        }
    }
}

pub(crate) fn grants(permissions: &Permissions, permission: &str, level: Level) -> bool {
    let granted = permissions.get(permission).map(String::as_str);
    match level {
        Level::Read => granted.is_some() || permission == "metadata",
        Level::Write => granted == Some("write"),
    }
}

pub(crate) fn permissions(pairs: &[(&str, &str)]) -> Permissions {
    pairs
        .iter()
        .map(|&(name, level)| (name.into(), level.into()))
        .collect()
}

/// An installation token in the `ghs_APPID_JWT` form, of about 520 characters.
pub(crate) fn long_token() -> String {
    let jwt = [33, 385, 86].map(random).join(".");
    format!("ghs_{APP_ID}_eyJ{jwt}")
}

fn random(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}
