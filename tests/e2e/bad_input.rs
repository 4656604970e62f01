//! Bad input exits 2 with its cause and its remedy, before any model call.

use crate::assert_has;
use crate::rig::*;

#[track_caller]
fn assert_refused(rig: &Rig, ran: &Ran, cause: &str, remedy: &str) {
    assert_eq!(ran.code, 2, "{ran:#?}");
    assert_has!(format!("{}{}", ran.stdout, ran.stderr), cause, remedy);
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn a_missing_key_or_docker_is_named_before_anything_starts() {
    let rig = Rig::new(Script::honest()).await;
    let no_socket = format!("unix://{}/docker.sock", rig.dir.path().display());
    for (variable, value, cause, remedy) in [
        (
            "ANTHROPIC_API_KEY",
            "",
            "no model key",
            "Set ANTHROPIC_API_KEY",
        ),
        ("ANTHROPIC_API_KEY", "-", "too short", "Copy it again"),
        (
            "ANTHROPIC_API_KEY_FILE",
            "absent",
            "ANTHROPIC_API_KEY cannot be read",
            "Check its path",
        ),
        (
            "GITHUB_TOKEN",
            "",
            "no GitHub credential",
            "Set GITHUB_TOKEN",
        ),
        (
            "GITHUB_APP_PRIVATE_KEY",
            "half an App",
            "without GITHUB_APP_ID",
            "Set that too",
        ),
        (
            "GITHUB_API_URL",
            "not a url",
            "GITHUB_API_URL is not valid",
            "http or https URL",
        ),
        (
            "DOCKER_HOST",
            &no_socket,
            "Docker does not answer",
            "Install Docker Engine",
        ),
    ] {
        let mut command = rig.command(&["trigger", "--repo", REPO, "--brief", BRIEF, "--json"]);
        let ran = finish(command.env(variable, value).spawn().unwrap()).await;
        assert_refused(&rig, &ran, cause, remedy);
        assert_has!(text(&ran.json()["error"]), cause);
    }
    assert_has!(rig.outrider(&["down"]).await.stdout, "not running");
}

#[tokio::test]
async fn flags_that_cannot_work_are_refused() {
    let rig = Rig::new(Script::honest()).await;
    for (flags, cause, remedy) in [
        (
            ["--pin-arxiv", "2401.00001"],
            "both a brief and `pin-arxiv`",
            "Give one of them",
        ),
        (
            ["--search-method", "lora"],
            "both a brief and `search-method`",
            "Give one of them",
        ),
        (["--lead-content", "more"], "cannot be used with", "--help"),
        (
            ["--mode", "smoke"],
            "--brief means --mode brief",
            "Leave out --mode",
        ),
        (
            ["--publish", "merge"],
            "`publish` is not valid",
            "one of pr, branch",
        ),
        (
            ["--guardrails-blocklist", "a[b"],
            "not a valid glob",
            "correct it",
        ),
        (
            ["--provider", "openai"],
            "cannot call the `openai` provider",
            "Choose another",
        ),
        (
            ["--github-token", "typed-out"],
            "Other users can read",
            "--github-token @FILE",
        ),
    ] {
        assert_refused(&rig, &rig.run(&flags).await, cause, remedy);
    }
    assert_refused(
        &rig,
        &rig.outrider(&["run", "--repo", REPO, "--mode", "smoke"])
            .await,
        "no `smoke` mode",
        "--brief",
    );
    assert_refused(
        &rig,
        &rig.outrider(&["up", "--listen", "0.0.0.0:7411"]).await,
        "no TLS",
        "SSH tunnel",
    );
    assert_refused(
        &rig,
        &rig.outrider(&["runs", "show", "nope"]).await,
        "no run `nope`",
        "runs list",
    );
}

#[tokio::test]
async fn an_unreadable_brief_is_refused() {
    let rig = Rig::new(Script::honest()).await;
    rig.write("latin.md", b"caf\xe9");
    rig.write("long.md", "x".repeat(200_001));
    rig.write("nul.md", "a\0b\0");
    for (brief, cause, remedy) in [
        ("@absent.md", "No such file", "Give the path"),
        ("@widgets", "Is a directory", "Give the path"),
        ("@latin.md", "not UTF-8", "UTF-8 text file"),
        ("@nul.md", "NUL bytes", "Save it as UTF-8"),
        ("@long.md", "the limit is 200000", "Shorten it"),
        ("@/dev/zero", "it is over", "up to 200000 bytes"),
        ("latin.md", "only the name of a file", "--brief @latin.md"),
    ] {
        assert_refused(
            &rig,
            &rig.outrider(&["run", "--repo", REPO, "--brief", brief])
                .await,
            cause,
            remedy,
        );
    }
}

#[tokio::test]
async fn a_repository_or_ref_that_cannot_be_used_is_refused() {
    let mut rig = Rig::new(Script::honest()).await;
    let empty = GitRepo::empty(rig.dir.path().join("empty"));
    rig.github.add_repo("acme/empty", &empty.path);
    for (repo, start, cause, remedy) in [
        (
            "acme/absent",
            "",
            "has no repository acme/absent",
            "Check the name",
        ),
        ("acme/empty", "", "is empty", "Add a first commit"),
        ("./empty", "", "is empty", "Add a first commit"),
        ("./absent", "", "not a git repository", "Check --repo"),
        (
            "just-a-word",
            "",
            "not one that Outrider can name",
            "Give OWNER/NAME",
        ),
        (
            REPO,
            "absent",
            "no branch, tag or commit `absent`",
            "Check --start-from-ref",
        ),
        (
            REPO,
            "abc1234",
            "no branch, tag or commit",
            "Check --start-from-ref",
        ),
        (
            REPO,
            &"1".repeat(40),
            "no branch, tag or commit",
            "Check --start-from-ref",
        ),
        (
            "./widgets",
            "a..b",
            "no branch, tag or commit",
            "Check --start-from-ref",
        ),
    ] {
        let ran = rig
            .outrider(&[
                "run",
                "--repo",
                repo,
                "--brief",
                BRIEF,
                "--start-from-ref",
                start,
            ])
            .await;
        assert_refused(&rig, &ran, cause, remedy);
    }
    rig.github.configure(REPO, |repo| repo.can_push = false);
    assert_refused(&rig, &rig.run(&[]).await, "may not push", "write access");
    assert_refused(
        &rig,
        &rig.run(&["--publish=branch"]).await,
        "may not push",
        "write access",
    );
    // The API does not tell what an Actions token may do.
    rig.set("GITHUB_TOKEN", rig.github.actions_token());
    assert_refused(&rig, &rig.run(&[]).await, "may not push", "write access");
    rig.set("GITHUB_TOKEN", "revoked-long-ago");
    assert_refused(
        &rig,
        &rig.run(&[]).await,
        "refused the credentials",
        "Replace",
    );
}

#[tokio::test]
async fn a_fleet_keeps_its_api_its_keys_and_its_disk_to_itself() {
    let mut rig = Rig::new(Script::honest()).await;
    let cluster = Cluster::start(&mut rig).await;
    let _worker = cluster.worker(&rig, "first");
    let elsewhere = outrider_scripted_model::ScriptedModel::start(|_| {
        outrider_scripted_model::Reply::text("Thanks.")
    })
    .await
    .unwrap();
    let redirected = rig
        .run(&["--model-base-url", elsewhere.url().as_ref()])
        .await;
    assert_refused(&rig, &redirected, "only ever sent to", "its own key");
    assert!(elsewhere.requests().is_empty());
    assert_refused(
        &rig,
        &rig.outrider(&["run", "--repo=./widgets", "--brief", BRIEF])
            .await,
        "no local paths",
        "--allow-local-repos",
    );
    rig.set("OUTRIDER_TOKEN", "guessed");
    assert_refused(
        &rig,
        &rig.outrider(&["runs", "list"]).await,
        "token is missing or wrong",
        "OUTRIDER_TOKEN",
    );
}
