//! The candidates of a run: ranked or named, filtered, and scanned for licences.

use outrider_full_text::Missing;
use outrider_paper::{ArxivId, Tier};
use outrider_profile::Profile;
use outrider_proto::Status;
use outrider_proto::inputs::{Confidence, Pin};
use outrider_proto::record::Outcome;
use outrider_proto::text::one_line;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::filters::{self, Filters, Rule};
use super::outside::Outside;
use super::prior::Prior;
use super::source::{Interest, Source};
use super::{is_named, listing, outside, reading, refines, summary};
use crate::blocking;
use crate::halt::Halt;
use crate::pipeline::{Base, Run, history_of};

pub const STAGE: &str = "pool";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pool {
    pub interest: Interest,
    /// Most relevant first.
    pub candidates: Vec<Candidate>,
    pub dropped: Vec<Dropped>,
    /// How the run ends, if no candidate is left.
    pub ending: Option<Outcome>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Dropped {
    pub id: ArxivId,
    pub title: String,
    pub relevance: f32,
    pub rule: Rule,
}

impl Dropped {
    fn of(candidate: &Candidate, rule: Rule) -> Self {
        Self {
            id: candidate.paper.id.clone(),
            title: candidate.paper.title.clone(),
            relevance: candidate.relevance,
            rule,
        }
    }
}

/// What the target has seen before.
pub struct Past {
    pub prior: Prior,
    landed: Vec<ArxivId>,
}

impl Past {
    pub async fn read(run: &Run<'_>, base: &Base) -> Result<Self, Halt> {
        let landed = async {
            history_of(run, base)
                .await?
                .landed_papers(&base.commit)
                .await
        };
        let (prior, landed) = tokio::try_join!(listing::prior(run, &base.bot_login), landed)?;
        Ok(Self { prior, landed })
    }

    pub fn filters(&self, run: &Run<'_>) -> Filters<'_> {
        Filters {
            lowest_tier: match run.inputs.min_confidence {
                Confidence::High => Tier::High,
                Confidence::Moderate => Tier::Moderate,
                Confidence::Low => Tier::Low,
            },
            prior: (!refines(&run.inputs)).then_some(&self.prior),
            landed: &self.landed,
        }
    }

    /// A revert does not undo it: the paper has had its turn.
    fn has_landed(&self, paper: &ArxivId) -> bool {
        self.landed.contains(paper) || self.prior.direction().0.contains(paper)
    }
}

pub async fn gather(run: &Run<'_>, base: &Base) -> Result<Pool, Halt> {
    let source = Source::open(run).await?;
    let (profile, past) = tokio::try_join!(profile(run, base), Past::read(run, base))?;
    let mut pool = Pool {
        interest: source.interest(&profile).await?,
        ..Pool::default()
    };
    if is_named(&run.inputs) {
        match named(run, base, &source, &past).await? {
            Ok(candidate) => pool.candidates.push(candidate),
            Err(ending) => pool.ending = Some(ending),
        }
        return Ok(pool);
    }
    let ranked = source.ranked(&profile, &past.prior).await?;
    let (kept, dropped) = admit(run, base, &past, ranked).await?;
    (pool.candidates, pool.dropped) = (filters::merge_families(kept), dropped);
    // With no selection, nobody could give a reason to draft it again.
    if let [only] = &pool.candidates[..]
        && only.earlier_draft.is_some()
    {
        pool.dropped.push(Dropped::of(only, Rule::Drafted));
        pool.candidates.clear();
    }
    run.claim.note(&format!(
        "Of {} ranked papers, {} are candidates.",
        pool.candidates
            .iter()
            .map(|one| 1 + one.family.len())
            .sum::<usize>()
            + pool.dropped.len(),
        pool.candidates.len()
    ));
    if pool.candidates.is_empty() {
        pool.ending = Some(nothing_left(run, &pool.dropped));
    }
    Ok(pool)
}

async fn profile(run: &Run<'_>, base: &Base) -> Result<Profile, Halt> {
    let git_dir = history_of(run, base).await?.git_dir().to_owned();
    let commit = base.commit.clone();
    let profile = blocking(move || Profile::of(&git_dir, &commit)).await;
    Ok(profile.map_err(anyhow::Error::from)?)
}

/// Filters before the licence scan, to spare its lookups, and after it, with the links that it found.
pub async fn admit(
    run: &Run<'_>,
    base: &Base,
    past: &Past,
    mut candidates: Vec<Candidate>,
) -> Result<(Vec<Candidate>, Vec<Dropped>), Halt> {
    let (filters, mut dropped) = (past.filters(run), Vec::new());
    let mut keep = |candidate: &Candidate| {
        let rule = filters.dropping(candidate);
        dropped.extend(rule.map(|rule| Dropped::of(candidate, rule)));
        rule.is_none()
    };
    candidates.retain(&mut keep);
    outside::scan_quickly(run, base, &mut candidates).await?;
    candidates.retain(&mut keep);
    for candidate in candidates.iter_mut().filter(|_| !refines(&run.inputs)) {
        candidate.earlier_draft = past.prior.draft_of(&candidate.paper.id);
    }
    Ok((candidates, dropped))
}

/// The paper that a pin or a search names, or how the run ends without one.
async fn named(
    run: &Run<'_>,
    base: &Base,
    source: &Source<'_>,
    past: &Past,
) -> Result<Result<Candidate, Outcome>, Halt> {
    let text = run.inputs.search_method.as_deref().unwrap_or_default();
    let typed = ArxivId::with_version(text)
        .ok()
        .map(|(id, version)| Pin(id, version));
    let pin = run.inputs.pin_arxiv.clone().or(typed);
    let found = match &pin {
        Some(Pin(id, _)) => source.look_up(id).await?,
        None => source.search(text, 1).await?.pop(),
    };
    let no_paper = |reason: String, next_step| {
        let status = match run.inputs.pin_arxiv {
            Some(_) => Status::SkippedPinArxivUnresolvable,
            None => Status::SkippedNoMethodMatch,
        };
        Ok(Err(Outcome::new(status, reason, next_step)))
    };
    let (mut candidate, version) = match (found, pin) {
        (Some(found), pin) => (found, pin.and_then(|Pin(_, version)| version)),
        (None, Some(Pin(id, _))) => {
            return no_paper(format!("arXiv has no paper {id}."), "Check the id.");
        }
        (None, None) => {
            return no_paper(
                format!("No stored paper matches \"{}\".", one_line(text, 200)),
                "Try `outrider search query` with other words, or name the paper with --pin-arxiv.",
            );
        }
    };
    let paper = &mut candidate.paper;
    if past.has_landed(&paper.id) && !refines(&run.inputs) {
        return Ok(Err(Outcome::new(
            Status::SkippedArxivAlreadyLanded,
            format!(
                "Outrider's change for {} has been merged already.",
                paper.id
            ),
            "To build on it, say what is missing with --lead-content.",
        )));
    }
    let latest = paper.version;
    paper.version = version.or(latest);
    let is_in_doubt = paper.version > latest && latest.is_some();
    if is_in_doubt {
        let text = reading::full_text(run, Outside::of(run, base).await?, paper).await;
        if let Err(Missing::None(_)) = text {
            return no_paper(
                format!("arXiv has no such version of {}.", paper.id),
                "Leave out the version.",
            );
        }
    }
    // A look-up by id has no flag for it, only the authors' comment.
    let is_withdrawn = paper.withdrawn || paper.comments.to_lowercase().contains("been withdrawn");
    if is_withdrawn && paper.version >= latest {
        return no_paper(
            format!("Its authors have withdrawn {}.", paper.id),
            "To implement it all the same, pin an earlier version, such as v1.",
        );
    }
    Ok(Ok(candidate))
}

fn nothing_left(run: &Run<'_>, dropped: &[Dropped]) -> Outcome {
    let status = filters::status_after(dropped.iter().map(|one| one.rule));
    let best = dropped.iter().map(|one| one.relevance).fold(0.0, f32::max);
    let (reason, advice) = match status {
        Status::SkippedLowConfidence => (
            format!(
                "No paper in the window reaches `{}`. The best has a relevance of {best:.2}.",
                run.inputs.min_confidence
            ),
            "Describe what you are after with `outrider interests create`, or widen --lookback or --min-confidence.",
        ),
        _ => (
            "Each relevant paper in the window has had a PR, an Issue or a draft.".into(),
            "Widen --lookback or --candidate-pool, or run one again with --pin-arxiv.",
        ),
    };
    Outcome::new(
        status,
        reason,
        format!("{advice} {}", summary::pointer(run)),
    )
}
