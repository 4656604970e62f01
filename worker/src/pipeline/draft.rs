//! The implementing session, and taking stock of what it left.

use outrider_gates::Verdict;
use outrider_proto::text::cut;
use serde::{Deserialize, Serialize};

use super::gate::{Findings, read_change};
use super::prepare::Base;
use super::{PATCH, Run};
use crate::agent::{self, Role, SessionEnd, Task};
use crate::bundle::Replies;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::repo::DiffStat;
use crate::text::naming;
use crate::workspace::Workspace;

pub const STAGE: &str = "draft";
pub const WRITE_UP: &str = "write-up.md";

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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub tree: String,
    pub stat: DiffStat,
}

impl Draft {
    pub fn change_to_gate(&self) -> Option<&Change> {
        let is_candidate =
            matches!(self.ending, Ending::Finished { .. }) && self.secrets.is_empty();
        self.change.as_ref().filter(|_| is_candidate)
    }
}

pub async fn draft(run: &Run<'_>, base: &Base) -> Result<Draft, Halt> {
    let claim = run.claim;
    let task = Task {
        name: STAGE,
        prompt: run.bundle.prompt.clone(),
        role: Role::Implementer,
    };
    let end = agent::run(run, task).await?;
    let Captured {
        change,
        mut secrets,
        left_out,
    } = capture(claim, run.workspace, base, PATCH).await?;

    let replies = Replies::read(&run.workspace.bundle());
    let mut is_clean = |field: &str, text: &str| {
        let found = super::body::secrets_in(&claim.scanner, field, text);
        secrets.extend(found.clone());
        found.is_empty()
    };
    let title = if is_clean("the title", &replies.title) {
        replies.title.as_str()
    } else {
        ""
    };
    let ending = match (end, &replies.write_up) {
        (SessionEnd::Failed { reason, next_step }, _) => Ending::Failed { reason, next_step },
        (SessionEnd::OverBudget, _) => Ending::OverBudget,
        (SessionEnd::Finished { .. }, Some(write_up)) if is_clean("the write-up", write_up) => {
            decline(run, write_up).await?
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
    Ok(Draft {
        ending,
        title: naming::title(title, &run.inputs.lead_content),
        canary: replies
            .acknowledgement
            .contains(&run.canary)
            .then(|| run.canary.clone()),
        change,
        secrets,
    })
}

async fn decline(run: &Run<'_>, write_up: &str) -> Result<Ending, Halt> {
    let file = run.workspace.scratch(WRITE_UP)?;
    std::fs::write(&file, write_up)?;
    run.claim.keep(WRITE_UP, &file).await?;
    run.claim.note(write_up);
    let heading = write_up
        .lines()
        .find_map(|line| line.strip_prefix("# "))
        .unwrap_or("it gave no heading");
    Ok(Ending::Declined {
        heading: outrider_proto::text::one_line(heading, 200),
    })
}

pub struct Captured {
    pub change: Option<Change>,
    pub secrets: Vec<String>,
    pub left_out: Vec<String>,
}

/// Snapshots the work tree and keeps its patch as `artifact`, unless the change holds a secret.
pub async fn capture(
    claim: &Claim,
    workspace: &Workspace,
    base: &Base,
    artifact: &str,
) -> Result<Captured, Halt> {
    let checkout = workspace.checkout();
    let snapshot = checkout.snapshot().await?;
    let scanner = claim.scanner.clone();
    let scan = read_change(&checkout, &base.start, &snapshot.tree, move |change| {
        outrider_gates::secrets::check(change, &scanner)
    });
    let (scan, stat) = tokio::try_join!(scan, checkout.diff_stat(&base.start, &snapshot.tree))?;
    if scan.verdict != Verdict::Pass {
        return Ok(Captured {
            change: None,
            secrets: Findings::of(&scan.findings).lines(),
            left_out: snapshot.left_out,
        });
    }
    if stat.files > 0 {
        keep_patch(claim, workspace, &base.start, &snapshot.tree, artifact).await?;
    }
    Ok(Captured {
        change: Some(Change {
            tree: snapshot.tree,
            stat,
        }),
        secrets: Vec::new(),
        left_out: snapshot.left_out,
    })
}

pub async fn keep_patch(
    claim: &Claim,
    workspace: &Workspace,
    from: &str,
    to: &str,
    artifact: &str,
) -> Result<(), Halt> {
    let file = workspace.scratch(artifact)?;
    workspace.checkout().write_patch(from, to, &file).await?;
    claim.keep(artifact, &file).await
}
