use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::api::Call;
use crate::once::{Once, Posted, require_marker};
use crate::{Error, Fence, Opened, Repo};

/// `since` comes from our clock and is compared with GitHub's.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug)]
pub struct NewIssue<'a> {
    /// At most 256 characters.
    pub title: &'a str,
    /// At most 65,536 characters, with `marker` among them.
    pub body: &'a str,
    /// A hidden HTML comment that identifies this write.
    pub marker: &'a str,
    /// A time before the first attempt at this write, such as the run's creation. Issues
    /// untouched since then are not read.
    pub since: Timestamp,
}

impl Repo {
    /// Opens the Issue unless it exists: one in any state that has the marker and is by
    /// `bot_login`. `may_exist` is as for [`Repo::open_pull_once`].
    #[tracing::instrument(name = "github.open_issue", skip_all)]
    pub async fn open_issue_once(
        &self,
        issue: NewIssue<'_>,
        bot_login: &str,
        may_exist: bool,
        fence: impl Fence,
    ) -> Result<Opened, Error> {
        require_marker(issue.body, issue.marker)?;
        let fields = json!({"title": issue.title, "body": issue.body});
        let since = issue.since.checked_sub(CLOCK_MARGIN).unwrap_or(issue.since);
        // The list is read, not searched, because the search index lags behind writes.
        let mut list = self.url(&["issues"]);
        list.query_pairs_mut()
            .append_pair("state", "all")
            .append_pair("since", &format!("{since:.0}"));
        // Anyone can copy a marker into an Issue, so the author has to match as well.
        let is_ours = |listed: &Posted| {
            listed.pull_request.is_none()
                && listed.has_marker(issue.marker)
                && listed.is_by(bot_login)
        };
        let once = Once {
            session: &self.session,
            create: Call::post(self.url(&["issues"]), fields),
            list,
            is_ours: &is_ours,
        };
        once.run(may_exist, fence).await
    }

    /// Adds labels to a pull request or Issue and keeps those it has. Safe to repeat.
    #[tracing::instrument(name = "github.add_labels", skip(self))]
    pub async fn add_labels(&self, number: u64, labels: &[&str]) -> Result<(), Error> {
        // GitHub refuses an empty list.
        if !labels.is_empty() {
            let url = self.url(&["issues", &number.to_string(), "labels"]);
            let call = Call::post(url, json!({"labels": labels})).repeatable();
            self.session.send(&call).await?;
        }
        Ok(())
    }
}
