//! `outrider run`, from process start to exit.

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use crate::floor::{Floor, Steps};
use crate::repos::Repo;
use crate::rig::projects::{packaged_python, plain_python};
use crate::rig::{GitRepo, Rig, assert_verdicts, finish, text};
use crate::stack::{assert_edited, published, settle, submission};
use crate::table::{Samples, Table, Target, Unit};

const ROUNDS: usize = 9;
const MS: Unit = Unit {
    name: "ms",
    decimals: 0,
};

pub async fn measure(rig: &Rig, repo: &Repo, table: &mut Table) {
    let outrider = async || finish(submission(rig, "run", &repo.name).spawn().unwrap()).await;

    // One untimed round warms the caches, and shows the floor which calls to make.
    let calls_before = rig.model.requests().len();
    published(rig, &repo.name, &outrider().await);
    let calls = rig.model.requests().split_off(calls_before);
    let floor = Floor::new(rig, &repo.name, &calls).await;
    floor.run("warm-up", &mut Steps::default()).await;

    let (mut runs, mut floors) = (Samples::default(), Samples::default());
    let (mut stages, mut steps) = (Steps::default(), Steps::default());
    for round in 0..ROUNDS {
        floor.clear();
        settle(rig).await;
        let ran = runs.time(outrider()).await;
        add_stages(&mut stages, &published(rig, &repo.name, &ran));

        settle(rig).await;
        let branch = format!("floor-{round}");
        floors.time(floor.run(&branch, &mut steps)).await;
        assert_edited(rig, &repo.name, &branch);
    }
    floor.clear();
    assert_eq!(
        rig.model.requests().len() - calls_before,
        calls.len() * 2 * (ROUNDS + 1),
        "a run and its floor must make the same model calls"
    );

    let label = format!("Brief run: {}", repo.label);
    let target = Target::TimesFloor(1.5);
    table.row(&label, runs.median(), floors.median(), MS, target);
    for (name, stage, step) in [
        ("  prepare", stages.prepare, steps.prepare),
        ("  draft and gate", stages.draft, steps.draft),
        ("  review", stages.review, steps.review),
        ("  publish", stages.publish, steps.publish),
    ] {
        table.row(name, stage.median(), step.median(), MS, Target::None);
    }
}

fn add_stages(stages: &mut Steps, run: &Value) {
    let took = |name: &str| {
        let mut all = run["stages"].as_array().unwrap().iter();
        let stage = all.find(|stage| stage["name"] == name).unwrap();
        let at = |field| text(&stage[field]).parse::<Timestamp>().unwrap();
        let time = at("finished_at").duration_since(at("started_at"));
        time.as_millis_f64()
    };
    stages.prepare.push(took("prepare") + took("install"));
    stages.draft.push(took("draft") + took("gate"));
    stages.review.push(took("review"));
    stages.publish.push(took("publish"));
}

/// The same run on two repositories that differ only in having dependencies.
pub async fn warm_environment(rig: &Rig, table: &mut Table) {
    let mut sides = [
        ("acme/packaged", packaged_python as fn(&GitRepo)),
        ("acme/plain", plain_python),
    ]
    .map(|(name, shape)| {
        let source = GitRepo::greeter(rig.dir.path().join(name.replace('/', "-")));
        shape(&source);
        rig.github.add_repo(name, &source.path);
        (name, Samples::default())
    });
    for round in 0..=ROUNDS {
        for (name, times) in &mut sides {
            settle(rig).await;
            let run = finish(submission(rig, "run", name).spawn().unwrap());
            let ran = match round {
                0 => run.await,
                _ => times.time(run).await,
            };
            let run = published(rig, name, &ran);
            if name.ends_with("packaged") {
                assert_verdicts(&run, &[("install", "pass")]);
            }
        }
    }
    let [with, without] = sides.map(|(_, times)| times.median());
    let label = "Run with a warm environment";
    table.row(label, with, without, MS, Target::AddedUnder(300.0));
}

/// Fills the worker's four slots.
pub async fn four_at_once(rig: &Rig, repos: &[Repo]) {
    let runs = repos.iter().rev().cycle().take(4).map(async |repo| {
        let ran = finish(submission(rig, "run", &repo.name).spawn().unwrap()).await;
        published(rig, &repo.name, &ran);
    });
    join_all(runs).await;
    settle(rig).await;
}
