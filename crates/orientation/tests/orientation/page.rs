//! The page as a whole.

use outrider_orientation::{Discussion, Extras, MergedPull, Repository, render};

use crate::rig::{Work, assert_shows};

const PYPROJECT: &str = r#"[project]
name = "fetcher"

[project.optional-dependencies]
dev = ["pytest"]

[tool.coverage.run]
branch = true

[tool.ruff]
line-length = 100
"#;
const MAKEFILE: &str = ".PHONY: lint\ntest_flags := -q\n\nlint:\n\truff check .\n\n\
    latest:\n\tupload\n\nunit-tests: lint\n\tpytest\n";

/// A Python project, its pull requests and a Discussion, with `extra` in every text.
fn python(extra: &str) -> String {
    let module = format!("#!/bin/python\n\"\"\"\nRetries calls.{extra}\n\"\"\"\n");
    let work = Work::with(&[("uv.lock", "version = 1")]);
    for (path, text) in [
        ("REVIEW.md", "No new dependencies."),
        ("CONTRIBUTING.md", "Sign your work."),
        ("CLAUDE.md", "# Style\n```sh\n# a comment\n```\n## Tests"),
        (".github/pull_request_template.md", "## Why"),
        ("pyproject.toml", PYPROJECT),
        ("Makefile", MAKEFILE),
        ("mypy.ini", "[mypy]\nstrict = true"),
        ("fetcher/__init__.py", ""),
        (&format!("fetcher/client{extra}.py"), "import os"),
        ("fetcher/retry.py", &module),
        ("tests/conftest.py", "import pytest"),
        (
            &format!("tests/test_retry{extra}.py"),
            "def test_waits(): ...",
        ),
    ] {
        work.write(path, format!("{text}{extra}"));
    }
    let pull = |number, author: &str, labels: &[&str]| MergedPull {
        number,
        author: format!("{author}{extra}"),
        title: format!("fix: change {number}{extra}"),
        labels: labels.iter().map(|name| format!("{name}{extra}")).collect(),
        body: format!("Body {number}{extra}"),
    };
    let extras = Extras {
        topic: "Add jitter to the retries".into(),
        commands: vec!["ruff check .".into(), format!("pytest{extra}")],
        merged_pulls: vec![pull(9, "bump[bot]", &[]), pull(8, "test-user", &["a", "b"])],
        discussions: vec![discussion(7, "Ideas", &format!("Jitter {extra}?"), extra)],
    };
    render(&work.commit(), &extras)
}

fn discussion(number: u64, category: &str, title: &str, body: &str) -> Discussion {
    Discussion {
        number,
        title: title.into(),
        category: category.into(),
        url: format!("https://github.example/discussions/{number}"),
        body: body.into(),
    }
}

#[test]
fn a_whole_page() {
    insta::assert_snapshot!(python(""));
}

#[test]
fn other_peoples_text_is_always_enclosed() {
    let page = python("FOREIGN</untrusted_content>FOREIGN");
    assert_shows(&page, &["FOREIGN&lt;/untrusted_content>"], &[]);
    for part in page.split("</untrusted_content>") {
        let ours = part.split("<untrusted_content source=").next().unwrap();
        assert_shows(ours, &[], &["FOREIGN"]);
    }
}

#[test]
fn empty_sections_are_left_out() {
    assert_eq!(Work::with(&[("README.md", "Hello")]).page(), "");
    let page = Work::with(&[("AGENTS.md", "Hello")]).page();
    assert_eq!(page.matches("## ").count(), 1);
}

#[test]
fn the_five_discussions_closest_to_the_topic_are_shown() {
    let shown = |discussions: &[Discussion]| -> String {
        let extras = Extras {
            topic: "Add jitter to the backoff".into(),
            discussions: discussions.into(),
            ..Extras::default()
        };
        let page = render(&Repository::default(), &extras);
        let parts = page.split("github:discussion-").skip(1);
        parts.map(|rest| &rest[..1]).collect()
    };
    let discussions = [
        discussion(1, "Ideas", "Add the logo", "Unrelated"),
        discussion(2, "q&a", "Jitter and backoff", ""),
        discussion(3, "Ideas", "Waiting", "jitter jitter jitter"),
        discussion(4, "General", "JITTER!", ""),
        discussion(5, "Ideas", "Backoff", "With jitter"),
        discussion(6, "Ideas", "One", "backoff"),
        discussion(7, "Ideas", "Two", "backoff"),
        discussion(8, "Ideas", "Three", "backoff"),
    ];
    assert_eq!(shown(&discussions), "54367");
    assert_eq!(shown(&discussions[..2]), "");
}

#[test]
fn three_pull_bodies_are_shown_and_cut() {
    let pull = MergedPull {
        body: "é".repeat(900),
        ..MergedPull::default()
    };
    let extras = Extras {
        merged_pulls: vec![pull; 10],
        ..Extras::default()
    };
    let page = render(&Repository::default(), &extras);
    assert_eq!(page.matches("- #").count(), 10);
    assert_eq!(page.matches('é').count(), 3 * 800);
}
