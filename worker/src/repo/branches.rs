//! Reading and creating branches on the target.

use std::collections::BTreeMap;

use outrider_proto::bad_input;

use super::{Checkout, Remote};
use crate::halt::Halt;

impl Checkout {
    /// Asks the remote for leave to push, and pushes nothing.
    pub async fn check_may_push(&self, remote: &Remote) -> Result<(), Halt> {
        let push = remote.git(self.git_dir(), "push", &["--dry-run"]).await?;
        match push.args(["refs/none/*:refs/none/*"]).run().await {
            Err(refused) if refused.says("returned error: 403") => Err(bad_input!(
                "The GitHub token may not push to this repository. Give it write access to contents."
            )
            .into()),
            // Any other trouble shows at the push itself, which can wait and try again.
            _ => Ok(()),
        }
    }

    /// The remote's branches whose names start with `prefix`, and their commits.
    pub async fn remote_branches(
        &self,
        remote: &Remote,
        prefix: &str,
    ) -> Result<BTreeMap<String, String>, Halt> {
        let list = remote
            .git(self.git_dir(), "ls-remote", &["--heads"])
            .await?;
        let listed = list.args([format!("refs/heads/{prefix}*")]).text().await?;
        let rows = listed
            .lines()
            .filter_map(|row| row.split_once("\trefs/heads/"));
        Ok(rows
            .map(|(commit, name)| (name.into(), commit.into()))
            .collect())
    }

    /// Whether `commit` is on the remote's `branch`, perhaps under other people's commits.
    pub async fn is_on_remote_branch(
        &self,
        remote: &Remote,
        branch: &str,
        commit: &str,
    ) -> Result<bool, Halt> {
        let fetch = remote
            .git(
                self.git_dir(),
                "fetch",
                &["--quiet", "--no-tags", "--update-shallow"],
            )
            .await?;
        fetch
            .args([format!("+refs/heads/{branch}:refs/theirs")])
            .run()
            .await?;
        self.is_ancestor(commit, "refs/theirs").await
    }

    /// Creates the branch on the remote. Returns false, with nothing changed, if the name is taken.
    pub async fn push_new_branch(
        &self,
        remote: &Remote,
        branch: &str,
        commit: &str,
    ) -> Result<bool, Halt> {
        let only_if_absent = format!("--force-with-lease=refs/heads/{branch}:");
        let push = remote
            .git(
                self.git_dir(),
                "push",
                &["--quiet", "--no-verify", &only_if_absent],
            )
            .await?;
        match push
            .args([format!("{commit}:refs/heads/{branch}")])
            .run()
            .await
        {
            Ok(()) => Ok(true),
            Err(failure)
                if ["stale info", "already exists"]
                    .iter()
                    .any(|words| failure.says(words)) =>
            {
                Ok(false)
            }
            Err(failure) => Err(failure.into()),
        }
    }
}
