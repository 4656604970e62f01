//! Runs on the local stack, and the proof that they succeeded.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tokio::process::Command;

use crate::rig::{ACK, BRIEF, EDIT, Ran, Rig, Script, text, until};

/// Each run gets a title, and so a branch, of its own.
pub fn script() -> Script {
    Script::of(&[&ACK.replace("goodbye too", "goodbye $SRANDOM"), EDIT])
}

/// `verb` is `run` or `trigger`.
pub fn submission(rig: &Rig, verb: &str, repo: &str) -> Command {
    rig.command(&[verb, "--repo", repo, "--brief", BRIEF, "--json"])
}

pub async fn succeed(rig: &Rig, args: &[&str]) -> Ran {
    let ran = rig.outrider(args).await;
    assert_eq!(ran.code, 0, "{args:?}: {ran:#?}");
    ran
}

/// The run as JSON, once GitHub shows its draft PR with the agent's edit and the review.
#[track_caller]
pub fn published(rig: &Rig, repo: &str, ran: &Ran) -> Value {
    let run = ran.ended("pr_opened_brief", 0);
    let branch = text(&run["branch"]);
    let pulls = rig.github.pulls(repo);
    let pull = pulls.iter().find(|pull| pull.head == branch).unwrap();
    assert!(pull.draft);
    crate::assert_has!(pull.body, "The greeter now says goodbye.");
    assert_edited(rig, repo, branch);
    run
}

#[track_caller]
pub fn assert_edited(rig: &Rig, repo: &str, branch: &str) {
    let changed = crate::rig::git(
        &rig.github.git_dir(repo),
        &["diff", "--name-only", "HEAD", branch],
    );
    assert_eq!(changed, "greeting.txt");
}

/// The folders of the runs that the worker has not yet cleared away.
pub fn run_folders(rig: &Rig) -> Vec<PathBuf> {
    let entries = fs::read_dir(rig.home().join("workers/0/runs")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// Keeps one sample's clean-up and unwritten pages out of the next sample's time.
pub async fn settle(rig: &Rig) {
    until(|| run_folders(rig).is_empty()).await;
    rustix::fs::syncfs(fs::File::open(&rig.dir).unwrap()).unwrap();
}
