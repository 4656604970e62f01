//! What `examples/benchmark` needs to fit the ranker's numbers. The product does not use it.

use outrider_paper::{ArxivId, Taste, Window};
use outrider_profile::Profile;

pub use crate::common::common_terms;
pub use crate::score::{FEATURE_NAMES, Features, WEIGHTS};
use crate::{Index, Result};

/// Every candidate in `window`, with what the weights are applied to.
pub fn features(
    index: &Index,
    profile: &Profile,
    window: Window,
) -> Result<Vec<(ArxivId, Features)>> {
    let assessment = index.assess(profile, &Taste::default(), window)?;
    let candidates = assessment.candidates.iter().map(|(at, features)| {
        let paper = index.paper(&assessment.searcher, assessment.pool.members[*at].at)?;
        Ok((paper.id, *features))
    });
    candidates.collect()
}
