//! `outrider gate`, beside `git diff` of the same commits.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::repos::Repo;
use crate::rig::{Rig, finish, git};
use crate::table::{Samples, Table, Target, Unit};

const ROUNDS: usize = 5;
const MS: Unit = Unit {
    name: "ms",
    decimals: 1,
};

pub async fn measure(rig: &Rig, repos: &[Repo], table: &mut Table) {
    for repo in &repos[1..] {
        let git_dir = rig.github.git_dir(&repo.name);
        let log = git(&git_dir, &["rev-list", "--no-merges", "-20", "HEAD"]);
        let commits = log.lines().map(|commit| (git_dir.clone(), commit.into()));
        let label = format!("gate: last 20 commits, {}", repo.label);
        row(rig, &label, commits.collect(), table).await;
    }
    if let Some(list) = std::env::var_os("OUTRIDER_BENCH_COMMITS") {
        let commits = listed_commits(Path::new(&list));
        let label = format!("gate: {} listed commits", commits.len());
        row(rig, &label, commits, table).await;
    }
}

/// Each line has a clone's path, a tab and a commit.
fn listed_commits(list: &Path) -> Vec<(PathBuf, String)> {
    let text = std::fs::read_to_string(list).unwrap();
    let rows = text.lines().map(|row| row.split_once('\t').unwrap());
    rows.map(|(clone, commit)| (clone.into(), commit.into()))
        .collect()
}

async fn row(rig: &Rig, label: &str, commits: Vec<(PathBuf, String)>, table: &mut Table) {
    let (mut gates, mut diffs) = (Samples::default(), Samples::default());
    for (clone, commit) in &commits {
        let base = format!("{commit}^");
        let mut gate = rig.command(&["gate", "--json", "--base", &base, "--head", commit]);
        gate.arg("--repo").arg(clone);
        let mut diff = rig.program("git");
        diff.arg("-C").arg(clone).args(["diff", &base, commit]);
        let run = async |command: &mut Command| finish(command.spawn().unwrap()).await;

        assert!(run(&mut gate).await.json()["gates"].is_object());
        assert_eq!(run(&mut diff).await.code, 0);
        for _ in 0..ROUNDS {
            gates.time(run(&mut gate)).await;
            diffs.time(run(&mut diff)).await;
        }
    }
    let target = Target::TimesFloor(8.0);
    table.row(label, gates.median(), diffs.median(), MS, target);
}
