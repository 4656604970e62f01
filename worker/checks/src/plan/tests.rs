use proptest::prelude::*;

use super::call::Call;
use super::*;
use crate::testing::{DELETED, Files, Repo};

#[track_caller]
fn assert_plans(base: Files, edits: Files, expected: &[&str]) {
    let repo = Repo::new(base);
    let plan = checks(&repo.diff(edits)).unwrap();
    let planned: Vec<_> = plan
        .steps
        .iter()
        .map(Step::typed)
        .chain(plan.gaps)
        .collect();
    assert_eq!(planned, expected);
}

const LAYERS: Files = &[
    ("src/shop/__init__.py", ""),
    ("src/shop/tax.py", ""),
    ("src/shop/rates.json", ""),
    (
        "src/shop/cart.py",
        "from . import (\n    tax,  # VAT\n)\nopen('rates.json')",
    ),
    ("src/shop/mail.py", ""),
    (
        "tests/test_buying.py",
        "from shop.cart import total\ndef test_it(): ...",
    ),
    ("tests/test_direct.py", "import os, shop.tax as t"),
    ("tests/test_letters.py", "from shop import mail"),
];
const PYTEST: &str = "PYTHONPATH=src python -m pytest";

#[test]
fn python_tests_are_chosen_through_imports_nearest_first() {
    let both = format!("{PYTEST} tests/test_direct.py tests/test_buying.py");
    assert_plans(LAYERS, &[("src/shop/tax.py", "x = 1")], &[&both]);
    assert_plans(LAYERS, &[("src/shop/tax.py", DELETED)], &[&both]);
    let one = format!("{PYTEST} tests/test_buying.py");
    assert_plans(LAYERS, &[("src/shop/rates.json", "{}")], &[&one]);
    let all = format!("{one} tests/test_direct.py tests/test_letters.py");
    assert_plans(LAYERS, &[("tests/conftest.py", "")], &[&all]);
}

#[test]
fn what_cannot_be_checked_is_said() {
    assert_plans(LAYERS, &[("README.md", "Hello")], &[]);
    assert_plans(
        LAYERS,
        &[("src/shop/alone.py", ""), ("Main.java", "")],
        &[
            "No Python test that Outrider can run reaches src/shop/alone.py.",
            "Outrider cannot build or test the language of Main.java.",
        ],
    );
}

#[test]
fn distant_tests_are_counted_and_left_out() {
    let names: Vec<_> = (0..60).map(|n| format!("test_{n}.py")).collect();
    let base: Vec<_> = names.iter().map(|name| (&**name, "import core")).collect();
    let repo = Repo::new(&base);
    let diff = repo.diff(&[("core.py", ""), ("test_new.py", "")]);
    let step = &checks(&diff).unwrap().steps[0];
    assert_eq!((step.targets.len(), step.distant), (41, 20));
}

#[test]
fn the_change_cannot_choose_its_tools() {
    let base = [
        ("pyproject.toml", "\u{feff}[tool.ruff]\r\n"),
        ("test_a.py", ""),
    ];
    let edits = [
        ("pyproject.toml", "[tool.black]"),
        ("Makefile", "test:\n\tpytest -k none"),
        ("-a b.py", ""),
    ];
    assert_plans(
        &base,
        &edits,
        &[
            "ruff check --force-exclude './-a b.py'",
            "python -m pytest test_a.py",
        ],
    );
}

#[test]
fn options_come_from_a_makefile_tox_or_nox() {
    let makefile = "CODE := app\nRUN ?= poetry run\nlint: install\n\t@$(RUN) flake8 --max-line-length 99 \\\n\t $(CODE)\n\
        test:\n\tpip install .\n\tMODE=ci $(RUN) pytest -n 4 -m 'not slow' --cov $(CODE) $(ARGS) tests\n";
    let tox = "[testenv]\ncommands =\n    flake8 --max-line-length=99 app\n    \
        MODE=ci {envpython} -m pytest -m 'not slow' {posargs:tests}\n";
    let nox = "session.run('flake8', '--max-line-length=99', 'app')\n\
        session.run(\n  \"env\", 'MODE=ci', 'pytest', '-m', 'not slow', *session.posargs)";
    for (recipes, gap) in [
        (("Makefile", makefile), ' '),
        (("tox.ini", tox), '='),
        (("noxfile.py", nox), '='),
    ] {
        let base = [recipes, ("app/a.py", ""), ("tests/test_a.py", "")];
        assert_plans(
            &base,
            &[("app/a.py", "1"), ("tests/test_a.py", "1")],
            &[
                &format!("flake8 --format=default --max-line-length{gap}99 app/a.py"),
                "MODE=ci python -m pytest -m 'not slow' tests/test_a.py",
            ],
        );
    }
}

#[test]
fn a_pre_commit_hook_counts_unless_it_has_options() {
    let hooks = "hooks:\n- id: black\n- id: flake8\n  args: [--select=F]";
    let base = [(".pre-commit-config.yaml", hooks)];
    assert_plans(
        &base,
        &[("docs/conf.py", "")],
        &["black --check docs/conf.py"],
    );
}

#[test]
fn a_huge_change_is_refused_and_odd_imports_take_no_time() {
    let names: Vec<_> = (0..=MAX_FILES).map(|n| format!("{n}.py")).collect();
    let edits: Vec<_> = names.iter().map(|name| (&**name, "")).collect();
    assert_plans(
        LAYERS,
        &edits,
        &["Nothing ran, since the change has over 2000 files."],
    );
    let unclosed = "import (\n".repeat(100_000);
    assert_plans(
        &[],
        &[("test_a.py", &unclosed)],
        &["python -m pytest test_a.py"],
    );
}

#[test]
fn a_project_in_a_subfolder_runs_there() {
    let base = [
        ("api/setup.cfg", "[mypy]"),
        ("api/a.py", ""),
        ("api/tests/test_x.py", "import a\nTestCase"),
    ];
    assert_plans(
        &base,
        &[("api/a.py", "1")],
        &[
            "cd api && mypy --no-pretty a.py",
            "cd api && PYTHONPATH=tests python -m unittest tests/test_x.py",
        ],
    );
}

#[test]
fn cargo_runs_on_changed_packages_and_their_dependents() {
    let base = [
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['c/*']\npackage.edition = '2024'\ndependencies.a.path = 'c/a'",
        ),
        (
            ".github/workflows/ci.yml",
            "- run: cargo fmt --check\n- run: cargo clippy -- -D warnings",
        ),
        (
            "c/a/Cargo.toml",
            "[package]\nname = 'a'\nedition.workspace = true",
        ),
        (
            "c/b/Cargo.toml",
            "[package]\nname = 'b'\n[dev-dependencies]\na.workspace = true",
        ),
        ("c/z/Cargo.toml", "[package]\nname = 'z'"),
    ];
    assert_plans(
        &base,
        &[("c/a/src/lib.rs", "")],
        &[
            "cargo build -p a -p b",
            "rustfmt --edition 2024 --check -l c/a/src/lib.rs",
            "cargo clippy -p a -p b",
            "cargo test -p a -p b",
        ],
    );
    let repo = Repo::new(&base);
    let commands = crate::commands(&repo.git_dir, &repo.base).unwrap();
    assert_eq!(
        commands.iter().map(|it| &it.1).collect::<Vec<_>>(),
        [
            "cargo build --workspace",
            "cargo clippy --workspace -- -D warnings",
            "cargo fmt --check",
            "cargo test --workspace",
        ]
    );
}

#[test]
fn go_runs_on_changed_packages_and_their_importers() {
    let base = [
        ("go.mod", "module x.org/m"),
        ("a/a.go", "package a"),
        ("main.go", "import (\n\tz \"x.org/m/a\"\n)"),
        ("main_test.go", "package main"),
        ("gen/gen.go", "//go:build ignore\nimport \"x.org/m/a\""),
        ("c/c_test.go", "package c"),
    ];
    let expected = [
        "go build ./a .",
        "gofmt -l a/a.go",
        "go vet ./a .",
        "go test .",
    ];
    assert_plans(&base, &[("a/a.go", "package a\n")], &expected);
}

#[test]
fn node_scripts_come_from_the_base() {
    let manifest = r#"{"scripts": {"build": "tsc -p .", "lint": "eslint --cache src", "unit": "jest --coverage -c j.json",
        "test": "npm run lint && yarn unit"}}"#;
    let base = [
        ("package.json", manifest),
        ("j.json", "{}"),
        ("src/index.ts", "export * from './a.js'"),
        ("src/a.ts", ""),
        ("test/all.test.ts", "import { a } from '..'"),
        ("test/other.test.ts", ""),
    ];
    assert_plans(
        &base,
        &[("src/a.ts", "1")],
        &[
            "tsc -p .",
            "eslint src/a.ts",
            "jest -c j.json test/all.test.ts",
        ],
    );
    let looping = [(
        "package.json",
        r#"{"scripts": {"test": "npm test && npm test"}}"#,
    )];
    assert_plans(
        &looping,
        &[("a.js", "")],
        &["No JavaScript or TypeScript test that Outrider can run reaches a.js."],
    );
}

#[test]
fn only_the_settings_in_a_shared_file_are_restored() {
    let repo = Repo::new(&[(
        "pyproject.toml",
        "[project]\nversion = '1'\n[tool.pytest]\nx = 1",
    )]);
    let restored = |text| {
        let diff = repo.diff(&[("pyproject.toml", text)]);
        let tree = diff.head.with(&settings::restored(&diff).unwrap()).unwrap();
        let tree = Tree::read(&repo.git_dir, &tree).unwrap();
        tree.setting("", "pyproject.toml").to_owned()
    };
    let harmless = "[project]\nversion = '2'\n[tool.pytest]\nx = 1";
    assert_eq!(restored(harmless), harmless);
    let hiding = restored("[project]\nversion = '2'\n[tool.ruff]\n[tool.pytest]\nx = 2");
    assert_eq!(settings::from_toml(&hiding), settings::from_toml(harmless));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_command_line_causes_no_panic(line in r#"(uv |run |python |-m |A=b |env |-W |&& |'|"|\$\(|é| |pytest ){0,12}"#) {
        for call in Call::parse_line(&line) {
            prop_assert!(!call.program.starts_with("A="));
        }
    }
}
