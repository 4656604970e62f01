//! Reproduces the weights and the figures of `docs/ranking.md`.

mod fit;
mod tiers;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use outrider_paper::{ArxivId, Paper, Taste, Window};
use outrider_profile::Profile;
use outrider_ranking::{Index, fitting};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const USAGE: &str = "usage: benchmark COMMAND DATA [CLONES] [MORE]...
  recall DATA CLONES           recall and speed, then fitted and cross-validated weights
  tiers DATA CLONES [MORE]...  tiers in one week; MORE are clones' names, or interests' texts
  scale DATA CLONES            speed with ten times as many papers stored
  common DATA                  the text of src/common.txt
DATA holds papers.jsonl, cited.jsonl and tasks.jsonl. CLONES holds OWNER+NAME/repo.";

#[derive(Deserialize)]
struct Task {
    repo: String,
    snapshot: String,
    paper: ArxivId,
    #[serde(flatten)]
    window: Window,
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [command, data, rest @ ..] = &args[..] else {
        bail!(USAGE);
    };
    let data = Path::new(data);
    let mut papers: Vec<Paper> = read(&data.join("papers.jsonl"))?;
    let (clones, more) = match (command.as_str(), rest) {
        ("common", []) => {
            print!("{}", fitting::common_terms(&papers));
            return Ok(());
        }
        (_, [clones, more @ ..]) => (Path::new(clones), more),
        _ => bail!(USAGE),
    };
    papers.extend(read(&data.join("cited.jsonl"))?);
    let tasks: Vec<Task> = read(&data.join("tasks.jsonl"))?;
    let dir = tempfile::tempdir()?;
    let index = Index::open(dir.path())?;
    let start = Instant::now();
    fill(&index, &papers)?;
    println!("indexed {} papers in {:.1?}", papers.len(), start.elapsed());
    match command.as_str() {
        "recall" => {
            measure(&index, &tasks, clones)?;
            fit::report(&index, &tasks, clones)
        }
        "tiers" => tiers::report(&index, &tasks, clones, more),
        "scale" => {
            for copy in 1..10 {
                let copies = papers.iter().filter_map(|one| later(one, copy));
                fill(&index, &copies.collect::<Vec<_>>())?;
            }
            println!(
                "grown to {} in {:.1?}",
                index.stats()?.papers,
                start.elapsed()
            );
            measure(&index, &tasks, clones)
        }
        _ => bail!(USAGE),
    }
}

/// In commits of the size that the scheduler makes.
fn fill(index: &Index, papers: &[Paper]) -> Result<()> {
    let mut commits = papers.chunks(5000);
    Ok(commits.try_for_each(|papers| index.apply(papers.to_vec(), ""))?)
}

/// The ranker as it ships.
fn measure(index: &Index, tasks: &[Task], clones: &Path) -> Result<()> {
    let (mut ranks, mut times) = (Vec::new(), BTreeMap::<_, Vec<Duration>>::new());
    for task in tasks {
        let start = Instant::now();
        let profile = profile(clones, &task.repo, &task.snapshot)?;
        let profiled = start.elapsed();
        let ranked = index.rank(&profile, &Taste::default(), task.window, 100)?;
        let both = start.elapsed();
        for (name, time) in [
            ("profile", profiled),
            ("rank", both - profiled),
            ("both", both),
        ] {
            times.entry(name).or_default().push(time);
        }
        let place = ranked.iter().position(|one| one.paper.id == task.paper);
        ranks.push(place.map_or(usize::MAX, |place| place + 1));
    }
    println!("as shipped: {}", recall(&ranks));
    for (name, mut times) in times {
        times.sort();
        let (median, most) = (times[times.len() / 2], times[times.len() - 1]);
        println!("{name}: median {median:.0?}, most {most:.0?}");
    }
    Ok(())
}

fn recall(ranks: &[usize]) -> String {
    let at = |k| ranks.iter().filter(|rank| **rank <= k).count() as f32 / ranks.len() as f32;
    let mut sorted = ranks.to_vec();
    sorted.sort();
    let median = sorted[sorted.len() / 2];
    format!(
        "recall@25 {:.3}, recall@100 {:.3}, median rank {median}",
        at(25),
        at(100)
    )
}

/// The same text as a paper of `years` later.
fn later(paper: &Paper, years: i16) -> Option<Paper> {
    let day = paper.published?;
    let year = day.year() + years;
    Some(Paper {
        id: format!("{}{}", year % 100, &paper.id.as_str()[2..])
            .parse()
            .ok()?,
        published: day.with().year(year).build().ok(),
        ..paper.clone()
    })
}

fn clone_of(clones: &Path, repo: &str) -> PathBuf {
    clones.join(repo.replace('/', "+")).join("repo")
}

fn profile(clones: &Path, repo: &str, commit: &str) -> Result<Profile> {
    let clone = clone_of(clones, repo);
    let git_dir = Some(clone.join(".git")).filter(|dir| dir.exists());
    Ok(Profile::of(&git_dir.unwrap_or(clone), commit)?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    text.lines()
        .map(|line| Ok(serde_json::from_str(line)?))
        .collect()
}
