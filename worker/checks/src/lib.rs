//! Runs a repository's own build, linters and tests on a change, and says whose each failure is.
//!
//! It reads git objects and command output. A [`Runner`] does the running.

mod blame;
mod check;
mod error;
mod fix;
mod git;
mod path;
mod plan;
mod proof;
mod read;
mod runner;
mod session;
mod settings;
mod step;
#[cfg(test)]
mod testing;
mod text;
mod verdict;
mod verify;

use std::path::Path;
use std::sync::Arc;

pub use error::{Error, GitError};
pub use fix::fix;
use git::{Diff, Tree};
pub use runner::{Ending, Job, Ran, Runner, Subject};
pub use verdict::{Check, Kind, Outcome, Proof, Verification};
pub use verify::verify;

/// How many failures or files a result names.
const MAX_LISTED: usize = 20;

/// The commands that check `tree`, as a person would type them at its root. It blocks on git.
pub fn commands(git_dir: &Path, tree: &str) -> Result<Vec<(Kind, String)>, GitError> {
    let mut tools = plan::tools(&Tree::read(git_dir, tree)?);
    tools.sort_by_key(|tool| tool.kind);
    Ok(tools
        .iter()
        .map(|tool| (tool.kind, tool.typed(&tool.plain)))
        .collect())
}

impl Subject<'_> {
    /// Reads both trees, and plans from them.
    async fn read<T: Send + 'static>(
        &self,
        plan: impl FnOnce(&Diff) -> Result<T, GitError> + Send + 'static,
    ) -> Result<(Arc<Diff>, T), GitError> {
        let (git_dir, base, head) = (
            self.git_dir.to_owned(),
            self.base.to_owned(),
            self.head.to_owned(),
        );
        blocking(move || {
            let diff = Diff::read(&git_dir, &base, &head)?;
            let planned = plan(&diff)?;
            Ok((Arc::new(diff), planned))
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, GitError> + Send + 'static,
) -> Result<T, GitError> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished.map_err(std::io::Error::from)?
}
