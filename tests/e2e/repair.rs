//! Findings go back to the agent, and what it does about them is judged again.

use outrider_scripted_model::Reply;
use serde_json::Value;

use crate::assert_has;
use crate::rig::projects::*;
use crate::rig::*;

/// A first draft that fails its own test.
fn misspelt() -> Script {
    let edits = [
        ADD_FAREWELL,
        WIRE_FAREWELL,
        TEST_FAREWELL,
        MISSPELL_FAREWELL,
    ];
    Script::of(&[ACK, &edits.join("; ")])
}

fn repairs_asked(rig: &Rig) -> Vec<String> {
    let requests = rig.model.requests();
    let prompts = requests.iter().map(repair_prompts);
    let longest = prompts.max_by_key(Vec::len).unwrap_or_default();
    longest.into_iter().map(|(_, prompt)| prompt).collect()
}

fn published(rig: &Rig, file: &str) -> String {
    rig.on_github(&["show", &format!("{BRANCH}:{file}")])
}

async fn artifact(rig: &Rig, run: &Value, name: &str) -> String {
    let command = ["runs", "artifact", text(&run["run_id"]), name];
    rig.outrider(&command).await.stdout
}

#[tokio::test]
async fn each_finding_goes_back_to_the_same_conversation() {
    let wire_it_wrong = [WIRE_FAREWELL, TEST_FAREWELL, MISSPELL_FAREWELL].join("; ");
    let script = Script::of(&[ACK, ADD_FAREWELL])
        .repaired_by(&[&wire_it_wrong])
        .repaired_by(&[RESPELL_FAREWELL]);
    let rig = Rig::with_repo(script, plain_python).await;
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);

    let asked = repairs_asked(&rig);
    assert_has!(asked[0], "## Wiring", "greeter/parting.py:1", "farewell");
    assert_has!(asked[1], "## Tests", "test_parts", "godbye");
    // One conversation, and no review of the draft that was known to be unwired.
    assert_eq!(rig.sessions(), (1, 2));
    let all_pass = ["integration", "stub_density", "tests", "proof", "canary"];
    assert_verdicts(&run, &all_pass.map(|gate| (gate, "pass")));
    assert_has!(published(&rig, "greeter/parting.py"), "goodbye");
    let pull = rig.only_pull();
    assert_eq!(pull.title, "Say goodbye too");
    assert_has!(pull.body, "**Repairs.**", "1. Wiring", "2. Tests");
    assert!(!pull.body.contains("[!WARNING]"), "{}", pull.body);
    assert_has!(artifact(&rig, &run, "repair-1.patch").await, "godbye");
    assert_has!(artifact(&rig, &run, "verify-1.log").await, "godbye");
    assert!(!rig.diff_of(&run).await.stdout.contains("godbye"));
}

#[tokio::test]
async fn repairs_are_bounded_and_then_the_issue_has_the_diff_and_the_evidence() {
    let fiddle = ["echo '# later' >> greeter/parting.py"];
    let script = Script::of(&[ACK, ADD_FAREWELL]);
    let script = (0..3).fold(script, |script, _| script.repaired_by(&fiddle));
    let rig = Rig::with_repo(script, plain_python).await;
    let run = rig.run(&[]).await.ended("issue_opened_no_integration", 0);
    assert_eq!((repairs_asked(&rig).len(), rig.sessions()), (2, (1, 1)));
    assert_has!(text(&run["reason"]), "2 times");
    assert_has!(
        rig.github.issues(REPO)[0].body,
        "existing code does not reach it",
        "greeter/parting.py:1",
        "```diff\ndiff --git a/greeter/parting.py",
        "+# later\n+# later\n```"
    );
    assert_eq!(rig.pushed_branches(), "");

    let flags = ["--publish", "branch", "--max-repairs", "0"];
    let run = rig.run(&flags).await.ended("branch_pushed_no_pr", 0);
    assert_has!(text(&run["reason"]), "No existing code reaches");
    assert!(!stages(&run).contains(&"repair-1"));
}

#[tokio::test]
async fn stubs_that_the_agent_stands_by_become_an_issue() {
    let stub =
        r"printf 'def farewell(name):\n    raise NotImplementedError\n' > greeter/parting.py";
    let rig = Rig::with_repo(Script::of(&[ACK, stub, WIRE_FAREWELL]), plain_python).await;
    rig.run(&[]).await.ended("issue_opened_stub_density", 0);
    assert_eq!(repairs_asked(&rig).len(), 1);
    assert_has!(
        rig.github.issues(REPO)[0].body,
        "are stubs",
        "+    raise NotImplementedError",
        "The agent changed nothing"
    );
}

#[tokio::test]
async fn a_call_from_a_test_counts_only_under_a_milder_policy() {
    let test = r#"printf 'import unittest\n\nfrom greeter.parting import farewell\n\n\nclass T(unittest.TestCase):\n    def test_parts(self):\n        self.assertIn("ann", farewell("ann"))\n' > tests/test_parting.py"#;
    let rig = Rig::with_repo(Script::of(&[ACK, ADD_FAREWELL, test]), plain_python).await;
    let under = async |policy| {
        let flags = ["--max-repairs", "0", "--test-integration-policy", policy];
        rig.run(&flags).await
    };
    under("strict")
        .await
        .ended("issue_opened_no_integration", 0);
    let soft = under("soft").await.ended("pr_opened_brief", 0);
    assert_verdicts(&soft, &[("test_integration", "trip")]);
    assert_has!(rig.only_pull().body, "> **Test integration:**");
    let off = under("off").await.ended("pr_opened_brief", 0);
    assert!(!off["checks"].to_string().contains("test_integration"));
}

#[tokio::test]
async fn an_agent_that_missed_the_canary_gets_no_repair() {
    let script = Script::of(&[ADD_FAREWELL]).repaired_by(&[WIRE_FAREWELL]);
    let rig = Rig::with_repo(script, plain_python).await;
    let run = rig.run(&[]).await.ended("issue_opened_no_integration", 0);
    assert_has!(text(&run["reason"]), "did not return the canary");
    assert_eq!(repairs_asked(&rig).len(), 0);
}

#[tokio::test]
async fn a_repair_is_gated_for_secrets_and_paths_and_gets_no_repair_for_them() {
    let token = token_shaped();
    let (start, rest) = token.split_at(3);
    let leak = format!("printf 'KEY = \"%s%s\"\\n' {start} {rest} >> greeter/parting.py");
    for (command, status, code) in [
        (leak.as_str(), "aborted_secret_in_payload", 1),
        ("echo x > notes.lock", "rejected_path_violations", 0),
    ] {
        let rig = Rig::with_repo(misspelt().repaired_by(&[command]), plain_python).await;
        let ran = rig.run(&["--guardrails-blocklist", "*.lock"]).await;
        let run = ran.ended(status, code);
        assert_eq!(repairs_asked(&rig).len(), 1);
        assert_has!(rig.diff_of(&run).await.stdout, "godbye");
        rig.assert_nothing_published();
        rig.assert_stored_nowhere(&token).await;
    }
}

#[tokio::test]
async fn a_repair_that_fails_or_makes_things_worse_is_set_aside_and_kept() {
    let unwire = ["git show HEAD:greeter/core.py > greeter/core.py; echo x > new.txt"];
    let drop_the_test = ["git show HEAD:tests/test_core.py > tests/test_core.py; echo x > new.txt"];
    let refused =
        misspelt()
            .repaired_by(&unwire)
            .then(|request| match repair_prompts(request).is_empty() {
                true => Reply::text("Done."),
                false => Reply::error(402, "billing_error", "pay up"),
            });
    for (script, why) in [
        (misspelt().repaired_by(&unwire), "made the change worse"),
        (refused, "no credit left"),
        (misspelt().repaired_by(&drop_the_test), "tests removed"),
    ] {
        let rig = Rig::with_repo(script, plain_python).await;
        let ran = rig.run(&["--max-repairs", "1"]).await;
        let run = ran.ended("pr_opened_brief", 0);
        assert_verdicts(&run, &[("tests", "trip"), ("integration", "pass")]);
        assert_has!(published(&rig, "greeter/core.py"), "farewell");
        assert_has!(rig.only_pull().body, "[!WARNING]\n> **Tests:**", why);
        assert_has!(artifact(&rig, &run, "repair-1.patch").await, "new.txt");
        assert!(!rig.diff_of(&run).await.stdout.contains("new.txt"));
    }
}

#[tokio::test]
async fn a_worker_killed_around_a_repair_pays_for_no_session_twice() {
    // Another machine lacks the conversation, so its repair opens a new one.
    for (cut, next_machine, conversations) in [
        (Cut::Before("repair-1"), "first", 1),
        (Cut::After("repair-1"), "second", 1),
        (Cut::After("gate"), "second", 2),
    ] {
        let script = misspelt().repaired_by(&[RESPELL_FAREWELL]);
        let mut rig = Rig::with_repo(script, plain_python).await;
        let cluster = Cluster::start(&mut rig).await;
        let (mut doomed, is_cut) = cluster.worker_cut_off(&rig, "first", cut).await;
        let id = cluster.trigger(&rig).await;
        soon(is_cut.cancelled()).await;
        doomed.kill().await.unwrap();

        let _next = cluster.worker(&rig, next_machine);
        let run = cluster.result(&rig, &id).await;
        assert_verdicts(&run, &[("tests", "pass")]);
        assert_eq!(rig.sessions(), (conversations, 2), "{cut:?}");
        // Three calls draft, two repair, and each review takes one.
        assert_eq!(run["model_calls"], rig.model.requests().len());
        assert_eq!(rig.model.requests().len(), 7, "{cut:?}");
        assert_has!(published(&rig, "greeter/parting.py"), "goodbye");
        assert_eq!(containers_of(&id), "");
    }
}
