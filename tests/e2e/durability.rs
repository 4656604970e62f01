//! Workers die and GitHub fails, and each run still ends in one pull request.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use outrider_fake_github::{Fault, Hold, Method};
use outrider_scripted_model::Reply;
use rustix::process::Signal;
use serde_json::Value;

use crate::assert_has;
use crate::publishing::{ODD_EDITS, add_odd_files};
use crate::rig::*;

#[track_caller]
fn assert_done_once(rig: &Rig, run: &Value, sessions: (usize, usize)) {
    assert_eq!(run["status"], "pr_opened_brief", "{run:#}");
    assert_eq!(
        (&run["pr_number"], rig.pushed_branches().as_str()),
        (&rig.only_pull().number.into(), BRANCH)
    );
    assert_eq!(rig.sessions(), sessions);
    assert_eq!(containers_of(text(&run["run_id"])), "");
}

/// Kills the worker at `cut`, and lets a worker on `next_machine` take over.
async fn survives_kill(cut: Cut, next_machine: &str) {
    let mut rig = Rig::with_repo(Script::of(&[ACK, ODD_EDITS]), add_odd_files).await;
    let cluster = Cluster::start(&mut rig).await;
    let (mut doomed, is_cut) = cluster.worker_cut_off(&rig, "first", cut).await;
    let id = cluster.trigger(&rig).await;
    soon(is_cut.cancelled()).await;
    doomed.kill().await.unwrap();

    let _next = cluster.worker(&rig, next_machine);
    let run = cluster.result(&rig, &id).await;
    assert_done_once(&rig, &run, (1, 1));
    assert_eq!(
        (&run["attempt"], &run["model_calls"]),
        (&2.into(), &rig.model.requests().len().into())
    );
    assert_eq!(rig.github.count(Method::POST, "/pulls"), 1);
    assert_eq!(
        rig.on_github(&["rev-parse", &format!("{BRANCH}^{{tree}}")]),
        rig.command_outputs()[1].trim()
    );
}

macro_rules! kills {
    ($($name:ident: $cut:expr, $machine:literal;)*) => {$(
        #[tokio::test]
        async fn $name() {
            survives_kill($cut, $machine).await;
        }
    )*};
}

kills! {
    killed_after_prepare: Cut::After("prepare"), "second";
    killed_after_install: Cut::After("install"), "second";
    killed_after_draft: Cut::After("draft"), "second";
    killed_after_gate: Cut::After("gate"), "second";
    killed_after_review: Cut::After("review"), "second";
    killed_after_publish: Cut::After("publish"), "second";
    killed_before_the_draft_is_stored: Cut::Before("draft"), "first";
    killed_before_the_review_is_stored: Cut::Before("review"), "first";
    killed_before_the_publishing_is_stored: Cut::Before("publish"), "second";
}

/// The review runs beside that stage, so it may be unfinished and have to start again.
#[tokio::test]
async fn killed_after_verify() {
    let mut rig = Rig::new(Script::honest()).await;
    let cluster = Cluster::start(&mut rig).await;
    let (mut doomed, is_cut) = cluster
        .worker_cut_off(&rig, "first", Cut::After("verify"))
        .await;
    let id = cluster.trigger(&rig).await;
    soon(is_cut.cancelled()).await;
    doomed.kill().await.unwrap();

    let _next = cluster.worker(&rig, "second");
    let run = cluster.result(&rig, &id).await;
    assert_done_once(&rig, &run, (1, rig.sessions().1.clamp(1, 2)));
    let mut stages = run["stages"].as_array().unwrap().iter();
    let verify = stages.find(|stage| stage["name"] == "verify").unwrap();
    assert_eq!(
        (&verify["attempt"], &run["attempt"]),
        (&1.into(), &2.into())
    );
}

/// The first session edits and then hangs. A later one finishes.
fn hangs_once() -> Script {
    let has_hung = AtomicBool::new(false);
    Script::honest().then(move |_| match has_hung.swap(true, Ordering::SeqCst) {
        false => Reply::text("Too late.").held_until(std::future::pending::<()>()),
        true => Reply::text("Done."),
    })
}

#[tokio::test]
async fn a_local_worker_killed_mid_session_is_replaced_and_its_work_and_spend_are_kept() {
    let mut rig = Rig::new(hangs_once()).await;
    rig.set("OUTRIDER_LEASE_SECONDS", 3);
    let running = rig.start_run(&[]);
    rig.until_commands_ran(2).await;
    signal(
        std::fs::read_to_string(rig.home().join("run/worker.pid"))
            .unwrap()
            .parse()
            .unwrap(),
        Signal::KILL,
    );

    let run = finish(running).await.json();
    assert_done_once(&rig, &run, (2, 1));
    assert_eq!(
        rig.on_github(&["show", &format!("{BRANCH}:greeting.txt")]),
        "hello\ngoodbye"
    );
    assert!(run["model_calls"].as_u64().unwrap() > 4);
    let kept = rig
        .outrider(&[
            "runs",
            "artifact",
            text(&run["run_id"]),
            "before-attempt-2-change.patch",
        ])
        .await;
    assert_has!(kept.stdout, "+goodbye");
}

#[tokio::test]
async fn down_puts_a_run_aside_and_up_takes_it_on() {
    let rig = Rig::new(hangs_once()).await;
    let running = rig.start_run(&[]);
    rig.until_commands_ran(2).await;
    assert_has!(rig.outrider(&["down"]).await.stdout, "Unfinished runs (1)");
    assert_has!(finish(running).await.stderr, "goes on after `outrider up`");

    let listed = rig.outrider(&["runs", "list", "--json"]).await.json();
    let id = text(&listed["runs"][0]["run_id"]);
    assert_eq!(
        (
            text(&listed["runs"][0]["state"]),
            containers_of(id).as_str()
        ),
        ("queued", "")
    );
    let kept = ["runs", "artifact", id, "before-attempt-2-change.patch"];
    assert_has!(rig.outrider(&kept).await.stdout, "+goodbye");
    rig.outrider(&["up"]).await;
    rig.outrider(&["runs", "logs", "--follow", id]).await;
    assert_done_once(
        &rig,
        &rig.outrider(&["runs", "show", id, "--json"]).await.json(),
        (2, 1),
    );
}

#[tokio::test]
async fn a_worker_killed_while_a_write_is_on_its_way_does_not_repeat_it() {
    for route in ["/git-receive-pack", "/pulls", "/labels"] {
        let mut rig = Rig::new(Script::honest()).await;
        let hold = Hold::new();
        rig.github
            .fail(Method::POST, route, 1, Fault::HoldAfterWrite(hold.clone()));
        let cluster = Cluster::start(&mut rig).await;
        let mut doomed = cluster.worker(&rig, "first");
        let id = cluster.trigger(&rig).await;
        soon(hold.reached()).await;
        doomed.kill().await.unwrap();
        hold.release();
        // A person adds to the branch before any worker is back.
        let theirs = rig.on_github(&[
            "commit-tree",
            "-p",
            BRANCH,
            "-m",
            "By hand",
            "trunk~1^{tree}",
        ]);
        rig.on_github(&["branch", "--force", BRANCH, &theirs]);

        let _next = cluster.worker(&rig, "second");
        assert_done_once(&rig, &cluster.result(&rig, &id).await, (1, 1));
        assert_eq!(rig.on_github(&["rev-parse", BRANCH]), theirs);
        assert_eq!(
            (
                rig.github.count(Method::POST, "/pulls"),
                rig.only_pull().labels.len()
            ),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn a_502_after_the_write_has_landed_makes_no_second_pull_or_branch() {
    for route in ["/pulls", "/git-receive-pack"] {
        let rig = Rig::new(Script::honest()).await;
        rig.github
            .fail(Method::POST, route, 1, Fault::StatusAfterWrite(502));
        assert_done_once(&rig, &rig.run(&[]).await.json(), (1, 1));
        assert_eq!(rig.github.count(Method::POST, route), 1);
    }
}

#[tokio::test]
async fn a_502_after_the_write_has_landed_makes_no_second_issue() {
    let rig = Rig::new(Script::honest().reviewed(review(true))).await;
    rig.github
        .fail(Method::POST, "/issues", 1, Fault::StatusAfterWrite(502));
    rig.run(&[]).await.ended("issue_opened_self_review", 0);
    assert_eq!(rig.github.issues(REPO).len(), 1);
}

#[tokio::test]
async fn a_rate_limit_or_an_outage_delays_only_the_step_that_it_hits() {
    let rig = Rig::new(Script::honest()).await;
    rig.github
        .fail(Method::GET, "/info/refs", 1, Fault::Status(503));
    rig.github.fail(
        Method::POST,
        "/pulls",
        1,
        Fault::PrimaryRateLimit {
            status: 403,
            reset_in: Duration::from_secs(1),
        },
    );
    let ran = rig.run(&[]).await;
    assert_done_once(&rig, &ran.json(), (1, 1));
    assert_has!(ran.stderr, "503", "rate limit");
}

#[tokio::test]
async fn a_session_longer_than_the_lease_is_not_given_to_another_worker() {
    let mut rig =
        Rig::new(Script::honest().then(|_| Reply::text("Done.").after(Duration::from_secs(7))))
            .await;
    let cluster = Cluster::start(&mut rig).await;
    let _workers = [
        cluster.worker(&rig, "first"),
        cluster.worker(&rig, "second"),
    ];
    let run = cluster.result(&rig, &cluster.trigger(&rig).await).await;
    assert_done_once(&rig, &run, (1, 1));
    assert_eq!(
        (&run["attempt"], text(&run["key_source"])),
        (&1.into(), "worker")
    );
}

#[tokio::test]
async fn a_worker_that_wakes_after_its_lease_can_write_nothing() {
    let mut rig = Rig::new(Script::honest()).await;
    let hold = Hold::new();
    // It is frozen while it looks for the PR, and so wakes believing that there is none.
    rig.github.fail(
        Method::GET,
        "/pulls",
        1,
        Fault::HoldAfterWrite(hold.clone()),
    );
    let cluster = Cluster::start(&mut rig).await;
    let mut sleeper = cluster.worker(&rig, "first");
    let id = cluster.trigger(&rig).await;
    soon(hold.reached()).await;
    signal(sleeper.id().unwrap(), Signal::STOP);
    let _next = cluster.worker(&rig, "second");
    let run = cluster.result(&rig, &id).await;

    hold.release();
    signal(sleeper.id().unwrap(), Signal::CONT);
    // A worker finishes its publishing before it exits.
    signal(sleeper.id().unwrap(), Signal::TERM);
    assert!(soon(sleeper.wait()).await.unwrap().success());
    assert_done_once(&rig, &run, (1, 1));
    assert_eq!(rig.github.count(Method::POST, "/pulls"), 1);
    assert_eq!(cluster.result(&rig, &id).await, run);
}

#[tokio::test]
async fn a_restart_of_nats_mid_session_loses_nothing() {
    let gate = tokio_util::sync::CancellationToken::new();
    let held = gate.clone();
    let mut rig = Rig::new(
        Script::honest()
            .then(move |_| Reply::text("Done.").held_until(held.clone().cancelled_owned())),
    )
    .await;
    let mut cluster = Cluster::start(&mut rig).await;
    let _worker = cluster.worker(&rig, "first");
    let running = rig.start_run(&[]);
    rig.until_commands_ran(2).await;
    cluster.restart_nats(&rig).await;
    gate.cancel();
    assert_done_once(&rig, &finish(running).await.json(), (1, 1));
}

#[tokio::test]
async fn a_run_that_keeps_killing_workers_is_given_up_with_its_diff() {
    let mut rig = Rig::new(Script::of(&[EDIT]).then_hang()).await;
    let cluster = Cluster::start(&mut rig).await;
    let id = cluster.trigger(&rig).await;
    for attempt in 1..=5 {
        let mut doomed = cluster.worker(&rig, "first");
        until(|| rig.model.requests().len() == 2 * attempt).await;
        doomed.kill().await.unwrap();
    }
    let _last = cluster.worker(&rig, "first");
    let run = cluster.result(&rig, &id).await;
    assert_eq!(
        (text(&run["status"]), containers_of(&id).as_str()),
        ("error", "")
    );
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
}

#[tokio::test]
async fn a_run_cancelled_in_the_queue_never_starts() {
    let mut rig = Rig::new(Script::honest()).await;
    let cluster = Cluster::start(&mut rig).await;
    let cancelled = cluster.trigger(&rig).await;
    rig.outrider(&["runs", "cancel", &cancelled, "--json"])
        .await
        .ended("cancelled", 0);
    let _worker = cluster.worker(&rig, "first");
    assert_done_once(
        &rig,
        &cluster.result(&rig, &cluster.trigger(&rig).await).await,
        (1, 1),
    );
    assert_eq!(cluster.result(&rig, &cancelled).await["attempt"], 0);
}

#[tokio::test]
async fn a_cancel_counts_until_the_first_write_and_not_after() {
    for (method, route, earlier_requests, status) in [
        (Method::GET, "/info/refs", 2, "cancelled"),
        (Method::POST, "/git-receive-pack", 0, "pr_opened_brief"),
    ] {
        let rig = Rig::new(Script::honest()).await;
        let hold = Hold::new();
        rig.github
            .fail(method.clone(), route, earlier_requests, Fault::Pass);
        rig.github.fail(method, route, 1, Fault::Hold(hold.clone()));
        let running = rig.start_run(&[]);
        soon(hold.reached()).await;
        signal(running.id().unwrap(), Signal::INT);
        while rig.outrider(&["runs", "list", "--json"]).await.json()["runs"][0]["cancel_requested"]
            != true
        {}
        hold.release();
        finish(running).await.ended(status, 0);
        assert_eq!(rig.pushed_branches().is_empty(), status == "cancelled");
    }
}

#[tokio::test]
async fn a_paid_run_waits_for_a_worker_that_has_the_key() {
    let mut rig = Rig::new(Script::honest()).await;
    let cluster = Cluster::start(&mut rig).await;
    let cut = Cut::After("draft");
    let (mut doomed, is_cut) = cluster.worker_cut_off(&rig, "first", cut).await;
    let id = cluster.trigger(&rig).await;
    soon(is_cut.cancelled()).await;
    doomed.kill().await.unwrap();

    rig.set("ANTHROPIC_API_KEY", "");
    let mut keyless = cluster.worker(&rig, "second");
    let logs = async || rig.outrider(&["runs", "logs", &id]).await.stdout;
    soon(async { while !logs().await.contains("lacks a key") {} }).await;
    keyless.kill().await.unwrap();
    rig.set("ANTHROPIC_API_KEY", MODEL_KEY);
    let _next = cluster.worker(&rig, "second");
    assert_done_once(&rig, &cluster.result(&rig, &id).await, (1, 1));
}
