//! The stages of a run: prepare, find a paper if there is no brief, install, rounds of drafting and judging, publish.
//!
//! Each stage's result is stored before the next begins, so a later attempt picks up from there.

mod body;
mod briefing;
mod change;
mod context;
mod draft;
mod evidence;
mod gate;
mod install;
mod intents;
mod jobs;
mod lead;
mod outbox;
mod outcome;
mod prepare;
mod publish;
mod review;
mod rounds;
mod rows;
mod salvage;
mod subject;
mod verify;

use outrider_proto::Status;
use outrider_proto::inputs::{Inputs, Mode};
use outrider_proto::record::Outcome;

pub use self::body::secrets_in;
pub use self::briefing::environment_notes;
pub use self::change::{check_out, history_of};
pub use self::context::Run;
pub use self::outcome::{over_budget, secret_found};
pub use self::prepare::Base;
pub use self::salvage::keep_for_next_attempt;
pub use self::subject::Subject;
use crate::claim::Claim;
use crate::discovery::{self, cadence};
use crate::halt::Halt;
use crate::route::Cause;
use crate::workspace::Workspace;
use crate::{Worker, reaper};

/// The artifact that holds the change, as a patch on the commit that the agent started from.
const PATCH: &str = "change.patch";
const MAX_CRASHES: u32 = 5;

pub async fn run(worker: &Worker, claim: &Claim, workspace: &Workspace) -> Result<Outcome, Halt> {
    if claim.attempt > 1 {
        reaper::remove_containers_of(worker, &claim.run, claim.attempt).await?;
        if claim.record().crashes >= MAX_CRASHES {
            let reason = format!("Workers died {MAX_CRASHES} times while working on this run.");
            return Ok(Outcome::new(
                Status::Error,
                reason,
                "Look for the cause in the workers' logs.",
            ));
        }
        claim.note(&format!(
            "Attempt {} picks up where the last one stopped.",
            claim.attempt
        ));
    }
    if let Some(published) = claim.stage_result(publish::STAGE).await? {
        return Ok(published);
    }
    let run = claim
        .unless_interrupted(Run::open(worker, claim, workspace))
        .await
        .map_err(Halt::into_bad_input)?;

    let is_brief = run.inputs.mode == Mode::Brief;
    if !is_brief && !discovery::is_named(&run.inputs) && run.inputs.rate_limit_days > 0 {
        let guard = claim.unless_interrupted(cadence::guard(&run));
        // A run that has waited, and paid for nothing yet, looks again.
        let held_back = match claim.has_finished(cadence::STAGE) && claim.record().spend.calls == 0
        {
            true => guard.await?,
            false => claim.stage(cadence::STAGE, guard).await?,
        };
        if let Some(outcome) = held_back {
            return Ok(outcome);
        }
    }
    let prepare = claim.unless_interrupted(prepare::prepare(&run));
    let base = claim.stage(prepare::STAGE, prepare).await?;
    if claim.attempt > 1 {
        salvage::resume(&run).await?;
    }
    if is_brief {
        return implement(&run, &base, &Subject::of_brief(&run, &base).await?).await;
    }
    let (assignment, without_code) = Box::pin(discovery::discover(&run, &base)).await?;
    let subject = Subject::Paper(assignment.into());
    match without_code {
        Some(cause) => {
            claim
                .stage(
                    publish::STAGE,
                    lead::publish(&run, &base, &subject, cause, ""),
                )
                .await
        }
        None => implement(&run, &base, &subject).await,
    }
}

async fn implement(run: &Run<'_>, base: &Base, subject: &Subject) -> Result<Outcome, Halt> {
    let claim = run.claim;
    let install = claim.unless_interrupted(install::install(run, base));
    let installed = claim.stage(install::STAGE, install).await?;
    let evidence = Box::pin(rounds::best_change(run, base, subject, &installed)).await?;

    let route = evidence.route(run);
    if route.cause == Cause::Declined && subject.paper().is_some() {
        let write_up = draft::write_up(claim).await?;
        let publish = lead::publish(run, base, subject, route.cause, &write_up);
        claim.stage(publish::STAGE, publish).await
    } else if route.publishes() {
        claim
            .stage(publish::STAGE, publish::publish(run, &evidence, route))
            .await
    } else {
        Ok(evidence.outcome(route, run))
    }
}

/// Completes the outcome of a run that is ending: keeps unstored work, and says what exists.
pub async fn wind_up(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    mut outcome: Outcome,
) -> Result<Outcome, Halt> {
    salvage::keep_unstored_work(worker, claim, workspace, "").await?;
    let record = claim.record();
    intents::add_what_exists(&record, &mut outcome);
    let is_paper = Inputs::parse(&record.inputs).is_ok_and(|inputs| inputs.mode != Mode::Brief);
    if is_paper && outcome.status == Status::BriefFailed {
        outcome.status = Status::Error;
    }
    if outcome.branch.is_none() && claim.has_artifact(PATCH).await {
        outcome.next_step += &format!(" The diff is kept: `outrider runs diff {}`.", claim.run);
    }
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use outrider_proto::record::{RunRecord, State};
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;

    fn open_whole<T: Serialize + DeserializeOwned>(stored: &Value) -> T {
        let opened = T::deserialize(stored).unwrap();
        assert_eq!(&json!(opened), stored);
        opened
    }

    #[test]
    fn a_record_of_format_1_opens_whole() {
        let stored = serde_json::from_str(include_str!("../../samples/format-1.json")).unwrap();
        let record: RunRecord = open_whole(&stored);
        let result = |stage| record.stage_result(stage).unwrap();
        open_whole::<prepare::Base>(result(prepare::STAGE));
        open_whole::<install::Installed>(result(install::STAGE));
        for [draft, gate, verify] in [
            ["draft", "gate", "verify"],
            ["repair-1", "gate-1", "verify-1"],
        ] {
            open_whole::<draft::Draft>(result(draft));
            open_whole::<gate::Gated>(result(gate));
            open_whole::<verify::Verified>(result(verify));
        }
        open_whole::<review::Review>(result("review-1"));
        let mut outcome = open_whole(result(publish::STAGE));
        intents::add_what_exists(&record, &mut outcome);
        assert!(
            matches!(record.state, State::Finished { outcome: ended, .. } if *ended == outcome)
        );
    }
}
