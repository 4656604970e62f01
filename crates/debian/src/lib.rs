//! Fetches Debian packages from the host's own mirror, as any user, and leaves the
//! system's apt sources, lists and installed packages as they are.

mod apt;
mod mirrors;
mod workbench;

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub use crate::apt::Apt;
pub use crate::workbench::Workbench;

/// Runs a program and returns its stdout. A failure quotes the end of its stderr.
#[tracing::instrument(skip_all, fields(program = ?command.as_std().get_program()))]
pub async fn stdout_of(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}):\n{}",
        output.status,
        last_lines(&String::from_utf8_lossy(&output.stderr))
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The end of an installer's log, which is where it says what went wrong.
pub fn last_lines(log: &str) -> &str {
    const LINES: usize = 12;
    let log = log.trim_end();
    let cut = log.rmatch_indices('\n').nth(LINES - 1);
    cut.map_or(log, |(newline, _)| &log[newline + 1..])
}
