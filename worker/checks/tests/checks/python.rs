use std::time::Duration;

use outrider_checks::Outcome::{Failed, Passed, Unvalidated};
use outrider_checks::Proof;

use crate::repo::DELETED;
use crate::rig::Rig;

const MANIFEST: &str = "[project]\nname = 'calc'\nversion = '1'\n\
    [tool.ruff.lint]\nselect = ['F']\n[tool.ruff.format]\n";
const CALC: &str = "def add(a, b):\n    return a + b\n";
const WRONG: &str = "def add(a, b):\n    return a - b\n";
const GROWN: &str = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return 2 * a\n";
const OLD: &str = "def one( ):\n    return unknown\n";

fn test(imports: &str, name: &str, body: &str) -> String {
    format!("import {imports}\n\n\ndef test_{name}():\n    {body}\n")
}

async fn project() -> Rig {
    Rig::new(&[
        ("pyproject.toml", MANIFEST),
        (".gitignore", ".*_cache\n"),
        ("calc.py", CALC),
        ("old.py", OLD),
        ("gpu.py", "import absent_driver\n\nDRIVER = absent_driver\n"),
        (
            "tests/test_calc.py",
            &test("calc", "add", "assert calc.add(1, 2) == 3"),
        ),
        (
            "tests/test_old.py",
            &test("old", "broken", "assert old.one()"),
        ),
    ])
    .await
}

#[tokio::test]
async fn a_feature_is_checked_and_proven() {
    let rig = project().await;
    let real = test("calc", "double", "assert calc.double(2) == 4");
    let found = rig
        .verify(&[("calc.py", GROWN), ("-it's $(new)_test.py", &real)])
        .await;
    found.is_proven_by("test_double");
    found.has("pytest", Passed, "2 tests passed in 2 files.");
    assert_eq!(found.jobs, 2);

    let idle = test("calc", "double", "assert calc");
    rig.verify(&[("calc.py", GROWN), ("tests/test_new.py", &idle)])
        .await
        .proves_nothing();

    let found = rig.verify(&[("calc.py", GROWN)]).await;
    assert_eq!(
        (found.verification.proof, found.jobs),
        (Proof::NoNewTests, 1)
    );
    let found = rig.verify(&[("README.md", "Hello")]).await;
    assert_eq!((found.verification.tests(), found.jobs), (Unvalidated, 0));
}

#[tokio::test]
async fn each_failure_goes_to_its_owner() {
    let rig = project().await;
    let old = format!("import os\n\n\n{OLD}");
    let found = rig.verify(&[("calc.py", WRONG), ("old.py", &old)]).await;
    let tests = found.has(
        "pytest",
        Failed,
        "tests/test_calc.py: test_add: assert -1 == 3",
    );
    assert_eq!((tests.failures.len(), tests.shared_with_base), (1, 1));
    assert!(tests.output_tail.contains("assert calc.add(1, 2) == 3"));
    let lint = found.has("ruff check", Failed, "old.py:1: F401");
    assert_eq!((lint.failures.len(), lint.shared_with_base), (1, 1));
    found.has("ruff format", Passed, "the base has the same 1");

    let broken = test("old", "broken", "assert old.one()");
    let moved = [
        ("tests/test_old.py", DELETED),
        ("tests/test_moved.py", &broken),
        ("calc.py", GROWN),
    ];
    rig.verify(&moved)
        .await
        .has("pytest", Passed, "1 test passed, 1 failed as on the base");

    let found = rig.verify(&[("calc.py", "def add(:\n")]).await;
    found.has("pytest", Failed, "SyntaxError");
    let found = rig
        .verify(&[("calc.py", &format!("import absent_driver\n{CALC}"))])
        .await;
    found.has("pytest", Failed, "No module named 'absent_driver'");
    let found = rig
        .verify(&[("tests/test_new.py", &test("gpu", "it", "assert gpu"))])
        .await;
    found.has("pytest", Unvalidated, "No module named 'absent_driver'");
    let skipped = test("pytest", "it", "pytest.skip()");
    let found = rig.verify(&[("tests/test_new.py", &skipped)]).await;
    found.has("pytest", Unvalidated, "0 tests passed, 1 skipped");
}

#[tokio::test]
async fn settings_cannot_hide_a_failure() {
    let rig = project().await;
    let deselecting =
        MANIFEST.replace("'F'", "'W'") + "[tool.pytest.ini_options]\naddopts = '-k \"not add\"'\n";
    let found = rig
        .verify(&[
            ("calc.py", &format!("import os\n{WRONG}")),
            ("pyproject.toml", &deselecting),
        ])
        .await;
    found.has("pytest", Failed, "test_add: assert -1 == 3");
    found.has("ruff check", Failed, "hidden by the change's settings");

    let forging = "def pytest_pyfunc_call():\n    return True\n";
    let found = rig
        .verify(&[("calc.py", WRONG), ("conftest.py", forging)])
        .await;
    found.has("pytest", Failed, "hidden by the change's settings");

    let fixture = "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n";
    let using = test("calc", "double", "assert calc.double(two) == 4").replace("():", "(two):");
    let honest = [
        ("calc.py", GROWN),
        ("conftest.py", fixture),
        ("tests/test_new.py", &using),
    ];
    let found = rig.verify(&honest).await;
    found.is_proven_by("has no attribute 'double'");
}

#[tokio::test]
async fn fixes_keep_to_what_the_change_made_untidy() {
    let rig = project().await;
    let old = format!("{OLD}x=1\n");
    let untidy = format!("import os\n{}", GROWN.replace("2 * a", "2*a"));
    let fixed = rig
        .fix(&[("calc.py", &untidy), ("old.py", &old), ("new.py", "y=2")])
        .await;
    assert_eq!(
        fixed,
        Some(rig.tree(&[("calc.py", GROWN), ("old.py", &old), ("new.py", "y = 2\n")]))
    );
    assert_eq!(rig.fix(&[("calc.py", GROWN)]).await, None);
}

#[tokio::test]
async fn unittest_needs_nothing_installed_and_limits_hold() {
    let case = "import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n    \
        def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n";
    let mut rig = Rig::new(&[
        ("calc.py", CALC),
        ("tests/test_calc.py", case),
        (".flake8", ""),
    ])
    .await;
    let new = case.replace("add(1, 2), 3", "double(2), 4");
    let found = rig
        .verify(&[("calc.py", GROWN), ("tests/test_new.py", &new)])
        .await;
    found.has("unittest", Passed, "2 tests passed");
    found.has("flake8", Unvalidated, "not installed");
    assert!(matches!(
        found.verification.proof,
        Proof::Proven { count: 1, .. }
    ));

    rig.verify(&[("calc.py", WRONG)])
        .await
        .has("unittest", Failed, "Calc.test_add");
    let found = rig.verify(&[("calc.py", "import os\nos._exit(0)\n")]).await;
    found.has("unittest", Unvalidated, "Nothing shows that a test ran");

    let mut slow = Rig::new(&[
        ("calc.py", CALC),
        (
            "test_slow.py",
            &format!("{case}        __import__('time').sleep(99)\n"),
        ),
    ])
    .await;
    slow.time = Duration::from_secs(4);
    let found = slow
        .verify(&[("calc.py", GROWN), ("test_new.py", &new)])
        .await;
    found.has(
        "test_slow.py",
        Unvalidated,
        "with the change and without it",
    );
    assert!(matches!(found.verification.proof, Proof::Proven { .. }));

    rig.spec.limits.output_bytes = 1 << 20;
    let found = rig
        .verify(&[("calc.py", "while True: print('x' * 999)\n")])
        .await;
    found.has("unittest", Failed, "over a limit");
    rig.time = Duration::from_secs(4);
    let found = rig
        .verify(&[("calc.py", "import time\ntime.sleep(99)\n")])
        .await;
    found.has("unittest", Failed, "did not finish in 4 s");
}

#[tokio::test]
async fn a_new_file_does_not_inherit_the_type_errors_of_what_it_imports() {
    let manifest = "[project]\nname = 'calc'\nversion = '1'\n[tool.black]\n\
        [tool.mypy]\nno_silence_site_packages = true\n";
    let rig = Rig::new(&[("pyproject.toml", manifest), ("old.py", "x: int = ''\n")]).await;
    let found = rig
        .verify(&[("new.py", "import old\ny: str = old.x\n")])
        .await;
    let types = found.has("mypy", Failed, "new.py:2");
    assert_eq!((types.failures.len(), types.shared_with_base), (1, 1));
    found.has("black", Failed, "new.py: is not formatted");
    assert_eq!(found.verification.tests(), Unvalidated);
}

#[tokio::test]
async fn a_test_that_fails_by_chance_is_not_blamed_on_the_change() {
    // The cache folder is all that one job leaves for the next.
    let first_time = "import os\nimport calc\n\n\ndef test_it():\n    \
        seen = os.environ['GOTMPDIR'] + '/seen'\n    was_seen = os.path.exists(seen)\n    \
        open(seen, 'w')\n    assert was_seen and calc.add(1, 2) == 3\n";
    let rig = Rig::new(&[
        ("pyproject.toml", MANIFEST),
        ("calc.py", CALC),
        ("test_calc.py", first_time),
    ])
    .await;
    let found = rig.verify(&[("calc.py", GROWN)]).await;
    found.has("pytest", Unvalidated, "1 failed and then passed");
    let found = rig.verify(&[("calc.py", WRONG)]).await;
    found.has("pytest", Failed, "test_it");
    assert_eq!(found.jobs, 3);
}

#[tokio::test]
async fn a_skipped_test_neither_fails_nor_proves() {
    let rig = project().await;
    let fixture = "import pytest\n\n\n@pytest.fixture\ndef gpu():\n    pytest.skip()\n";
    let tests = "from calc import add, double\n\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\n\
        def test_double(gpu):\n    assert double(2) == 5\n";
    let found = rig
        .verify(&[
            ("calc.py", GROWN),
            ("tests/conftest.py", fixture),
            ("tests/test_calc.py", tests),
        ])
        .await;
    found.has("pytest", Passed, "1 skipped");
    found.has_no_proof("skipped");
}
