//! The implementing sessions, and taking stock of what each left.

use std::fs;

use outrider_proto::store::Content;
use outrider_proto::text::{cut, one_line};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::change::{self, Change, Held};
use super::evidence::Evidence;
use super::install::Installed;
use super::prepare::Base;
use super::rounds::Round;
use super::rows::Row;
use super::subject::Subject;
use super::{Run, briefing, install, salvage};
use crate::agent::{self, Role, SessionEnd, Task};
use crate::bundle::Replies;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::text::{naming, render};
use crate::workspace::{self, Workspace};

pub const STAGE: &str = "draft";
pub const WRITE_UP: &str = "write-up.md";
/// Holds the tree that this worker's copy of the conversation ends at.
const CONVERSATION_END: &str = "conversation-end";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Draft {
    pub ending: Ending,
    pub title: String,
    /// The canary, if the agent returned it.
    pub canary: Option<String>,
    /// `None` if it holds a secret, and so was not stored.
    pub change: Option<Change>,
    pub secrets: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    Finished { last_words: String },
    Declined { heading: String },
    Failed { reason: String, next_step: String },
    OverBudget,
}

impl Draft {
    pub fn change_to_gate(&self) -> Option<&Change> {
        let is_candidate =
            matches!(self.ending, Ending::Finished { .. }) && self.secrets.is_empty();
        self.change.as_ref().filter(|_| is_candidate)
    }
}

pub async fn draft(
    run: &Run<'_>,
    base: &Base,
    subject: &Subject,
    installed: &Installed,
) -> Result<Draft, Halt> {
    let task = async {
        change::check_out(run, base, None).await?;
        let prompt = briefing::hand_out(run, base, subject, installed).await?;
        implementer(run, base, prompt, false).await
    };
    let end = agent::run(run, STAGE, Box::pin(task)).await?;
    take_stock(run, base, subject, end, Round(0), None).await
}

/// Goes on with the conversation. Only a worker that does not have it starts a new one.
pub async fn repair(
    run: &Run<'_>,
    before: &Evidence<'_>,
    faults: &[Row],
    round: Round,
) -> Result<Draft, Halt> {
    let base = before.base;
    let drafted = before.draft.change.as_ref();
    let task = async {
        change::check_out(run, base, before.change()).await?;
        let opening = briefing::hand_out(run, base, before.subject, before.installed).await?;
        let ended_at = fs::read_to_string(run.workspace.scratch(CONVERSATION_END)?).ok();
        let continues = ended_at.as_ref() == drafted.map(|change| &change.tree);
        let prompt = json!({
            "opening": (!continues).then_some(opening),
            "faults": faults,
            "is_tidied": before.gated.as_ref().is_some_and(|gated| gated.is_tidied),
        });
        implementer(run, base, render("repair.md", &prompt), continues).await
    };
    if let Some(patch) = drafted.and_then(|change| change.patch.as_ref()) {
        let name = format!("{}.patch", before.round.session());
        run.claim.list_as(&name, patch).await;
    }
    let repaired = async {
        let end = agent::run(run, &round.session(), Box::pin(task)).await?;
        take_stock(run, base, before.subject, end, round, Some(&before.draft)).await
    };
    let reason = match repaired.await {
        Ok(repaired) => return Ok(repaired),
        Err(halt) => run.claim.showable(&halt.into_failure()?),
    };
    // The change so far still stands.
    salvage::keep_unstored_work(run.worker, run.claim, run.workspace, "").await?;
    let next_step = String::new();
    Ok(Draft {
        ending: Ending::Failed { reason, next_step },
        ..before.draft.clone()
    })
}

async fn implementer<'r>(
    run: &'r Run<'_>,
    base: &Base,
    prompt: String,
    continues: bool,
) -> Result<Task<'r>, Halt> {
    let environment = install::environment(run, base).await?.as_ref().ok();
    workspace::remove(run.workspace.scratch(CONVERSATION_END)?).await?;
    if !continues {
        workspace::remove(run.workspace.conversation()).await?;
    }
    *run.held.lock().await = Held::Edits;
    let role = Role::Implementer {
        environment,
        continues,
    };
    Ok(Task { prompt, role })
}

async fn take_stock(
    run: &Run<'_>,
    base: &Base,
    subject: &Subject,
    end: SessionEnd,
    round: Round,
    before: Option<&Draft>,
) -> Result<Draft, Halt> {
    let claim = run.claim;
    let Captured { change, left_out } = capture(claim, run.workspace, base, &round.patch()).await?;
    if let Ok(change) = &change {
        fs::write(run.workspace.scratch(CONVERSATION_END)?, &change.tree)?;
        *run.held.lock().await = Held::Tree(change.tree.clone());
    }
    let mut secrets = change.as_ref().err().cloned().unwrap_or_default();

    let replies = Replies::read(&run.workspace.bundle());
    let mut is_clean = |field: &str, text: &str| {
        let found = super::body::secrets_in(&claim.scanner, field, text);
        secrets.extend(found.clone());
        found.is_empty()
    };
    let title = match (is_clean("the title", &replies.title), before) {
        (true, Some(before)) if replies.title.trim().is_empty() => &before.title,
        (true, _) => &replies.title,
        (false, _) => "",
    };
    let ending = match (end, &replies.write_up) {
        (
            SessionEnd::Failed {
                reason, next_step, ..
            },
            _,
        ) => Ending::Failed { reason, next_step },
        (SessionEnd::OverBudget, _) => Ending::OverBudget,
        (SessionEnd::Finished { .. }, Some(write_up)) if is_clean("the write-up", write_up) => {
            decline(claim, write_up).await?
        }
        (SessionEnd::Finished { .. }, _) if !left_out.is_empty() => Ending::Failed {
            reason: claim.showable(&format!(
                "The change cannot be committed whole: {}.",
                left_out[..left_out.len().min(5)].join("; ")
            )),
            next_step: "Say in the brief what should not be generated, and run again.".into(),
        },
        (SessionEnd::Finished { text, .. }, _) if !is_clean("the agent's last message", &text) => {
            Ending::Finished {
                last_words: String::new(),
            }
        }
        (SessionEnd::Finished { text, .. }, _) => Ending::Finished {
            last_words: cut(&text, 1000).into(),
        },
    };
    let canary = match before {
        Some(before) => before.canary.clone(),
        None => Some(run.canary.clone()).filter(|sent| replies.acknowledgement.contains(sent)),
    };
    Ok(Draft {
        ending,
        title: naming::title(title, &run.inputs.lead_content, subject.paper()),
        canary,
        change: change.ok(),
        secrets,
    })
}

async fn decline(claim: &Claim, write_up: &str) -> Result<Ending, Halt> {
    let content = Content::Bytes(write_up.as_bytes());
    claim.keep(WRITE_UP, content).await?;
    claim.note(write_up);
    let heading = write_up
        .lines()
        .find_map(|line| line.strip_prefix("# "))
        .unwrap_or("it gave no heading");
    Ok(Ending::Declined {
        heading: one_line(heading, 200),
    })
}

/// What the agent wrote when it declined.
pub async fn write_up(claim: &Claim) -> Result<String, Halt> {
    let mut text = Vec::new();
    if let Some(stored) = claim.record().artifacts.get(WRITE_UP) {
        claim.download(stored, &mut text).await?;
    }
    Ok(String::from_utf8_lossy(&text).into())
}

pub struct Captured {
    /// Or where it holds secrets.
    pub change: Result<Change, Vec<String>>,
    pub left_out: Vec<String>,
}

/// Snapshots the work tree and keeps its patch as `artifact`, unless the change holds a secret.
pub async fn capture(
    claim: &Claim,
    workspace: &Workspace,
    base: &Base,
    artifact: &str,
) -> Result<Captured, Halt> {
    let mut snapshot = workspace.checkout().snapshot().await?;
    // A snapshot deletes what it leaves out, so a second one would find the change whole.
    let memo = workspace.scratch(&format!("{artifact}.left-out"))?;
    let earlier = fs::read_to_string(&memo).unwrap_or_default();
    snapshot.left_out.extend(earlier.lines().map(String::from));
    fs::write(memo, snapshot.left_out.join("\n"))?;
    let change = change::store(claim, workspace, base, snapshot.tree).await?;
    if let Some(patch) = change.iter().find_map(|change| change.patch.as_ref()) {
        claim.list_as(artifact, patch).await;
    }
    Ok(Captured {
        change,
        left_out: snapshot.left_out,
    })
}
