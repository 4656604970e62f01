//! Drafts a change and judges it, then sends what is wrong back to the agent a few times.

use serde::Serialize;

use super::draft::{self, Draft, Ending};
use super::evidence::Evidence;
use super::install::Installed;
use super::prepare::Base;
use super::subject::Subject;
use super::{PATCH, Run, gate, review, verify};
use crate::halt::Halt;

/// 0 is the first draft, and each repair adds one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Round(pub u32);

impl Round {
    /// The name of a stage, a session or a file in this round.
    pub fn name(self, stem: &str) -> String {
        match self.0 {
            0 => stem.into(),
            round => format!("{stem}-{round}"),
        }
    }

    /// The implementing session, and its stage.
    pub fn session(self) -> String {
        self.name(if self.0 == 0 { draft::STAGE } else { "repair" })
    }

    pub fn of_session(name: &str) -> Option<Self> {
        match name.strip_prefix("repair-") {
            Some(round) => round.parse().ok().map(Self),
            None => (name == draft::STAGE).then_some(Self(0)),
        }
    }

    /// The artifact that holds what the round's session left.
    pub fn patch(self) -> String {
        match self.0 {
            0 => PATCH.into(),
            _ => format!("{}.patch", self.session()),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Repair {
    /// The titles of the checks that were sent back.
    pub faults: Vec<&'static str>,
    /// Why its result is not the one that stands.
    pub set_aside: Option<String>,
}

pub async fn best_change<'a>(
    run: &Run<'_>,
    base: &'a Base,
    subject: &'a Subject,
    installed: &'a Installed,
) -> Result<Evidence<'a>, Halt> {
    let claim = run.claim;
    let first = draft::draft(run, base, subject, installed);
    let first = claim.stage(&Round(0).session(), first).await?;
    let mut latest = judge(
        run,
        Evidence::new(base, subject, installed, Round(0), first),
    )
    .await?;
    let mut best = latest.clone();
    let mut repairs = Vec::new();

    while may_repair(run, &latest) {
        let round = Round(latest.round.0 + 1);
        let faults = latest.faults();
        let repair = draft::repair(run, &latest, &faults, round);
        let repaired = claim.stage(&round.session(), repair).await?;
        let mut record = |set_aside| {
            let faults = faults.iter().map(|fault| fault.title).collect();
            repairs.push(Repair { faults, set_aside });
        };
        if let Some(mut reason) = why_useless(&repaired, &latest) {
            if !repaired.secrets.is_empty() {
                reason += " What it left held what looks like a credential, and was dropped. If that is real, rotate it.";
                claim.note(&reason);
            }
            record(Some(reason));
            break;
        }
        latest = judge(
            run,
            Evidence::new(base, subject, installed, round, repaired),
        )
        .await?;
        // A secret or a blocked path decides the run, whichever session brought it.
        let is_usable = latest.verdicts().is_usable();
        let why_worse = latest.why_worse_than(&best).filter(|_| is_usable);
        record(why_worse.map(String::from));
        if why_worse.is_none() {
            best = latest.clone();
        }
    }
    best.repairs = repairs;

    if let Some(patch) = best.change().and_then(|change| change.patch.as_ref()) {
        claim.list_as(PATCH, patch).await;
    }
    if best.review.is_none() && best.gated.is_some() && best.route(run).publishes() {
        best.review = Some(review::review(run, &best).await?);
    }
    Ok(best)
}

async fn judge<'a>(run: &Run<'_>, mut evidence: Evidence<'a>) -> Result<Evidence<'a>, Halt> {
    let (round, base) = (evidence.round, evidence.base);
    let Some(change) = evidence.draft.change_to_gate() else {
        return Ok(evidence);
    };
    let gate = gate::gate(run, base, change, round);
    let gated = run.claim.stage(&round.name(gate::STAGE), gate).await?;
    let change = gated.change.clone();
    evidence.gated = Some(gated);
    if !evidence.verdicts().is_usable() {
        return Ok(evidence);
    }

    // A review costs money, so it waits if the change is already bound for repair or for nowhere.
    let is_worth_a_review = !may_repair(run, &evidence) && evidence.route(run).publishes();
    let review = async {
        match is_worth_a_review {
            true => review::review(run, &evidence).await.map(Some),
            false => Ok(None),
        }
    };
    let stage = round.name(verify::STAGE);
    let verify = run
        .claim
        .stage(&stage, verify::verify(run, base, &change, round));
    // Neither is dropped halfway, since a review that has begun is paid for.
    let (verified, review) = tokio::join!(verify, review);
    (evidence.verified, evidence.review) = (Some(verified?), review?);
    Ok(evidence)
}

fn may_repair(run: &Run<'_>, evidence: &Evidence) -> bool {
    evidence.round.0 < run.inputs.max_repairs.0
        && evidence.verdicts().allows_repair()
        && !evidence.faults().is_empty()
}

/// Why a repair gives nothing new to judge.
fn why_useless(repaired: &Draft, before: &Evidence) -> Option<String> {
    let is_same = |tree| before.change().is_some_and(|change| change.tree == tree);
    match (&repaired.ending, &repaired.change) {
        (Ending::Failed { reason, .. }, _) => Some(reason.clone()),
        (Ending::OverBudget, _) => Some("The budget ran out.".into()),
        _ if !repaired.secrets.is_empty() => None,
        (Ending::Declined { heading }, _) => Some(format!("The agent gave up: {heading}")),
        (Ending::Finished { last_words }, Some(change)) if is_same(change.tree.as_str()) => {
            Some(format!("The agent changed nothing. It said: {last_words}"))
        }
        (_, Some(change)) if change.stat.files == 0 => {
            Some("The agent took the whole change back.".into())
        }
        _ => None,
    }
}
