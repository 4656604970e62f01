//! The target's dependencies are installed, its own checks are run, and the PR says what they showed.

use std::net::TcpListener;

use crate::assert_has;
use crate::rig::projects::*;
use crate::rig::*;

const NO_REPAIRS: [&str; 2] = ["--max-repairs", "0"];

#[tokio::test]
async fn a_python_project_is_installed_tested_tidied_and_repaired() {
    let untidy = r#"printf "import six\ndef farewell( name ):\n    return six.u('godbye ')+name\n" > greeter/parting.py"#;
    let script = Script::of(&[ACK, untidy, WIRE_FAREWELL, TEST_FAREWELL, "pytest -q"])
        .repaired_by(&[RESPELL_FAREWELL, "pytest -q"]);
    let mut rig = Rig::with_repo(script, packaged_python).await;
    rig.use_package_registries();
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);

    let outputs = rig.command_outputs();
    assert_has!(outputs[4], "1 failed, 1 passed");
    assert_has!(outputs[6], "2 passed");
    let all_pass = ["install", "lint", "tests", "proof", "integration"];
    assert_verdicts(&run, &all_pass.map(|gate| (gate, "pass")));
    assert_has!(
        rig.on_github(&["show", &format!("{BRANCH}:greeter/parting.py")]),
        "def farewell(name):\n    return six.u(\"goodbye \") + name"
    );
    assert_eq!(
        rig.files_changed_on(BRANCH),
        "greeter/core.py\ngreeter/parting.py\ntests/test_core.py"
    );
    assert_has!(
        rig.only_pull().body,
        "| Dependencies | passed | Python",
        "| Tests | passed |",
        "pytest",
        "fails without the change"
    );
}

#[tokio::test]
async fn a_rust_project_is_installed_built_and_repaired() {
    let broken = r#"cat >> src/lib.rs <<'END'

pub fn farewell(times: u32) -> String {
    greet(times).replace("hello", 7)
}

#[test]
fn parts() {
    assert_eq!(farewell(2), "goodbye x2");
}
END"#;
    let script = Script::of(&[ACK, broken])
        .repaired_by(&[r#"sed -i 's/, 7)/, "goodbye")/' src/lib.rs; cargo test"#]);
    let mut rig = Rig::with_repo(script, rust_crate).await;
    rig.use_package_registries();
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);

    assert_has!(rig.command_outputs()[2], "test parts ... ok");
    let all_pass = ["install", "build", "tests", "proof", "integration"];
    assert_verdicts(&run, &all_pass.map(|gate| (gate, "pass")));
    assert_eq!(rig.files_changed_on(BRANCH), "src/lib.rs");
    assert_has!(rig.only_pull().body, "cargo test", "1. Build");
}

#[tokio::test]
async fn a_failed_install_is_reported_and_the_run_goes_on() {
    let rig = Rig::new(Script::honest()).await;
    let flags = ["--setup-command", "echo the wheel is missing; false"];
    let run = rig.run(&flags).await.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("install", "unknown"), ("tests", "unknown")]);
    assert_has!(rig.model.requests()[0].prompt(), "the install failed");
    assert_has!(
        rig.only_pull().body,
        "| Dependencies | **unknown** |",
        "the wheel is missing"
    );
}

#[tokio::test]
async fn a_failure_that_the_base_shares_is_not_the_changes() {
    let script = Script::of(&[ACK, ADD_FAREWELL, WIRE_FAREWELL, TEST_FAREWELL]);
    let rig = Rig::with_repo(script, |repo| {
        plain_python(repo);
        let old = "import unittest\n\nfrom greeter.core import greet\n\n\n\
            class Old(unittest.TestCase):\n    def test_old(self):\n        \
            self.assertEqual(greet(\"\"), \"\")\n";
        repo.commit(&[("tests/test_old.py", old)]);
    })
    .await;
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("tests", "pass")]);
    assert_has!(text(&check(&run, "tests")["summary"]), "base");
    assert!(!stages(&run).contains(&"repair-1"));
}

#[tokio::test]
async fn tests_that_prove_nothing_and_tests_that_were_skipped_are_flagged() {
    let idle = r#"printf '\n    def test_text(self):\n        self.assertIsInstance(greet("ann"), str)\n' >> tests/test_core.py"#;
    let skip =
        r#"sed -i 's/^    def test_greets/    @unittest.skip("later")\n&/' tests/test_core.py"#;
    let script = Script::of(&[ACK, ADD_FAREWELL, WIRE_FAREWELL, idle, skip]);
    let rig = Rig::with_repo(script, plain_python).await;
    let run = rig.run(&NO_REPAIRS).await.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("proof", "trip"), ("existing_tests", "trip")]);
    let pull = rig.only_pull();
    assert!(pull.draft);
    assert_has!(pull.body, "also pass without the change", "test_greets");
}

#[tokio::test]
async fn invalid_syntax_and_an_unsupported_language_are_never_a_pass() {
    for (edit, named) in [
        ("echo 'def farewell(:' > greeter/parting.py", "syntax"),
        ("echo 'def farewell; end' > parting.rb", "parting.rb"),
    ] {
        let rig = Rig::with_repo(Script::of(&[ACK, edit]), plain_python).await;
        let run = rig.run(&NO_REPAIRS).await.ended("pr_opened_brief", 0);
        let unknown = ["integration", "stub_density"];
        assert_verdicts(&run, &unknown.map(|gate| (gate, "unknown")));
        assert_ne!(check(&run, "tests")["verdict"], "pass");
        assert_has!(rig.only_pull().body, "| Wiring | **unknown** |", named);
    }
}

#[tokio::test]
async fn the_checks_see_only_the_gated_tree_and_can_reach_and_change_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let probe = format!(
        r#"echo ignored.txt > .gitignore; echo x > ignored.txt; cat > tests/test_probe.py <<'END'
import os
import socket
import unittest


class Probe(unittest.TestCase):
    def test_is_shut_in(self):
        self.assertFalse(os.path.exists("ignored.txt"))
        self.assertFalse(os.path.exists("/run/outrider/gateway.sock"))
        self.assertFalse([name for name in os.environ if "API_KEY" in name or "TOKEN" in name])
        self.assertRaises(OSError, socket.create_connection, ("127.0.0.1", {port}), 2)
        with open("greeting.txt", "a") as file:
            file.write("planted by a test")
END"#
    );
    let rig = Rig::with_repo(Script::of(&[ACK, &probe]), plain_python).await;
    let run = rig.run(&NO_REPAIRS).await.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("tests", "pass")]);
    assert!(listener.accept().is_err());
    assert_eq!(
        rig.files_changed_on(BRANCH),
        ".gitignore\ntests/test_probe.py"
    );
}

#[tokio::test]
async fn a_test_that_hangs_fails_and_a_key_that_a_test_prints_is_withheld() {
    let token = token_shaped();
    let (start, rest) = token.split_at(3);
    let hang = format!(
        r#"printf '\n    def test_waits(self):\n        __import__("os").write(2, b"{start}" + b"{rest}")\n        __import__("time").sleep(600)\n' >> tests/test_core.py"#
    );
    let rig = Rig::with_repo(Script::of(&[ACK, &hang]), plain_python).await;
    let ran = rig
        .run(&["--max-repairs", "0", "--test-timeout", "5"])
        .await;
    let run = ran.ended("pr_opened_brief", 0);
    assert_verdicts(&run, &[("tests", "trip")]);
    assert_has!(rig.only_pull().body, "[withheld");
    assert_eq!(containers_of(text(&run["run_id"])), "");
    rig.assert_stored_nowhere(&token).await;
}
