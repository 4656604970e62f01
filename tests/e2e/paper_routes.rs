//! Where a paper's change goes, once there is one.

use outrider_scripted_model::Reply;
use serde_json::{Value, json};

use crate::assert_has;
use crate::rig::papers::*;
use crate::rig::projects::*;
use crate::rig::*;

const DECLINE: &str = r"printf '# Needs a model\n\nIt wants weights, @ann.\n\n- Which?' > .remyx-recommendation/OPEN_AS_ISSUE.md";

async fn pinned(script: Script, flags: &[&str], status: &str, code: i32) -> (Rig, Value) {
    let rig = Rig::with_papers(script).await;
    let flags = [&["--pin-arxiv", FAREWELLS, "--max-repairs", "0"], flags].concat();
    let run = rig.recommend(&flags).await.ended(status, code);
    assert_eq!(
        (&run["arxiv"], &run["tier"]),
        (&FAREWELLS.into(), &"moderate".into())
    );
    (rig, run)
}

/// Runs `edits` as the whole change, and returns the body of the one Issue that it leads to.
async fn issue_after(script: Script, status: &str) -> String {
    let (rig, run) = pinned(script, &[], status, 0).await;
    let issue = rig.github.issues(REPO).remove(0);
    assert_eq!(
        (&run["issue_number"], rig.github.pulls(REPO).len()),
        (&issue.number.into(), 0)
    );
    assert_has!(
        issue.body,
        "https://arxiv.org/abs/2601.00001",
        "not be recommended again"
    );
    issue.body
}

#[tokio::test]
async fn a_proven_change_opens_ready_where_drafts_are_not_required() {
    let (rig, _) = pinned(good_change(), &["--draft-mode", "never"], "pr_opened", 0).await;
    assert!(!rig.only_pull().draft);
    assert_has!(rig.only_pull().body, "**only the abstract**");
}

#[tokio::test]
async fn a_failing_test_under_draft_mode_never_publishes_nothing() {
    let edits = [
        ADD_FAREWELL,
        WIRE_FAREWELL,
        TEST_FAREWELL,
        MISSPELL_FAREWELL,
    ]
    .join("; ");
    let flags = ["--draft-mode", "never"];
    let (rig, run) = pinned(
        Script::of(&[ACK, &edits]),
        &flags,
        "skipped_test_failure",
        0,
    )
    .await;
    rig.assert_nothing_published();
    assert_has!(rig.diff_of(&run).await.stdout, "godbye");
}

#[tokio::test]
async fn unwired_code_is_an_issue_with_its_diff() {
    let body = issue_after(
        Script::of(&[ACK, ADD_FAREWELL]),
        "issue_opened_no_integration",
    )
    .await;
    assert_has!(body, "+def farewell", "## Why this paper", "Equation 1");
}

#[tokio::test]
async fn stubs_are_an_issue() {
    let stub =
        r"printf 'def farewell(name):\n    raise NotImplementedError\n' > greeter/parting.py";
    issue_after(
        Script::of(&[ACK, stub, WIRE_FAREWELL]),
        "issue_opened_stub_density",
    )
    .await;
}

#[tokio::test]
async fn a_risky_diff_is_an_issue() {
    let many = r"for n in $(seq 60); do printf 'def f%s():\n    return 1\n' $n; done >> greeter/parting.py";
    let edits = [ADD_FAREWELL, many, WIRE_FAREWELL].join("; ");
    issue_after(Script::of(&[ACK, &edits]), "issue_opened_high_risk").await;
}

#[tokio::test]
async fn a_module_that_stands_apart_is_an_issue() {
    let wired = r#"printf 'def greet(name):\n    return opening() + name\n\n\ndef opening():\n    return "hello "\n' > greeter/core.py"#;
    issue_after(
        Script::of(&[ACK, ADD_FAREWELL, wired]),
        "issue_opened_no_test_integration",
    )
    .await;
}

#[tokio::test]
async fn an_orphan_is_an_issue_that_names_the_mode() {
    let mut review = review(true);
    review["mode_cited"] = "Mode 2 (adapted port)".into();
    review["substitutions"] = json!(["A template for the model."]);
    let body = issue_after(good_change().reviewed(review), "issue_opened_self_review").await;
    assert_has!(body, "**Mode:** Mode 2", "A template for the model.");
}

#[tokio::test]
async fn a_missing_canary_keeps_the_branch() {
    let (rig, run) = pinned(Script::of(&[EDIT]), &[], "issue_opened_canary_missing", 0).await;
    assert_eq!(run["branch"], FAREWELLS_BRANCH);
    assert_eq!(rig.github.issues(REPO)[0].title, FAREWELLS_TITLE);
    let again = ["--pin-arxiv", FAREWELLS, "--publish", "branch"];
    let run = rig
        .recommend(&again)
        .await
        .ended("branch_pushed_canary_missing", 0);
    assert_eq!(run["branch"], format!("{FAREWELLS_BRANCH}-v2"));
}

#[tokio::test]
async fn the_agents_write_up_is_an_issue_or_a_lead() {
    let (rig, _) = pinned(Script::of(&[ACK, DECLINE]), &[], "issue_opened", 0).await;
    let issue = rig.github.issues(REPO).remove(0);
    assert_eq!(issue.title, "Needs a model");
    assert_has!(
        issue.body,
        "It wants weights, `@ann`.\n\n- Which?",
        "no-code-link"
    );

    let pin = ["--pin-arxiv", FAREWELLS];
    let lead = rig
        .recommend(&[&pin[..], &["--publish", "branch"]].concat())
        .await;
    assert_has!(
        rig.artifact(&lead.ended("lead_captured_no_issue", 0), "issue.md")
            .await,
        "wants weights"
    );
    rig.github
        .configure(REPO, |settings| settings.has_issues = false);
    let run = rig
        .recommend(&pin)
        .await
        .ended("skipped_issues_disabled", 0);
    assert_has!(
        run["next_step"],
        "gh repo edit acme/widgets --enable-issues"
    );
    assert_eq!(rig.github.issues(REPO).len(), 1);
}

#[tokio::test]
async fn a_blocked_path_rejects_the_run() {
    let flags = ["--guardrails-blocklist", "*.txt"];
    let (rig, _) = pinned(Script::honest(), &flags, "rejected_path_violations", 0).await;
    rig.assert_nothing_published();
}

#[tokio::test]
async fn a_rejected_push_is_an_error_and_keeps_the_diff() {
    let rig = Rig::with_papers(Script::honest()).await;
    rig.github
        .configure(REPO, |settings| settings.reject_pushes = true);
    let run = rig
        .recommend(&["--pin-arxiv", FAREWELLS])
        .await
        .ended("error", 1);
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
}

#[tokio::test]
async fn a_selection_can_be_cancelled() {
    let hang = |_: &_| Reply::text("Too late.").held_until(std::future::pending::<()>());
    let rig = Rig::with_papers(Script::honest().selected_by(hang)).await;
    let running = rig
        .command(&["run", "--repo", REPO, "--json"])
        .spawn()
        .unwrap();
    until(|| !rig.selections().is_empty()).await;
    signal(running.id().unwrap(), rustix::process::Signal::INT);
    let run = finish(running).await.ended("cancelled", 0);
    assert_eq!(containers_of(text(&run["run_id"])), "");
}

#[tokio::test]
async fn a_local_target_gets_a_branch_and_knows_the_paper_once_it_is_merged() {
    let rig = Rig::with_papers(Script::honest()).await;
    let path = rig.source.path.to_str().unwrap();
    let command = [
        "run",
        "--repo",
        path,
        "--json",
        "--search-method",
        "polite farewells",
    ];
    rig.outrider(&command).await.ended("branch_pushed_no_pr", 0);
    rig.source.git(&["merge", "--squash", FAREWELLS_BRANCH]);
    rig.source.git(&["commit", "--no-edit"]);
    rig.outrider(&command)
        .await
        .ended("skipped_arxiv_already_landed", 0);

    let refine = [
        "--start-from-ref",
        FAREWELLS_BRANCH,
        "--lead-content",
        "Wave as well.",
    ];
    let run = rig
        .outrider(&[&command[..], &refine].concat())
        .await
        .ended("branch_pushed_no_pr", 0);
    assert_eq!(run["branch"], format!("{FAREWELLS_BRANCH}-refined"));
    let mut prompts = rig
        .model
        .requests()
        .into_iter()
        .map(|request| request.prompt());
    assert!(prompts.any(|prompt| prompt.contains("The experiment to make: Wave as well.")));
}

#[tokio::test]
async fn another_worker_goes_on_from_the_stored_selection() {
    let mut rig = Rig::with_papers(good_change().selecting(json!({}))).await;
    let cluster = Cluster::start(&mut rig).await;
    let (mut doomed, is_cut) = cluster
        .worker_cut_off(&rig, "first", Cut::After("select"))
        .await;
    let submitted = rig
        .outrider(&["trigger", "--repo", REPO, "--json"])
        .await
        .json();
    soon(is_cut.cancelled()).await;
    doomed.kill().await.unwrap();

    let _next = cluster.worker(&rig, "second");
    let run = cluster.result(&rig, text(&submitted["run_id"])).await;
    assert_eq!(
        (&run["status"], &run["attempt"]),
        (&"pr_opened_draft".into(), &2.into())
    );
    assert_eq!(
        (rig.selections().len(), rig.only_pull().head.as_str()),
        (1, FAREWELLS_BRANCH)
    );
}
