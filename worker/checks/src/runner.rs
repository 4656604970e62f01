//! What the checks need from their caller: a place to run repository code.

use std::path::Path;
use std::time::Duration;

/// Runs each job in a fresh container with no network.
pub trait Runner: Sync {
    type Error;

    /// `on_line` gets each line of stdout as it comes, without its newline.
    fn run(
        &self,
        job: Job,
        on_line: impl FnMut(&[u8]) + Send,
    ) -> impl Future<Output = Result<Ran, Self::Error>> + Send;
}

#[derive(Clone, Debug)]
pub struct Job {
    /// A few words for a progress line.
    pub label: String,
    /// The tree to check out, writable, at the working directory.
    pub tree: String,
    /// For bash. It can outgrow the 128 KiB that one argument may have, so pass it on stdin.
    pub script: String,
    /// The script times each check itself; this covers them all.
    pub time: Duration,
    /// Whether to return the working directory as [`Ran::tree_after`].
    pub keep_edits: bool,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub ending: Ending,
    pub tree_after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i64),
    TimedOut,
    /// What was used up, as in "memory".
    OverLimit(String),
}

/// The change to check.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// Trees are added to it.
    pub git_dir: &'a Path,
    /// A tree's id.
    pub base: &'a str,
    /// A tree's id.
    pub head: &'a str,
    /// For each check.
    pub time: Duration,
}

impl Subject<'_> {
    pub const DEFAULT_TIME: Duration = Duration::from_secs(300);
}
