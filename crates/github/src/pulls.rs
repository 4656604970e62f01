use serde::Deserialize;
use serde_json::json;

use crate::api::Call;
use crate::once::{Once, Posted, require_marker};
use crate::{Error, Fence, Opened, Repo};

/// A pull request between two branches of one repository.
#[derive(Clone, Copy, Debug)]
pub struct NewPull<'a> {
    /// At most 256 characters.
    pub title: &'a str,
    /// At most 65,536 characters, with `marker` among them.
    pub body: &'a str,
    /// The pushed branch.
    pub head: &'a str,
    /// The pushed commit. It tells this pull request from an older one whose branch had the name.
    pub head_commit: &'a str,
    pub base: &'a str,
    /// A hidden HTML comment that identifies this write.
    pub marker: &'a str,
    pub draft: bool,
}

#[derive(Deserialize)]
pub(crate) struct Head {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    /// Null once a fork is deleted.
    repo: Option<HeadRepo>,
}

#[derive(Deserialize)]
struct HeadRepo {
    id: u64,
}

impl Head {
    pub(crate) fn branch_in(&self, repo_id: u64) -> Option<&str> {
        (self.repo.as_ref()?.id == repo_id).then_some(&self.branch)
    }
}

impl Repo {
    /// Opens the pull request unless it exists: one from `head`, in any state, that has the
    /// marker or is by `bot_login` at `head_commit`.
    ///
    /// Set `may_exist` if an earlier call, even one that failed, may have sent the create. The
    /// search then goes on for 7 s, in case that write lands late.
    #[tracing::instrument(name = "github.open_pull", skip_all, fields(head = pull.head))]
    pub async fn open_pull_once(
        &self,
        pull: NewPull<'_>,
        bot_login: &str,
        may_exist: bool,
        fence: impl Fence,
    ) -> Result<Opened, Error> {
        require_marker(pull.body, pull.marker)?;
        let fields = json!({
            "title": pull.title,
            "body": pull.body,
            "head": pull.head,
            "base": pull.base,
            "draft": pull.draft,
        });
        let mut list = self.url(&["pulls"]);
        list.query_pairs_mut()
            .append_pair("state", "all")
            .append_pair("head", &format!("{}:{}", self.info.owner, pull.head));
        // GitHub ignores a `head` filter that it cannot resolve, so the head is checked here too.
        let is_ours = |listed: &Posted| {
            listed.head.as_ref().is_some_and(|head| {
                let is_our_commit = head.sha == pull.head_commit && listed.is_by(bot_login);
                head.branch_in(self.info.id) == Some(pull.head)
                    && (listed.has_marker(pull.marker) || is_our_commit)
            })
        };
        let once = Once {
            session: &self.session,
            create: Call::post(self.url(&["pulls"]), fields),
            list,
            is_ours: &is_ours,
        };
        once.run(may_exist, fence).await
    }
}
