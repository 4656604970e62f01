//! The record of each write to a target, stored before the write is made.

use anyhow::Context;
use outrider_proto::record::{Link, Outcome, PushedBranch, RunRecord};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::claim::{Claim, is_cancelled};
use crate::halt::Halt;

pub const BRANCH: &str = "branch";
pub const PULL: &str = "pull";
pub const ISSUE: &str = "issue";

#[derive(Serialize, Deserialize)]
pub struct BranchIntent {
    pub branch: PushedBranch,
    pub is_pushed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct OpenIntent {
    pub opened: Option<Link>,
}

pub fn intent<T: DeserializeOwned>(record: &RunRecord, key: &str) -> Option<T> {
    T::deserialize(record.intents.get(key)?).ok()
}

/// A cancel is checked in the same write, so that either it or the first intent wins.
pub async fn intend(claim: &Claim, key: &str, intent: &impl Serialize) -> Result<(), Halt> {
    let intent = serde_json::to_value(intent).context("cannot store an intent")?;
    let recorded = claim.write(|record| {
        (!is_cancelled(record)).then(|| record.intents.insert(key.into(), intent.clone()))
    });
    recorded.await?.map(drop).ok_or_else(Halt::cancelled)
}

/// Links the outcome to whatever has been written, however the run ended.
pub fn add_what_exists(record: &RunRecord, outcome: &mut Outcome) {
    (outcome.pull, outcome.issue, outcome.branch) = what_exists(record);
}

/// The PR, the Issue and the branch.
pub fn what_exists(record: &RunRecord) -> (Option<Link>, Option<Link>, Option<PushedBranch>) {
    let opened = |key| intent::<OpenIntent>(record, key).and_then(|intent| intent.opened);
    let branch = intent::<BranchIntent>(record, BRANCH)
        .filter(|intent| intent.is_pushed)
        .map(|intent| intent.branch);
    (opened(PULL), opened(ISSUE), branch)
}
