//! From closeness and signs to a relevance.

use rustc_hash::FxHashMap;

use crate::closeness::{MODERATE_CLOSENESS, ramp};
use crate::pool::{Member, Pool};
use crate::signs::Sign;

pub const FEATURE_NAMES: [&str; 6] = [
    "closeness",
    "usable",
    "routine",
    "title length",
    "category",
    "benchmark",
];
/// In the order of [`FEATURE_NAMES`]. All are zero for an ordinary paper at relevance 0.6.
pub type Features = [f32; 6];
/// Fitted by `examples/benchmark`.
pub const WEIGHTS: Features = [3.49, 0.48, -0.43, -0.68, 1.47, 0.62];

/// Keeps the logarithm of no closeness finite.
const CLOSENESS_FLOOR: f32 = 0.02;
/// Relevance at each score, with straight lines between.
const SCALE: [(f32, f32); 6] = [
    (-12.0, 0.0),
    (-4.5, 0.15),
    (-1.3, 0.4),
    (0.0, 0.6),
    (5.5, 0.8),
    (11.0, 1.0),
];

/// The features of each member of `pool`.
pub(crate) fn features(pool: &Pool, closeness: Vec<f32>) -> Vec<Features> {
    let mut closest: Vec<_> = pool.members.iter().zip(&closeness).collect();
    closest.sort_by(|a, b| b.1.total_cmp(a.1));
    let closest = closest.iter().take((closest.len() / 16).min(100));
    let closest: Vec<_> = closest.map(|(member, _)| *member).collect();
    let category = lifts(pool, &closest, |member| member.categories.iter().copied());
    let benchmark = lifts(pool, &closest, |member| {
        member.signs.is_benchmark().then_some(0)
    });

    let features = pool
        .members
        .iter()
        .zip(closeness)
        .map(|(member, closeness)| {
            let count = |is: fn(&Sign) -> bool| member.signs.iter().filter(is).count() as f32;
            let categories = member.categories.iter().map(|one| category[one]);
            let mut features = [
                ((closeness + CLOSENESS_FLOOR) / (MODERATE_CLOSENESS + CLOSENESS_FLOOR)).ln(),
                count(|sign| matches!(sign, Sign::Usable(_))) - 2.5,
                count(|sign| *sign == Sign::Routine) - 0.5,
                (member.signs.title_words() / 10.0).ln(),
                categories.sum::<f32>() / member.categories.len().max(1) as f32,
                if member.signs.is_benchmark() {
                    benchmark[&0]
                } else {
                    0.0
                },
            ];
            // No merit makes up for being on another subject.
            let on_subject = ramp(closeness, MODERATE_CLOSENESS / 2.0, MODERATE_CLOSENESS);
            features[1..].iter_mut().for_each(|x| *x *= on_subject);
            features
        });
    features.collect()
}

pub(crate) fn relevance(features: &Features) -> f32 {
    let score: f32 = features
        .iter()
        .zip(WEIGHTS)
        .map(|(x, weight)| x * weight)
        .sum();
    let steps = SCALE.windows(2).map(|pair| {
        let [(from, low), (to, high)] = [pair[0], pair[1]];
        ramp(score, from, to) * (high - low)
    });
    steps.sum::<f32>().min(1.0)
}

/// For each group, the logarithm of how much commoner it is among `closest` than in `pool`.
fn lifts<'a, Groups: IntoIterator<Item = u64>>(
    pool: &'a Pool,
    closest: &[&'a Member],
    groups: impl Fn(&'a Member) -> Groups,
) -> FxHashMap<u64, f32> {
    const SMOOTHING: f32 = 3.0;
    let share = closest.len() as f32 / pool.members.len() as f32;
    let mut counts = FxHashMap::<u64, (f32, f32)>::default();
    for group in pool.members.iter().flat_map(&groups) {
        counts.entry(group).or_default().1 += share;
    }
    for group in closest.iter().copied().flat_map(&groups) {
        counts.entry(group).or_default().0 += 1.0;
    }
    let lift = |(seen, expected): (f32, f32)| ((seen + SMOOTHING) / (expected + SMOOTHING)).ln();
    counts
        .into_iter()
        .map(|(group, counts)| (group, lift(counts)))
        .collect()
}
