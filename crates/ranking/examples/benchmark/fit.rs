//! A conditional logit: each task's target is one draw from a softmax over its window.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use outrider_ranking::Index;
use outrider_ranking::fitting::{self, FEATURE_NAMES, Features, WEIGHTS};

use crate::{Task, profile, recall};

const STEPS: usize = 60;
const RIDGE: f32 = 0.3;

struct Case<'a> {
    repo: &'a str,
    /// So that a repository with many tasks does not decide the weights.
    weight: f32,
    target: Features,
    pool: Vec<Features>,
}

pub(crate) fn report(index: &Index, tasks: &[Task], clones: &Path) -> Result<()> {
    let mut cases = Vec::new();
    for task in tasks {
        let profile = profile(clones, &task.repo, &task.snapshot)?;
        let pool = fitting::features(index, &profile, task.window)?;
        let target = pool.iter().find(|(id, _)| *id == task.paper);
        let siblings = tasks.iter().filter(|other| other.repo == task.repo).count();
        cases.push(Case {
            repo: &task.repo,
            weight: (siblings as f32).sqrt().recip(),
            target: target.context("a target is not in its window")?.1,
            pool: pool.iter().map(|(_, features)| *features).collect(),
        });
    }
    let fitted = fit(&cases.iter().collect::<Vec<_>>());
    for ((name, fitted), shipped) in FEATURE_NAMES.iter().zip(fitted).zip(WEIGHTS) {
        println!("{name}: fitted {fitted:.2}, shipped {shipped:.2}");
    }
    let (mut all, mut closeness_only) = (Vec::new(), Vec::new());
    for repo in BTreeSet::from_iter(cases.iter().map(|case| case.repo)) {
        let (held_out, rest): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.repo == repo);
        let weights = fit(&rest);
        let ranks: Vec<_> = held_out.iter().map(|case| rank(case, &weights)).collect();
        println!("{repo}: {ranks:?}");
        all.extend(ranks);
        let first = std::array::from_fn(|at| f32::from(at == 0));
        closeness_only.extend(held_out.iter().map(|case| rank(case, &first)));
    }
    println!("closeness alone: {}", recall(&closeness_only));
    println!("each repository left out of the fit: {}", recall(&all));
    Ok(())
}

/// Newton's method with the Hessian's diagonal, which will do for features so little correlated.
fn fit(cases: &[&Case]) -> Features {
    let mut weights = Features::default();
    for _ in 0..STEPS {
        let (mut slope, mut curve) = (weights.map(|w| -RIDGE * w), weights.map(|_| RIDGE));
        for case in cases {
            let (mut total, mut sum, mut squares) = (0.0, Features::default(), Features::default());
            for features in &case.pool {
                let odds = score(features, &weights).exp();
                total += odds;
                for (at, x) in features.iter().enumerate() {
                    sum[at] += odds * x;
                    squares[at] += odds * x * x;
                }
            }
            for at in 0..weights.len() {
                let mean = sum[at] / total;
                slope[at] += case.weight * (case.target[at] - mean);
                curve[at] += case.weight * (squares[at] / total - mean * mean);
            }
        }
        for at in 0..weights.len() {
            weights[at] += (0.5 * slope[at] / curve[at]).clamp(-0.3, 0.3);
        }
    }
    weights
}

/// A tie counts against the target.
fn rank(case: &Case, weights: &Features) -> usize {
    let target = score(&case.target, weights);
    let scores = case.pool.iter().map(|features| score(features, weights));
    scores.filter(|score| *score >= target).count()
}

fn score(features: &Features, weights: &Features) -> f32 {
    features.iter().zip(weights).map(|(x, w)| x * w).sum()
}
