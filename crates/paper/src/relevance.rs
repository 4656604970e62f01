use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{ArxivId, Paper};

/// The days on which a pool's papers were published, both included.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub from: Date,
    pub to: Date,
}

/// What a team has said and done, beside what its repository shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Taste {
    /// The interest's text, or nothing.
    pub context: String,
    /// Papers whose Outrider PR was merged, newest first.
    pub merged: Vec<ArxivId>,
    /// Papers whose Outrider PR was closed without a merge, newest first.
    pub closed: Vec<ArxivId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    pub paper: Paper,
    /// From 0 to 1, and comparable across repositories.
    pub relevance: f32,
    /// The evidence, in a line.
    pub reason: String,
}

impl Ranked {
    /// What a pin or a search hit carries, as it was never ranked.
    pub const NOMINAL: f32 = 0.65;
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Noise,
    Low,
    Moderate,
    High,
}

impl Tier {
    /// The least relevance of `high`, `moderate` and `low`.
    pub const FLOORS: [f32; 3] = [0.8, 0.6, 0.4];

    pub fn of(relevance: f32, floors: [f32; 3]) -> Self {
        let mut tiers = [Self::High, Self::Moderate, Self::Low]
            .into_iter()
            .zip(floors);
        let reached = tiers.find(|(_, floor)| relevance >= *floor);
        reached.map_or(Self::Noise, |(tier, _)| tier)
    }
}
