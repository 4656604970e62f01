//! How many papers reach each tier, week by week and in a tiny store.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::ToSpan;
use outrider_paper::{Ranked, Taste, Tier, Window};
use outrider_profile::Profile;
use outrider_ranking::Index;

use crate::{Task, clone_of, profile};

const WEEKS: i32 = 4;
const TOP: usize = 200;

pub(crate) fn report(index: &Index, tasks: &[Task], clones: &Path, more: &[String]) -> Result<()> {
    let libraries = BTreeMap::from_iter(tasks.iter().map(|task| (&task.repo, &task.snapshot)));
    for (repo, snapshot) in libraries {
        let mut profile = profile(clones, repo, snapshot)?;
        rows(index, repo, &profile)?;
        profile.citations.clear();
        row(index, "  without its citations", &profile, "")?;
    }
    for name in more {
        if clone_of(clones, name).exists() {
            rows(index, name, &profile(clones, name, "HEAD")?)?;
        } else {
            row(index, name, &Profile::default(), name)?;
        }
    }
    Ok(())
}

fn rows(index: &Index, name: &str, profile: &Profile) -> Result<()> {
    row(index, name, profile, "")?;
    row(
        index,
        "  with its summary as the interest",
        profile,
        &profile.summary(),
    )
}

fn row(index: &Index, name: &str, profile: &Profile, context: &str) -> Result<()> {
    let last = index.stats()?.last.context("no dated paper")?;
    let taste = Taste {
        context: context.into(),
        ..Taste::default()
    };
    let mut line = format!("{name:36.36}");
    let mut ranked = Vec::new();
    for week in 0..WEEKS {
        let to = last - (week * 35).days();
        let window = Window {
            from: to - 6.days(),
            to,
        };
        let top = if week == WEEKS - 1 { usize::MAX } else { TOP };
        ranked = index.rank(profile, &taste, window, top)?;
        let [high, moderate, _] = Tier::FLOORS.map(|floor| reaching(&ranked, floor));
        line += &format!(" {high:2} high {moderate:3} moderate+ |");
    }
    let best = ranked.first().context("an empty week")?;

    // The week's best paper, among some from its lower half.
    let others = ranked[ranked.len() / 2..].iter().step_by(40);
    let dir = tempfile::tempdir()?;
    let tiny = Index::open(dir.path())?;
    tiny.apply(
        [best]
            .into_iter()
            .chain(others)
            .map(|one| one.paper.clone()),
        "",
    )?;
    let always = Window {
        from: jiff::civil::Date::MIN,
        to: last,
    };
    let few = tiny.rank(profile, &taste, always, 2)?;
    let [first, second] = [0, 1].map(|at| few[at].relevance);
    println!(
        "{line} best {:.2}; tiny store {first:.2}, {second:.2}",
        best.relevance
    );
    println!("    {}: {}", best.paper.title, best.reason);
    Ok(())
}

fn reaching(ranked: &[Ranked], floor: f32) -> usize {
    ranked.partition_point(|one| one.relevance >= floor)
}
