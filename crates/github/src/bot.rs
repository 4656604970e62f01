//! Who our commits, pull requests and Issues come from.

use serde::{Deserialize, Serialize};

use crate::api::Call;
use crate::{Error, Repo};

const ACTIONS_BOT: &str = "github-actions[bot]";

/// The account that the credentials act as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bot {
    pub login: String,
    /// The author name for commits.
    pub name: String,
    /// The no-reply address that links commits to the account.
    pub email: String,
}

#[derive(Deserialize)]
struct Profile {
    id: u64,
    login: String,
    name: Option<String>,
}

impl Repo {
    /// `SLUG[bot]` for an App, the user for a personal token, and `github-actions[bot]` for a
    /// token that belongs to no user.
    #[tracing::instrument(name = "github.bot", skip_all)]
    pub async fn bot(&self) -> Result<Bot, Error> {
        if let Some(installation) = self.session.installation() {
            return self
                .app_bot(format!("{}[bot]", installation.app_slug()))
                .await;
        }
        match self.profile(&["user"]).await {
            Ok(Profile { id, login, name }) => Ok(Bot {
                email: self.no_reply_address(&format!("{id}+{login}")),
                name: name
                    .filter(|name| !name.trim().is_empty())
                    .unwrap_or_else(|| login.clone()),
                login,
            }),
            Err(Error::Forbidden(_)) => self.app_bot(ACTIONS_BOT.into()).await,
            Err(error) => Err(error),
        }
    }

    async fn app_bot(&self, login: String) -> Result<Bot, Error> {
        let mailbox = match self.profile(&["users", &login]).await {
            Ok(profile) => format!("{}+{login}", profile.id),
            // The ID only links commits to the profile, which is no reason to fail a run.
            Err(Error::NotFound(_) | Error::Forbidden(_)) => login.clone(),
            Err(error) => return Err(error),
        };
        Ok(Bot {
            email: self.no_reply_address(&mailbox),
            name: login.clone(),
            login,
        })
    }

    async fn profile(&self, path: &[&str]) -> Result<Profile, Error> {
        let call = Call::get(self.session.api.url(path));
        self.session.send(&call).await?.json()
    }

    fn no_reply_address(&self, mailbox: &str) -> String {
        let host = self.info.html_url.host_str().unwrap_or_default();
        format!("{mailbox}@users.noreply.{host}")
    }
}

/// Whether `author` is the account that [`Repo::bot`] named.
///
/// A token that some App minted elsewhere looks like an Actions token but writes under that App's
/// name, so `github-actions[bot]` stands for any App. No person can have such a login.
pub(crate) fn is_bot(author: &str, bot_login: &str) -> bool {
    author.eq_ignore_ascii_case(bot_login)
        || (bot_login == ACTIONS_BOT && author.ends_with("[bot]"))
}
