//! What papers are compared with: the repository, the interest, and the team's past verdicts.

use outrider_paper::{ArxivId, Paper, Taste, Window};
use outrider_profile::Profile;

use crate::Result;
use crate::pool::Pool;
use crate::text::{Analyzer, start};
use crate::vector::Vector;

/// How many cited papers are read, and how many verdicts of each kind.
const MAX_CITED: usize = 200;
const MAX_VERDICTS: usize = 20;
const MAX_TEXT_BYTES: usize = 50_000;
/// The start of a README says what the project is.
const OPENING_BYTES: usize = 2000;
/// A cited paper counts half as much as one this many months newer.
const HALF_LIFE: f32 = 8.0;
/// What a verdict counts for beside the next newer one.
const VERDICT_DECAY: f32 = 0.8;

/// A paper that was cited, merged or closed.
pub(crate) struct Known {
    pub(crate) paper: Paper,
    pub(crate) vector: Vector,
    pub(crate) weight: f32,
}

pub(crate) struct Subject {
    pub(crate) repository: Vector,
    pub(crate) interest: Vector,
    pub(crate) cited: Vec<Known>,
    pub(crate) merged: Vec<Known>,
    pub(crate) closed: Vec<Known>,
}

impl Subject {
    pub(crate) fn new(
        profile: &Profile,
        taste: &Taste,
        window: Window,
        pool: &Pool,
        analyzer: &mut Analyzer,
        find: impl Fn(&ArxivId) -> Result<Option<Paper>>,
    ) -> Result<Self> {
        let mut vector = |title: &str, body: &str| {
            pool.vector(&analyzer.count(title, start(body, MAX_TEXT_BYTES)))
        };
        let mut read = |ids: &mut dyn Iterator<Item = (&ArxivId, f32)>| -> Result<Vec<Known>> {
            let mut known = Vec::new();
            for (id, weight) in ids {
                let existed = |paper: &Paper| paper.published.is_none_or(|day| day <= window.to);
                if let Some(paper) = find(id)?.filter(existed) {
                    let vector = vector(&paper.title, &paper.r#abstract);
                    known.push(Known {
                        paper,
                        vector,
                        weight,
                    });
                }
            }
            Ok(known)
        };
        let citations = || profile.citations.iter().zip(recency(profile, window));
        let cited = read(&mut citations().map(|(one, weight)| (&one.id, weight)))?;
        let merged = read(&mut decaying(&taste.merged))?;
        let closed = read(&mut decaying(&taste.closed))?;

        let mut contexts = Vector::default();
        for (citation, weight) in citations() {
            contexts.add(weight, &vector("", &citation.context));
        }
        // A few abstracts are a poor sample of what a repository does.
        let sample = cited.len() as f32 / (cited.len() as f32 + 3.0);
        let sources = [
            (0.7, vector("", &profile.readme)),
            (0.5, vector("", start(&profile.readme, OPENING_BYTES))),
            (0.7, vector("", &profile.headings.join("\n"))),
            (0.5, vector("", &profile.names.join("\n"))),
            (1.0, vector("", &profile.work.join("\n"))),
            (1.5, contexts.unit()),
            (2.5 * sample, sum(&cited).unit()),
        ];
        let mut repository = Vector::default();
        for (weight, source) in &sources {
            repository.add(*weight, source);
        }
        Ok(Self {
            repository: repository.unit(),
            interest: vector("", &taste.context),
            cited,
            merged,
            closed,
        })
    }
}

pub(crate) fn sum(papers: &[Known]) -> Vector {
    let mut sum = Vector::default();
    for known in papers {
        sum.add(known.weight, &known.vector);
    }
    sum
}

/// A weight for each citation that is read. The newest, and any that was shipped, has 1.
fn recency(profile: &Profile, window: Window) -> impl Iterator<Item = f32> {
    let now = i32::from(window.to.year()) * 12 + i32::from(window.to.month());
    let newest = profile.citations.iter().map(|one| one.month()).max();
    let newest = newest.unwrap_or(now).min(now);
    profile.citations.iter().take(MAX_CITED).map(move |one| {
        let age = if one.shipped { 0 } else { newest - one.month() };
        0.5f32.powf(age.clamp(0, 120) as f32 / HALF_LIFE)
    })
}

fn decaying(verdicts: &[ArxivId]) -> impl Iterator<Item = (&ArxivId, f32)> {
    let weights = std::iter::successors(Some(1.0), |weight| Some(weight * VERDICT_DECAY));
    verdicts.iter().take(MAX_VERDICTS).zip(weights)
}
