//! How close each paper is to what the team works on, on a scale that all repositories share.

use crate::pool::Pool;
use crate::schema;
use crate::subject::{self, Known, Subject};
use crate::vector::Vector;

/// The closeness at which an ordinary paper has relevance 0.6.
pub(crate) const MODERATE_CLOSENESS: f32 = 0.035;

/// What a window's best papers reach by chance, and what shows a real subject.
const REPOSITORY_PEAKS: (f32, f32) = (0.055, 0.075);
/// A short text matches less by chance.
const INTEREST_PEAKS: (f32, f32) = (0.04, 0.055);
/// A repository that cites this many papers follows research, whatever the window holds.
const RESEARCH_CITATIONS: f32 = 4.0;
/// So does one that uses this many of the phrases of papers, from chance to certainty.
const RESEARCH_PHRASES: (f32, f32) = (11.0, 19.0);
/// What closeness counts for when it may all be chance.
const LEAST_TRUST: f32 = 0.15;
/// How much of the repository's say an interest takes away.
const INTEREST_PRECEDENCE: f32 = 0.5;
/// The share of a window that should be moderately close to a research library.
const FULL_SHARE: f32 = 0.025;
const MAX_STRETCH: f32 = 2.0;
const DIRECTION_WEIGHT: f32 = 0.4;

/// One figure for each member of `pool`.
pub(crate) fn of(pool: &Pool, subject: &Subject, citations: usize) -> Vec<f32> {
    let repository = pool.excess(&subject.repository);
    let interest = pool.excess(&subject.interest);
    let follows_research =
        ramp(citations as f32, 1.0, RESEARCH_CITATIONS).max(fluency(pool, &subject.repository));
    let real_repository = reality(&repository, REPOSITORY_PEAKS).max(follows_research);
    let real_interest = reality(&interest, INTEREST_PEAKS);

    let trust = |reality: f32| LEAST_TRUST + (1.0 - LEAST_TRUST) * reality;
    let say = trust(real_repository) * (1.0 - INTEREST_PRECEDENCE * real_interest);
    let both = repository.iter().zip(interest);
    let both =
        both.map(|(repository, interest)| say * repository + trust(real_interest) * interest);
    let both: Vec<_> = both.collect();

    let stretch = 1.0 + follows_research * shortfall(&both);
    let (merged, closed) = (
        likeness(pool, &subject.merged),
        likeness(pool, &subject.closed),
    );
    let direction = merged
        .iter()
        .zip(closed)
        .map(|(merged, closed)| merged - closed);
    let all = both.iter().zip(direction);
    all.map(|(both, direction)| (stretch * both + DIRECTION_WEIGHT * direction).max(0.0))
        .collect()
}

/// From 0 to 1: whether a repository uses the phrases of papers. One or two, such as "open
/// source", show nothing.
fn fluency(pool: &Pool, repository: &Vector) -> f32 {
    const FULL_PHRASE: f32 = 2e-5;
    let phrases = pool
        .usual_phrases(repository)
        .map(|share| ramp(share, 0.0, FULL_PHRASE));
    ramp(phrases.sum(), RESEARCH_PHRASES.0, RESEARCH_PHRASES.1)
}

/// From 0 to 1: whether the closest papers are closer than chance would make them.
fn reality(excess: &[f32], (chance, real): (f32, f32)) -> f32 {
    let few = (excess.len() / 300).max(1);
    let peak = descending(excess).iter().take(few).sum::<f32>() / few as f32;
    ramp(peak, chance, real)
}

/// By what part closeness must grow to fill a pool. A profile of many themes is close to none.
fn shortfall(closeness: &[f32]) -> f32 {
    let papers = closeness.len() as f32;
    let last = descending(closeness)
        .get((papers * FULL_SHARE) as usize)
        .copied();
    let stretch = MODERATE_CLOSENESS / last.unwrap_or(0.0).max(f32::EPSILON);
    // A small window may well hold nothing of use.
    (stretch.clamp(1.0, MAX_STRETCH) - 1.0) * ramp(papers, 200.0, 1000.0)
}

/// How much each member is like `papers`. A verdict says nothing new about its own paper.
fn likeness(pool: &Pool, papers: &[Known]) -> Vec<f32> {
    let sum = subject::sum(papers);
    let mut excess = pool.excess(&sum);
    let length = sum.length().max(1.0);
    let serials: Vec<_> = papers
        .iter()
        .map(|one| schema::serial(&one.paper.id))
        .collect();
    for (excess, member) in excess.iter_mut().zip(&pool.members) {
        let is_judged = serials.contains(&member.serial);
        *excess = if is_judged { 0.0 } else { *excess / length };
    }
    excess
}

fn descending(values: &[f32]) -> Vec<f32> {
    let mut values = values.to_vec();
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    values
}

/// 0 up to `from`, rising to 1 at `to`.
pub(crate) fn ramp(x: f32, from: f32, to: f32) -> f32 {
    ((x - from) / (to - from)).clamp(0.0, 1.0)
}
