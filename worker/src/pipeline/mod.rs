//! The stages of a brief run: prepare, draft, gate, review, publish.
//!
//! Each stage's result is stored before the next begins, so a later attempt picks up from there.

mod body;
mod context;
mod draft;
mod evidence;
mod gate;
mod prepare;
mod publish;
mod review;
mod salvage;

use outrider_proto::Status;
use outrider_proto::record::Outcome;

pub use self::context::Run;
use self::evidence::Evidence;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::route::route;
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
    if let Some(published) = claim.stage_result(publish::STAGE)? {
        return Ok(published);
    }
    let run = claim
        .unless_interrupted(Run::open(worker, claim, workspace))
        .await
        .map_err(Halt::as_bad_input)?;

    let base = claim
        .stage(
            prepare::STAGE,
            claim.unless_interrupted(prepare::prepare(&run)),
        )
        .await?;
    if claim.attempt > 1 {
        salvage::resume(&run, &base).await?;
    }
    let draft = claim.stage(draft::STAGE, draft::draft(&run, &base)).await?;
    let mut evidence = Evidence {
        base,
        draft,
        gated: None,
        review: None,
    };
    if let Some(change) = evidence.draft.change_to_gate() {
        evidence.gated = Some(
            claim
                .stage(gate::STAGE, gate::gate(&run, &evidence.base, change))
                .await?,
        );
    }
    // A review costs money, so it is asked for only while the change can still be published.
    if route(evidence.verdicts(), run.channel()).publishes() {
        evidence.review = Some(claim.stage(review::STAGE, review::review(&run)).await?);
    }
    let route = route(evidence.verdicts(), run.channel());
    if route.publishes() {
        claim
            .stage(publish::STAGE, publish::publish(&run, &evidence, route))
            .await
    } else {
        Ok(evidence.outcome(route, &run))
    }
}

/// Completes the outcome of a run that is ending: keeps unstored work, and says what exists.
pub async fn wind_up(
    worker: &Worker,
    claim: &Claim,
    workspace: &Workspace,
    mut outcome: Outcome,
) -> Result<Outcome, Halt> {
    salvage::keep_unstored_work(worker, claim, workspace, PATCH).await?;
    publish::add_what_exists(&claim.record(), &mut outcome);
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
        open_whole::<draft::Draft>(result(draft::STAGE));
        open_whole::<gate::Gated>(result(gate::STAGE));
        open_whole::<review::Review>(result(review::STAGE));
        let mut outcome = open_whole(result(publish::STAGE));
        publish::add_what_exists(&record, &mut outcome);
        assert!(
            matches!(record.state, State::Finished { outcome: ended, .. } if *ended == outcome)
        );
    }
}
