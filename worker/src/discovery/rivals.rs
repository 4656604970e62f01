//! Runs on one target that overlap in time pass the same filters. Only the first gets the paper.

use outrider_paper::ArxivId;
use outrider_proto::Status;
use outrider_proto::record::{Outcome, State};
use outrider_proto::store::Proposal;

use crate::halt::Halt;
use crate::pipeline::Run;

pub async fn reserve(run: &Run<'_>, paper: &ArxivId) -> Result<(), Halt> {
    let (store, began) = (&run.worker.store, run.claim.record().created_at);
    let reservation = Proposal {
        run: run.claim.run.clone(),
        paper: Some(paper.clone()),
        is_published: false,
        number: None,
        branch: None,
    };
    let earlier = store
        .ledger
        .note(&run.remote.identity(), &reservation)
        .await;
    let earlier = earlier.map_err(Halt::unavailable)?;
    for rival in earlier
        .iter()
        .filter(|entry| entry.paper == reservation.paper)
    {
        let record = store
            .runs
            .get(&rival.run)
            .await
            .map_err(Halt::unavailable)?;
        let holds_it = record.is_some_and(|record| match record.state {
            State::Finished { at, .. } => rival.is_published && at > began,
            _ => true,
        });
        if holds_it {
            return Err(Outcome::new(
                Status::SkippedPrExists,
                format!("Run {} chose {paper} first.", rival.run),
                format!("See it with `outrider runs show {}`.", rival.run),
            )
            .into());
        }
    }
    Ok(())
}
