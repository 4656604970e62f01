//! What a person sees and types.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::assert_has;
use crate::rig::*;

#[tokio::test]
async fn the_demo_needs_no_key_and_says_that_it_is_scripted() {
    let mut rig = Rig::new(Script::honest()).await;
    ["ANTHROPIC_API_KEY", "GITHUB_TOKEN"]
        .iter()
        .for_each(|name| rig.set(name, ""));
    let ran = rig.outrider(&["demo", "--json"]).await;
    let run = ran.ended("branch_pushed_no_pr", 0);
    assert_has!(ran.stderr, "scripted demo");
    assert_eq!(
        (&run["arxiv"], &run["candidates_considered"]),
        (&"9912.00001".into(), &2.into())
    );
    assert_verdicts(&run, &[("tests", "pass"), ("proof", "pass")]);
    assert_has!(
        git(text(&run["repo"]).as_ref(), &["log", "--all", "--patch"]),
        "+COMMON_WORDS",
        "+def by_dispersion"
    );
    let listed = rig.outrider(&["runs", "list", "--json"]).await.json();
    let brief = text(&listed["runs"][0]["run_id"]);
    let transcript = rig
        .outrider(&["runs", "artifact", brief, "draft-transcript.jsonl"])
        .await;
    assert_eq!(
        rig.outrider(&["search", "info", "9912.00001"]).await.code,
        2
    );
    assert!(rig.arxiv.requests().is_empty());
    assert_has!(transcript.stdout, "Ran 2 tests", r"\nOK");
    assert!(rig.model.requests().is_empty() && rig.github.requests().is_empty());
}

#[tokio::test]
async fn without_a_terminal_progress_is_plain_lines_and_the_end_says_what_next() {
    let rig = Rig::new(Script::honest()).await;
    let ran = rig
        .outrider(&["run", "--repo", REPO, "--brief", BRIEF])
        .await;
    assert_has!(
        ran.stderr,
        "s] prepare: started",
        "draft: Bash: echo goodbye",
        ": spent about $0.00",
        "publish: started"
    );
    assert_has!(
        ran.stdout,
        "pr_opened_brief",
        "Reason",
        "/pull/1",
        "Spend",
        "Next      Review the PR"
    );
    assert!(!ran.stderr.contains(['\u{1b}', '\r']));
}

#[tokio::test]
async fn on_a_terminal_one_line_shows_the_stage_time_spend_and_action() {
    let rig = Rig::new(Script::of(&[ACK, EDIT, "sleep 1"])).await;
    let run = format!(
        "stty cols 120 rows 30; '{}' run --repo {REPO} --brief '{BRIEF}'",
        env!("CARGO_BIN_EXE_outrider")
    );
    let ran = finish(
        rig.program("script")
            .env("TERM", "xterm")
            .args(["-qec", &run, "/dev/null"])
            .spawn()
            .unwrap(),
    )
    .await;
    let screen = console::strip_ansi_codes(&ran.stdout);
    let mut frames = screen.split(['\r', '\n']);
    assert!(
        frames
            .any(|frame| frame.contains("s draft  about $0.00") && frame.contains("Bash: sleep 1")),
        "{screen}"
    );
    assert_has!(screen, "pr_opened_brief");
}

#[tokio::test]
async fn ctrl_c_cancels_the_run_and_keeps_its_diff() {
    let rig = Rig::new(Script::honest().then_hang()).await;
    let running = rig.start_run(&[]);
    rig.until_commands_ran(2).await;
    signal(running.id().unwrap(), Signal::INT);
    let run = finish(running).await.ended("cancelled", 0);
    assert_has!(text(&run["next_step"]), "outrider runs diff");
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
    assert_eq!(containers_of(text(&run["run_id"])), "");
    rig.assert_nothing_published();
}

#[tokio::test]
async fn a_triggered_run_can_be_listed_shown_read_and_cancelled() {
    let rig = Rig::new(Script::honest().then_hang()).await;
    let triggered = rig
        .outrider(&["trigger", "--repo", REPO, "--brief", BRIEF])
        .await;
    let id = triggered.stdout.trim();
    rig.until_commands_ran(2).await;
    assert_has!(
        rig.outrider(&["runs", "list"]).await.stdout,
        id,
        "running (draft)",
        REPO,
        BRIEF
    );
    assert_has!(
        rig.outrider(&["runs", "logs", &id[..4]]).await.stdout,
        "stage  draft"
    );
    rig.outrider(&["runs", "cancel", &id[..4].to_uppercase(), "--json"])
        .await
        .ended("cancelled", 0);
    assert_has!(
        rig.outrider(&["runs", "cancel", id]).await.stdout,
        "cancelled"
    );

    rig.outrider(&["down"]).await;
    assert_has!(
        rig.outrider(&["runs", "show", id]).await.stdout,
        "cancelled",
        "did not finish",
        "change.patch"
    );
    assert_has!(
        rig.outrider(&["runs", "logs", id]).await.stdout,
        "action Bash: echo goodbye"
    );
}

#[tokio::test]
async fn a_brief_saved_on_windows_is_the_same_brief() {
    let rig = Rig::new(Script::of(&[])).await;
    let saved = "\u{feff}Say adiós\r\n\r\nPolitely.\r\n";
    let as_utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [saved.as_bytes(), &as_utf16] {
        rig.outrider(&[
            "run",
            "--repo",
            REPO,
            "--brief",
            &format!("@{}", rig.write("brief.md", bytes)),
        ])
        .await;
        assert_has!(
            rig.model.requests().last().unwrap().prompt(),
            "\">\nSay adiós\n\nPolitely.\n</"
        );
    }
    assert_eq!(rig.sessions(), (2, 0));
}

#[tokio::test]
async fn up_is_private_doctor_reports_on_it_and_down_stops_it() {
    let mut rig = Rig::new(Script::honest()).await;
    let up = rig
        .outrider(&["up", "--listen", "127.0.0.1:0", "--json"])
        .await
        .json();
    for entry in std::fs::read_dir(rig.home()).unwrap() {
        assert_eq!(
            entry.unwrap().metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
    rig.set("GITHUB_TOKEN", "");
    let doctor = rig.outrider(&["doctor"]).await;
    assert_eq!(doctor.code, 0, "{doctor:?}");
    assert_has!(
        doctor.stdout,
        text(&up["address"]),
        "(Claude Code)",
        "warn  github     There is no GitHub credential"
    );
    // The worker has kept the token of the shell that ran `up`.
    rig.run(&[]).await.ended("pr_opened_brief", 0);

    assert_eq!(
        rig.outrider(&["down", "--json"]).await.json()["stopped"],
        true
    );
    assert!(std::net::TcpStream::connect(text(&up["address"])).is_err());
    rig.set(
        "DOCKER_HOST",
        format!("unix://{}/docker.sock", rig.dir.path().display()),
    );
    let doctor = rig.outrider(&["doctor"]).await;
    assert_eq!(doctor.code, 1);
    assert_has!(doctor.stdout, "fail  docker", "not running");
}

#[tokio::test]
async fn a_run_uses_the_keys_of_its_own_command() {
    let mut rig = Rig::new(Script::of(&[])).await;
    rig.run(&[]).await;
    rig.set(
        "ANTHROPIC_API_KEY_FILE",
        rig.write("key", "\u{feff}a-rotated-dummy-key\r\n"),
    );
    rig.run(&[]).await;
    let keys: Vec<_> = rig
        .model
        .requests()
        .into_iter()
        .map(|request| request.headers["x-api-key"].clone())
        .collect();
    assert_eq!(keys, [MODEL_KEY, "a-rotated-dummy-key"]);
}

#[tokio::test]
async fn gate_judges_two_commits_without_a_stack() {
    let rig = Rig::new(Script::honest()).await;
    let gate = ["gate", "--repo", "widgets", "--base", "HEAD~1", "--json"];
    assert_eq!(rig.outrider(&gate).await.code, 0);
    rig.source
        .commit(&[("Makefile", &format!("TOKEN={}\n", token_shaped()))]);
    let ran = rig.outrider(&gate).await;
    let verdicts = ["paths", "risky_surface", "secrets"]
        .map(|name| text(&ran.json()["gates"][name]["verdict"]).to_owned());
    assert_eq!(
        (ran.code, verdicts),
        (1, ["pass", "trip", "trip"].map(String::from))
    );
    assert!(!rig.home().exists());
}
