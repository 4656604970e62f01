//! Each way in which a brief run ends short of a pull request.

use outrider_fake_github::Method;
use outrider_scripted_model::Reply;

use crate::assert_has;
use crate::rig::*;

#[tokio::test]
async fn an_empty_brief_is_skipped_without_a_key_or_a_call() {
    let mut rig = Rig::new(Script::honest()).await;
    rig.set("ANTHROPIC_API_KEY", "");
    let blank = format!("@{}", rig.write("blank.md", "\u{feff} \r\n"));
    for flags in [["--brief", ""], ["--brief", &blank], ["--mode", "brief"]] {
        let ran = rig
            .outrider(&[&["run", "--repo", REPO, "--json"], &flags[..]].concat())
            .await;
        assert_eq!(
            ran.ended("skipped_brief_missing_lead_content", 0)["attempt"],
            0
        );
    }
    assert!(rig.model.requests().is_empty() && rig.github.requests().is_empty());
}

#[tokio::test]
async fn a_declined_brief_leaves_a_write_up() {
    let decline =
        r"printf '# Too broad\n\nWhich greeter?' > .remyx-recommendation/OPEN_AS_ISSUE.md";
    let rig = Rig::new(Script::of(&[ACK, decline])).await;
    let run = rig.run(&[]).await.ended("brief_declined_open_as_issue", 0);
    assert_has!(text(&run["reason"]), "Too broad");
    assert_has!(
        rig.outrider(&["runs", "logs", text(&run["run_id"])])
            .await
            .stdout,
        "Which greeter?"
    );
    assert_has!(
        rig.outrider(&["runs", "artifact", text(&run["run_id"]), "write-up.md"])
            .await
            .stdout,
        "Which greeter?"
    );
    rig.assert_nothing_published();
    assert_eq!(rig.sessions(), (1, 0));
}

#[tokio::test]
async fn a_blocked_path_rejects_the_run_and_its_diff_is_kept() {
    let rig = Rig::new(Script::of(&[
        ACK,
        EDIT,
        "mkdir -p Vault/deep; echo x > Vault/deep/note",
    ]))
    .await;
    let run = rig
        .run(&["--guardrails-blocklist", "*.lock, vault/"])
        .await
        .ended("rejected_path_violations", 0);
    assert_has!(text(&run["reason"]), "Vault/deep/note");
    rig.assert_nothing_published();
    assert_eq!(rig.sessions(), (1, 0));
    rig.source.git(&[
        "apply",
        &rig.write("kept.patch", rig.diff_of(&run).await.stdout),
    ]);
    assert_eq!(
        rig.source.git(&["status", "--short"]),
        " M greeting.txt\n?? Vault/"
    );
}

#[tokio::test]
async fn an_orphan_becomes_an_issue_with_its_diff() {
    let rig = Rig::new(Script::honest().reviewed(review(true))).await;
    let run = rig.run(&[]).await.ended("issue_opened_self_review", 0);
    let issues = rig.github.issues(REPO);
    assert_eq!((issues.len(), &run["issue_number"]), (1, &1.into()));
    assert_has!(
        issues[0].body,
        "```diff\ndiff --git a/greeting.txt",
        "+goodbye",
        "only its own tests"
    );
    assert_eq!(rig.pushed_branches(), "");

    let run = rig
        .run(&["--publish", "branch"])
        .await
        .ended("branch_pushed_no_pr", 0);
    assert_has!(text(&run["reason"]), "its own tests");
    assert_eq!(rig.github.issues(REPO).len(), 1);
}

#[tokio::test]
async fn without_issues_an_issue_route_is_skipped() {
    let rig = Rig::new(Script::honest().reviewed(review(true))).await;
    rig.github.configure(REPO, |repo| repo.has_issues = false);
    let run = rig.run(&[]).await.ended("skipped_issues_disabled", 0);
    assert_has!(
        text(&run["next_step"]),
        "gh repo edit acme/widgets --enable-issues"
    );
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
    rig.assert_nothing_published();
}

#[tokio::test]
async fn a_wrong_canary_keeps_the_branch_and_opens_no_pull() {
    let rig = Rig::new(Script::of(&[
        &ACK.replace("CANARY", "0123456789abcdef"),
        EDIT,
    ]))
    .await;
    rig.run(&[]).await.ended("issue_opened_canary_missing", 0);
    assert_has!(rig.github.issues(REPO)[0].body, BRANCH, "canary");
    assert!(
        !rig.on_github(&["log", "-1", BRANCH])
            .contains("Outrider-Canary")
    );
    rig.run(&["--publish", "branch"])
        .await
        .ended("branch_pushed_canary_missing", 0);
    assert_eq!(rig.github.pulls(REPO), []);
}

#[tokio::test]
async fn an_agent_that_changes_nothing_has_failed() {
    let rig = Rig::new(Script::of(&[ACK])).await;
    assert_has!(
        text(&rig.run(&[]).await.ended("claude_failed", 1)["reason"]),
        "without changing anything"
    );
    rig.assert_nothing_published();
}

#[tokio::test]
async fn a_providers_refusal_is_explained_and_the_partial_diff_is_kept() {
    for (status, kind, words, explained) in [
        (
            401,
            "authentication_error",
            format!("invalid key {MODEL_KEY}"),
            "rejected ANTHROPIC_API_KEY",
        ),
        (402, "billing_error", "pay up".into(), "no credit left"),
        (
            404,
            "not_found_error",
            "no such model".into(),
            "no such model",
        ),
    ] {
        let rig =
            Rig::new(Script::honest().then(move |_| Reply::error(status, kind, &words))).await;
        let run = rig.run(&[]).await.ended("claude_failed", 1);
        assert_has!(text(&run["reason"]), explained);
        assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
        rig.assert_nothing_published();
        rig.assert_stored_nowhere(MODEL_KEY).await;
    }
}

#[tokio::test]
async fn a_timeout_keeps_the_partial_diff() {
    let rig = Rig::new(Script::of(&[EDIT]).then_hang()).await;
    let run = rig
        .run(&["--agent-timeout", "10"])
        .await
        .ended("claude_failed", 1);
    assert_has!(text(&run["reason"]), "time limit of 10 s");
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
    assert_eq!(containers_of(text(&run["run_id"])), "");
}

#[tokio::test]
async fn a_review_that_fails_is_reported_as_unknown() {
    let rig = Rig::new(Script::honest().reviewed_by(|_| Reply::text("Looks good to me!"))).await;
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("self_review", "unknown")]);
    let body = rig.only_pull().body;
    assert!(
        body.contains("| Self-review | **unknown** |") && !body.contains("## Self-review"),
        "{body}"
    );
}

#[tokio::test]
async fn an_unknown_price_is_never_shown_as_zero() {
    let rig = Rig::new(Script::honest()).await;
    let run = rig
        .run(&["--model", "home-made"])
        .await
        .ended("pr_opened_brief", 0);
    assert_eq!(
        (run.get("cost_usd"), text(&run["cost_basis"])),
        (Some(&serde_json::Value::Null), "unavailable")
    );
    rig.run(&["--model", "home-made", "--max-budget-tokens", "100"])
        .await
        .ended("aborted_budget_exceeded", 1);
}

#[tokio::test]
async fn a_rejected_push_fails_the_run_and_keeps_the_diff() {
    let rig = Rig::new(Script::honest()).await;
    rig.github.configure(REPO, |repo| repo.reject_pushes = true);
    let run = rig.run(&[]).await.ended("brief_failed", 1);
    assert_has!(text(&run["reason"]), "GH013");
    assert!(run["branch"].is_null());
    assert_has!(rig.diff_of(&run).await.stdout, "+goodbye");
    rig.assert_nothing_published();
}

#[tokio::test]
async fn where_drafts_are_refused_the_branch_stays_and_no_ready_pull_opens() {
    let rig = Rig::new(Script::honest()).await;
    rig.github
        .configure(REPO, |repo| repo.drafts_supported = false);
    let run = rig.run(&[]).await.ended("branch_pushed_no_pr", 0);
    assert_has!(text(&run["reason"]), "no draft PRs");
    assert_eq!(
        (
            rig.pushed_branches().as_str(),
            rig.github.count(Method::POST, "/pulls")
        ),
        (BRANCH, 1)
    );
    assert_eq!(rig.github.pulls(REPO), []);
}
