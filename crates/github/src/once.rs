//! Creates something at most once, on an API that has no idempotency keys.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Error;
use crate::api::Call;
use crate::bot::is_bot;
use crate::pulls::Head;
use crate::repo::Account;
use crate::session::Session;

/// The pause before each look for a write that may still be landing.
const SETTLE_PAUSES: [Duration; 3] = [
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];
const MAX_CREATES: usize = 2;

/// A pull request or Issue that exists, whether this call or an earlier one created it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opened {
    pub number: u64,
    /// Its web page.
    pub url: String,
}

/// The caller's last word before each create. An error stops the create and comes back as
/// [`Error::Fenced`].
///
/// Any `Fn() -> impl Future<Output = Result<(), E>> + Send` is one, where `E` is a standard
/// error, an `anyhow::Error` or a string.
pub trait Fence: Send + Sync {
    fn check(&self) -> impl Future<Output = Result<(), Error>> + Send;
}

impl<F, Check, E> Fence for F
where
    F: Fn() -> Check + Send + Sync,
    Check: Future<Output = Result<(), E>> + Send,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    async fn check(&self) -> Result<(), Error> {
        self().await.map_err(|error| Error::Fenced(error.into()))
    }
}

/// A pull request or an Issue, in a list or as the answer to a create.
#[derive(Deserialize)]
pub(crate) struct Posted {
    number: u64,
    html_url: String,
    body: Option<String>,
    /// Null once the account is deleted.
    user: Option<Account>,
    /// Set on the answers of the pull request routes.
    pub(crate) head: Option<Head>,
    /// Set on the pull requests in a list of Issues.
    pub(crate) pull_request: Option<IgnoredAny>,
}

impl Posted {
    pub(crate) fn has_marker(&self, marker: &str) -> bool {
        self.body.as_ref().is_some_and(|body| body.contains(marker))
    }

    pub(crate) fn is_by(&self, bot_login: &str) -> bool {
        self.user
            .as_ref()
            .is_some_and(|user| is_bot(&user.login, bot_login))
    }
}

impl From<Posted> for Opened {
    fn from(thread: Posted) -> Self {
        Self {
            number: thread.number,
            url: thread.html_url,
        }
    }
}

/// Without its marker in the body, a write could not be recognised later.
pub(crate) fn require_marker(body: &str, marker: &str) -> Result<(), Error> {
    if marker.trim().is_empty() || !body.contains(marker) {
        return Err(Error::BadInput(
            "the body must contain its marker, and the marker must not be empty".into(),
        ));
    }
    Ok(())
}

/// A create, and the way to tell whether it has landed.
pub(crate) struct Once<'a> {
    pub(crate) session: &'a Session,
    pub(crate) create: Call,
    pub(crate) list: Url,
    pub(crate) is_ours: &'a (dyn Fn(&Posted) -> bool + Sync),
}

impl Once<'_> {
    /// Look, fence, create. A failed look ends the call, so it never leads to a create.
    pub(crate) async fn run(&self, may_exist: bool, fence: impl Fence) -> Result<Opened, Error> {
        let mut found = self.look().await?;
        if found.is_none() && may_exist {
            found = self.look_while_settling().await?;
        }
        let mut creates = 0;
        loop {
            if let Some(opened) = found {
                return Ok(opened);
            }
            fence.check().await?;
            creates += 1;
            let error = match self.send_create().await {
                Err(error @ (Error::Unavailable(_) | Error::BadAnswer(_) | Error::PullExists)) => {
                    error
                }
                certain => return certain,
            };
            tracing::info!(%error, "the create may have landed; looking for it");
            found = self.look_while_settling().await?;
            let may_resend = creates < MAX_CREATES && matches!(error, Error::Unavailable(_));
            if found.is_none() && !may_resend {
                return Err(error);
            }
        }
    }

    async fn send_create(&self) -> Result<Opened, Error> {
        let created: Posted = self.session.send(&self.create).await?.json()?;
        Ok(created.into())
    }

    async fn look(&self) -> Result<Option<Opened>, Error> {
        let found = self.session.find(self.list.clone(), self.is_ours).await?;
        Ok(found.map(Opened::from))
    }

    async fn look_while_settling(&self) -> Result<Option<Opened>, Error> {
        for pause in SETTLE_PAUSES {
            tokio::time::sleep(pause).await;
            if let Some(opened) = self.look().await? {
                return Ok(Some(opened));
            }
        }
        Ok(None)
    }
}
