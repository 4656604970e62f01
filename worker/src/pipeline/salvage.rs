//! Picking up after an attempt that did not finish.

use outrider_proto::store::Content;

use super::prepare::{self, Base};
use super::rounds::Round;
use super::{Run, draft};
use crate::agent::SessionFolder;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::workspace::Workspace;
use crate::{Worker, reaper};

/// Keeps what an unfinished session left, before the session starts again.
pub async fn resume(run: &Run<'_>) -> Result<(), Halt> {
    restart_session(run.worker, run.claim, run.workspace, run.claim.attempt).await
}

/// For a worker that is stopping. The next attempt may be on another machine.
pub async fn keep_for_next_attempt(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
) -> Result<(), Halt> {
    restart_session(worker, claim, workspace, claim.attempt + 1).await
}

async fn restart_session(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    in_attempt: u32,
) -> Result<(), Halt> {
    // A session with a receipt has finished, and its stage captures the work tree as it is.
    if let Some((session, _)) = unstored_session(claim, workspace)
        && session.receipt().is_none()
    {
        let prefix = format!("before-attempt-{in_attempt}-");
        keep_unstored_work(worker, claim, workspace, &prefix).await?;
        claim.write_result(|_| ()).await?;
        session.remove()?;
    }
    Ok(())
}

/// The implementing session that began on this worker and whose stage has no result.
fn unstored_session(claim: &Claim, workspace: &Workspace) -> Option<(SessionFolder, Round)> {
    SessionFolder::all(workspace)
        .filter(|session| session.has_begun() && !claim.has_finished(&session.name()))
        .find_map(|session| Round::of_session(&session.name()).map(|round| (session, round)))
}

/// Keeps what a session on this worker left, if no stage's result holds it. A failure that would
/// only come again is noted, so that the run can end.
pub async fn keep_unstored_work(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    prefix: &str,
) -> Result<(), Halt> {
    match try_to_keep(worker, claim, workspace, prefix).await {
        Err(Halt::Ended(failed)) => {
            let reason = failed.reason;
            claim.note(&format!("The unfinished diff could not be kept. {reason}"));
            Ok(())
        }
        other => other,
    }
}

async fn try_to_keep(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    prefix: &str,
) -> Result<(), Halt> {
    for session in SessionFolder::all(workspace).filter(SessionFolder::has_begun) {
        let name = format!("{prefix}{}", session.artifact_name());
        if !claim.has_artifact(&session.artifact_name()).await {
            let transcript = session.transcript();
            claim.keep(&name, Content::File(&transcript)).await?;
        }
    }
    let Some((_, round)) = unstored_session(claim, workspace) else {
        return Ok(());
    };
    let Some(base) = claim.stage_result::<Base>(prepare::STAGE).await? else {
        return Ok(());
    };
    // The session may have ended because Docker failed, with its container still running.
    reaper::remove_containers_of(worker, &claim.run, claim.attempt).await?;
    let artifact = format!("{prefix}{}", round.patch());
    let captured = draft::capture(claim, workspace, &base, &artifact).await?;
    if captured.change.is_err() {
        claim.note("The unfinished diff holds what looks like a credential, so it is not kept.");
    }
    Ok(())
}
