//! What a newcomer should know about a repository, gathered without a model.
//!
//! [`gather`] reads one commit's git objects, and [`render`] writes `ORIENTATION.md` from them.
//! No work tree is read and nothing from the repository is run.

mod discussions;
mod excerpt;
mod guides;
mod layout;
mod notes;
mod page;
mod samples;
mod tooling;
mod tree;
pub mod untrusted;

use std::io;
use std::path::Path;

use serde::Serialize;

pub use layout::{Overview, overview};
pub use notes::clean_notes;
pub use outrider_github::{Discussion, MergedPull};
pub use page::{Extras, render};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run git: {0}. Check that it is installed and on PATH")]
    Io(#[from] io::Error),

    #[error("git cannot read {0}. Check that the repository holds that commit in full")]
    Unreadable(String),
}

/// What one commit says about itself. It is small, however large the repository is.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Repository {
    guides: guides::Guides,
    tooling: tooling::Tooling,
    samples: samples::Samples,
    environment_notes: Option<String>,
}

impl Repository {
    /// `ENVIRONMENTS.md`, else `ENVIRONMENT.md`, through [`clean_notes`]. It is not wrapped.
    pub fn environment_notes(&self) -> Option<String> {
        self.environment_notes.clone()
    }
}

/// Reads `commit` from `git_dir`, which may be bare. Blocks.
pub fn gather(git_dir: &Path, commit: &str) -> Result<Repository, Error> {
    let tree = tree::Tree::open(git_dir, commit)?;
    Ok(Repository {
        guides: guides::gather(&tree)?,
        tooling: tooling::gather(&tree)?,
        samples: samples::gather(&tree)?,
        environment_notes: notes::gather(&tree)?,
    })
}
