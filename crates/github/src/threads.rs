//! Reading a repository's Issues and pull requests.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::api::Call;
use crate::bot::is_bot;
use crate::pulls::Head;
use crate::{Error, Repo};

const MAX_COMMENTS: &str = "30";

/// An Issue or a pull request.
#[derive(Clone, Debug)]
pub struct Thread {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// `None` for an Issue.
    pub pull: Option<PullState>,
    author: Option<Author>,
    association: String,
}

#[derive(Clone, Debug)]
pub struct PullState {
    pub is_merged: bool,
    /// `None` if it comes from a fork.
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Author {
    login: String,
}

#[derive(Deserialize)]
struct Listed {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    created_at: Timestamp,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    user: Option<Author>,
    #[serde(default)]
    author_association: String,
    head: Option<Head>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    user: Option<Author>,
    body: Option<String>,
}

impl Thread {
    /// Whether the bot, an installed App or a maintainer wrote it, and so no stranger.
    pub fn is_by_insider(&self, bot_login: &str) -> bool {
        let is_a_bot = |by: &Author| is_bot(&by.login, bot_login) || by.login.ends_with("[bot]");
        self.author.as_ref().is_some_and(is_a_bot)
            || matches!(&*self.association, "OWNER" | "MEMBER" | "COLLABORATOR")
    }

    /// GitHub may show a private member of the organisation as a contributor.
    pub fn is_by_contributor(&self) -> bool {
        self.association == "CONTRIBUTOR"
    }
}

/// How far a reading of the lists has come. After a failure it can be stored, and go on later.
#[derive(Debug, Serialize, Deserialize)]
pub struct Walk {
    since: Option<Timestamp>,
    /// The next page of each list that has one.
    pages: Vec<Url>,
}

impl Repo {
    /// Of every Issue and pull request that has changed since `since`, or of all of them.
    pub fn walk(&self, since: Option<Timestamp>) -> Walk {
        // In these orders, a change during the walk makes an item come twice, never not at all.
        let order = match since {
            Some(_) => "sort=updated&direction=desc",
            None => "sort=created&direction=asc",
        };
        let lists = self
            .info
            .has_issues
            .then_some("issues")
            .into_iter()
            .chain(["pulls"]);
        let pages = lists.map(|list| {
            let mut first = self.url(&[list]);
            first.set_query(Some(&format!("state=all&per_page=100&{order}")));
            first
        });
        Walk {
            since,
            pages: pages.collect(),
        }
    }

    /// Hands `each` the rest of the walk.
    #[tracing::instrument(name = "github.threads", skip_all)]
    pub async fn threads(
        &self,
        walk: &mut Walk,
        mut each: impl FnMut(Thread),
    ) -> Result<(), Error> {
        while let Some(url) = walk.pages.last() {
            let (page, mut next) = self.page::<Listed>(url.clone()).await?;
            for listed in page {
                if walk.since.is_some_and(|since| listed.updated_at < since) {
                    next = None;
                } else if listed.pull_request.is_none() {
                    each(self.thread_from(listed));
                }
            }
            walk.pages.pop();
            walk.pages.extend(next);
        }
        Ok(())
    }

    /// An Issue or pull request with its first comments, as text.
    #[tracing::instrument(name = "github.discussion_of", skip(self))]
    pub async fn discussion_of(&self, number: u64) -> Result<String, Error> {
        let number = number.to_string();
        let call = Call::get(self.url(&["issues", &number]));
        let listed: Listed = self.session.send(&call).await?.json()?;
        let mut comments = self.url(&["issues", &number, "comments"]);
        comments
            .query_pairs_mut()
            .append_pair("per_page", MAX_COMMENTS);
        let (comments, _) = self.page::<Comment>(comments).await?;
        let opening = Comment {
            user: listed.user,
            body: listed.body,
        };
        let said = [opening].into_iter().chain(comments).map(|comment| {
            let login = comment.user.map(|user| user.login).unwrap_or_default();
            format!("\n\n{login}: {}", comment.body.unwrap_or_default())
        });
        let said: String = said.collect();
        Ok(format!("{} ({}){said}", listed.title, listed.state))
    }

    async fn page<T: serde::de::DeserializeOwned>(
        &self,
        url: Url,
    ) -> Result<(Vec<T>, Option<Url>), Error> {
        self.session.send(&Call::get(url)).await?.page().await
    }

    fn thread_from(&self, listed: Listed) -> Thread {
        Thread {
            pull: listed.head.map(|head| PullState {
                is_merged: listed.merged_at.is_some(),
                branch: head.branch_in(self.info.id).map(String::from),
            }),
            number: listed.number,
            url: listed.html_url,
            title: listed.title,
            body: listed.body.unwrap_or_default(),
            is_open: listed.state == "open",
            created_at: listed.created_at,
            updated_at: listed.updated_at,
            author: listed.user,
            association: listed.author_association,
        }
    }
}
