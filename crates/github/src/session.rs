//! Requests made with one repository's credentials.

use secrecy::SecretString;
use serde::de::DeserializeOwned;
use url::Url;

use crate::Error;
use crate::api::{Answer, Api, Call};
use crate::installation::Installation;

const PAGE_SIZE: &str = "100";
const MAX_PAGES: usize = 200;

pub(crate) enum Credentials {
    Token(SecretString),
    App {
        installation: Box<Installation>,
        repo_id: u64,
    },
}

pub(crate) struct Session {
    pub(crate) api: Api,
    pub(crate) credentials: Credentials,
}

impl Session {
    pub(crate) async fn send(&self, call: &Call) -> Result<Answer, Error> {
        let (installation, repo_id) = match &self.credentials {
            Credentials::Token(token) => return self.api.send(call, token).await,
            Credentials::App {
                installation,
                repo_id,
            } => (installation, *repo_id),
        };
        let token = installation.token(repo_id).await?;
        match self.api.send(call, &token).await {
            // A 401 means that nothing was done, so even a create may be sent again.
            Err(Error::BadCredentials(_)) => {
                let token = installation.fresh_token(repo_id).await?;
                self.api.send(call, &token).await
            }
            result => result,
        }
    }

    /// The first item of a list that is `wanted`. `None` means that every page was read.
    pub(crate) async fn find<T: DeserializeOwned>(
        &self,
        mut url: Url,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, Error> {
        // Oldest first, so that what is created meanwhile does not move items between pages.
        url.query_pairs_mut().extend_pairs([
            ("sort", "created"),
            ("direction", "asc"),
            ("per_page", PAGE_SIZE),
        ]);
        for _ in 0..MAX_PAGES {
            let (items, next) = self.send(&Call::get(url)).await?.page().await?;
            match (items.into_iter().find(&wanted), next) {
                (None, Some(next)) => url = next,
                (found, _) => return Ok(found),
            }
        }
        Err(Error::BadAnswer(format!(
            "a list has more than {MAX_PAGES} pages"
        )))
    }

    pub(crate) fn installation(&self) -> Option<&Installation> {
        match &self.credentials {
            Credentials::Token(_) => None,
            Credentials::App { installation, .. } => Some(installation),
        }
    }
}
