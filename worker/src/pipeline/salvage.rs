//! Picking up after an attempt that did not finish.

use anyhow::anyhow;

use super::draft::{self, Draft};
use super::gate::{self, Gated};
use super::prepare::{self, Base};
use super::{PATCH, Run};
use crate::agent::SessionFolder;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::repo::Mirror;
use crate::workspace::Workspace;
use crate::{Worker, reaper};

/// Brings this worker's checkout to where the stored results say that the run is.
pub async fn resume(run: &Run<'_>, base: &Base) -> Result<(), Halt> {
    let claim = run.claim;
    let session = SessionFolder::of(run.workspace, draft::STAGE);
    let tree = match claim.stage_result::<Draft>(draft::STAGE)? {
        // The agent has finished, and its work tree is still here to be captured.
        None if session.receipt().is_some() => return Ok(()),
        None => {
            keep_unstored_work(
                run.worker,
                claim,
                run.workspace,
                &format!("before-attempt-{}.patch", claim.attempt),
            )
            .await?;
            claim.write_result(|_| ()).await?;
            session.remove()?;
            base.start_tree.clone()
        }
        Some(draft) => match (
            claim.stage_result::<Gated>(gate::STAGE)?,
            draft.change_to_gate(),
        ) {
            (Some(gated), _) => gated.change.tree,
            (None, Some(change)) => change.tree.clone(),
            (None, None) => return Ok(()),
        },
    };
    claim.unless_interrupted(restore(run, base, &tree)).await
}

async fn restore(run: &Run<'_>, base: &Base, tree: &str) -> Result<(), Halt> {
    let patch = run.workspace.scratch(PATCH)?;
    let is_patched = tree != base.start_tree;
    if is_patched {
        run.claim.fetch(PATCH, &patch).await?;
    }
    let mirror = Mirror::lock(&run.worker.config.home, &run.remote).await?;
    mirror.update(&base.start, None).await?;
    if prepare::check_out(run, mirror, &base.start, is_patched.then_some(&patch)).await? != tree {
        return Err(anyhow!("the stored patch does not give back the tree that was gated").into());
    }
    Ok(())
}

/// Keeps what a session on this worker left, if no stage's result holds it.
pub async fn keep_unstored_work(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    artifact: &str,
) -> Result<(), Halt> {
    for session in SessionFolder::all(workspace).filter(SessionFolder::has_begun) {
        if !claim.has_artifact(&session.artifact_name()).await {
            claim
                .keep(&session.artifact_name(), &session.transcript())
                .await?;
        }
    }
    let is_unstored = SessionFolder::of(workspace, draft::STAGE).has_begun()
        && claim.stage_result::<Draft>(draft::STAGE)?.is_none();
    let Some(base) = claim
        .stage_result::<Base>(prepare::STAGE)?
        .filter(|_| is_unstored)
    else {
        return Ok(());
    };
    // The session may have ended because Docker failed, with its container still running.
    reaper::remove_containers_of(worker, &claim.run, claim.attempt).await?;
    match draft::capture(claim, workspace, &base, artifact).await {
        Ok(captured) if captured.change.is_none() => {
            claim.note("The unfinished diff holds what looks like a credential, so it is not kept.")
        }
        Ok(_) => {}
        Err(Halt::Ended(failed)) => claim.note(&format!(
            "The unfinished diff could not be kept. {}",
            failed.reason
        )),
        Err(halt) => return Err(halt),
    }
    Ok(())
}
