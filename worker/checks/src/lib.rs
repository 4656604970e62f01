//! Runs a repository's own build, linters and tests on a change, and says whose each failure is.
//!
//! It reads git objects and command output. A [`Runner`] does the running.

mod error;
mod runner;
mod verdict;

use std::path::Path;

pub use error::{Error, GitError};
pub use runner::{Ending, Job, Ran, Runner, Subject};
pub use verdict::{Check, Kind, Outcome, Proof, Verification};

/// The head tree after the repository's formatters and fixers, if they changed it.
pub async fn fix<R: Runner>(_: Subject<'_>, _: &R) -> Result<Option<String>, Error<R::Error>> {
    Ok(None)
}

/// Checks the change.
pub async fn verify<R: Runner>(_: Subject<'_>, _: &R) -> Result<Verification, Error<R::Error>> {
    let reason = "No checks are implemented yet.".into();
    Ok(Verification {
        checks: Vec::new(),
        proof: Proof::NotTried { reason },
    })
}

/// The commands that check `tree`, as a person would type them at its root. It blocks on git.
pub fn commands(_git_dir: &Path, _tree: &str) -> Result<Vec<(Kind, String)>, GitError> {
    Ok(Vec::new())
}
