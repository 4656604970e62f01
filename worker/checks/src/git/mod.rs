//! Reading and writing git objects.

mod diff;
mod tree;

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use crate::GitError;
pub use diff::Diff;
pub use tree::{Edit, Tree};

/// A file, so that git never waits on a full pipe while it is being fed.
fn stdin_of(bytes: &[u8]) -> Result<Stdio, GitError> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

fn stdout(git: &mut Command) -> Result<Vec<u8>, GitError> {
    let output = git.output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(GitError::Failed(crate::text::one_line(&said, 500)));
    }
    Ok(output.stdout)
}

fn object_id(git: &mut Command) -> Result<String, GitError> {
    Ok(String::from_utf8_lossy(&stdout(git)?).trim().into())
}
