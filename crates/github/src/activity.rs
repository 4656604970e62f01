//! What has been going on in a repository: merged pull requests and Discussions.

use std::cmp::Reverse;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::Call;
use crate::{Error, Repo};

const MERGED_PULLS: usize = 10;
/// This is only background, so a run does not wait long for it.
const PATIENCE: Duration = Duration::from_secs(10);
/// GitHub's name for a deleted account.
const GHOST: &str = "ghost";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// The last 10, newest first.
    pub merged_pulls: Vec<MergedPull>,
    /// The 15 most recently active. A fork that has Discussions turned off gives its parent's.
    pub discussions: Vec<Discussion>,
    /// Why something is missing, one line each.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MergedPull {
    pub number: u64,
    /// A bot's name ends in `[bot]`.
    pub author: String,
    pub title: String,
    pub labels: Vec<String>,
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Discussion {
    pub number: u64,
    pub title: String,
    pub category: String,
    pub url: String,
    pub body: String,
}

impl Repo {
    /// One GraphQL call. It never fails: what cannot be read is left out, and
    /// [`Activity::problems`] says why.
    #[tracing::instrument(name = "github.activity", skip_all)]
    pub async fn activity(&self) -> Activity {
        let answer = tokio::time::timeout(PATIENCE, self.query_activity()).await;
        let late = || Error::Unavailable(format!("no answer in {} s", PATIENCE.as_secs()));
        let activity = answer.unwrap_or_else(|_| Err(late()));
        activity.unwrap_or_else(|error| Activity {
            problems: vec![error.to_string()],
            ..Activity::default()
        })
    }

    async fn query_activity(&self) -> Result<Activity, Error> {
        let query = json!({
            "query": include_str!("activity.graphql"),
            "variables": {"owner": self.info.owner, "name": self.info.name},
        });
        let call = Call::post(self.session.api.graphql_url(), query).repeatable();
        let answer = self.session.send(&call).await?;
        let Reply { data, errors } = answer.json()?;
        let Data { merged, own, fork } = data.unwrap_or_default();
        let (forum, unused) = match fork {
            Some(fork) if !fork.has_discussions_enabled => (fork.parent, "own"),
            _ => (own, "fork"),
        };
        let mut problems: Vec<_> = errors
            .iter()
            .filter(|problem| problem.path.first().is_none_or(|alias| alias != unused))
            .map(|problem| answer.quote(&problem.describe()))
            .collect();
        problems.dedup();
        Ok(Activity {
            merged_pulls: merged.map(Merged::newest).unwrap_or_default(),
            discussions: forum.map(Forum::open_discussions).unwrap_or_default(),
            problems,
        })
    }
}

#[derive(Deserialize)]
struct Reply {
    data: Option<Data>,
    #[serde(default)]
    errors: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
    #[serde(default)]
    path: Vec<serde_json::Value>,
}

impl Problem {
    fn describe(&self) -> String {
        let what = match self.path.first().and_then(|alias| alias.as_str()) {
            Some("merged") => "merged pull requests",
            Some(_) => "Discussions",
            None => "merged pull requests or Discussions",
        };
        format!("GitHub did not list {what}: {}", self.message)
    }
}

#[derive(Default, Deserialize)]
struct Data {
    merged: Option<Merged>,
    own: Option<Forum>,
    fork: Option<Fork>,
}

#[derive(Deserialize)]
struct Connection<T> {
    nodes: Option<Vec<Option<T>>>,
}

impl<T> Connection<T> {
    fn items(self) -> impl Iterator<Item = T> {
        self.nodes.into_iter().flatten().flatten()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Merged {
    pull_requests: Connection<PullNode>,
}

impl Merged {
    fn newest(self) -> Vec<MergedPull> {
        let mut pulls: Vec<_> = self.pull_requests.items().collect();
        pulls.sort_by_key(|pull| Reverse(pull.merged_at));
        let newest = pulls.into_iter().take(MERGED_PULLS);
        newest.map(MergedPull::from).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullNode {
    number: u64,
    title: String,
    body: String,
    merged_at: Option<Timestamp>,
    author: Option<Actor>,
    labels: Option<Connection<Named>>,
}

impl From<PullNode> for MergedPull {
    fn from(pull: PullNode) -> Self {
        let labels = pull.labels.into_iter().flat_map(Connection::items);
        Self {
            number: pull.number,
            author: match pull.author {
                // Unlike REST, GraphQL leaves this ending off.
                Some(Actor { kind, login }) if kind == "Bot" => format!("{login}[bot]"),
                Some(Actor { login, .. }) => login,
                None => GHOST.into(),
            },
            title: pull.title,
            labels: labels.map(|label| label.name).collect(),
            body: pull.body,
        }
    }
}

#[derive(Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fork {
    has_discussions_enabled: bool,
    parent: Option<Forum>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Forum {
    has_discussions_enabled: bool,
    discussions: Connection<DiscussionNode>,
}

impl Forum {
    fn open_discussions(self) -> Vec<Discussion> {
        let nodes = self.discussions.items();
        let shown = nodes.filter(|_| self.has_discussions_enabled);
        let discussions = shown.map(|node| Discussion {
            number: node.number,
            title: node.title,
            category: node.category.name,
            url: node.url,
            body: node.body,
        });
        discussions.collect()
    }
}

#[derive(Deserialize)]
struct DiscussionNode {
    number: u64,
    title: String,
    body: String,
    url: String,
    category: Named,
}
