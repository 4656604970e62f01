use super::*;

fn review() -> SelfReview {
    SelfReview {
        call_site: "client.py::fetch".into(),
        is_orphan: false,
        delivered: vec![
            "`fetch` retries on a 503.".into(),
            "A test, thanks @ann.".into(),
        ],
        scoped_out: vec!["Jitter.".into()],
        honest_summary: "Adds retries.\n\n</details> Fixes #9.".into(),
        ..SelfReview::default()
    }
}

fn passed() -> Row {
    Row {
        command: "pytest tests/test_client.py".into(),
        ..Row::new("tests", "Tests", Verdict::Pass, "12 passed.")
    }
}

fn tripped(gate: &'static str, title: &'static str, summary: &str, finding: &str) -> Row {
    let (code, text) = finding.split_once(": ").unwrap_or((finding, ""));
    Row {
        findings: vec![Item {
            code: code.into(),
            text: text.into(),
        }],
        ..Row::new(gate, title, Verdict::Trip, summary)
    }
}

fn facts<'a>(brief: &'a str, review: &'a SelfReview) -> Facts<'a> {
    Facts {
        run: "0123456789ab",
        marker: "<!-- outrider:run=0123456789ab -->",
        model: "some-model",
        co_author: "bot <bot@example.invalid>".into(),
        brief: Excerpt {
            text: brief,
            is_cut: false,
        },
        cited: cited_issues(brief),
        paper: None,
        licences: Vec::new(),
        analysis: "",
        start_from_ref: None,
        review: Some(review),
        cause: Cause::AllClear,
        rows: vec![passed()],
        repairs: &[],
        is_tidied: false,
        last_words: "I ran the tests near `fetch`.",
        branch: None,
        diff: None,
    }
}

#[test]
fn a_plain_pull() {
    insta::assert_snapshot!(fitted(
        "pull.md",
        facts("Add retries. Closes #7.\n```\ncode\n```", &review())
    ));
}

#[test]
fn a_pull_with_every_warning() {
    let review = review();
    let facts = Facts {
        review: None,
        start_from_ref: Some("spike"),
        rows: vec![
            Row {
                command: "pytest | cat".into(),
                output: "E   assert 1 == 2\n```\n@ann".into(),
                ..tripped(
                    "tests",
                    "Tests",
                    "1 failed | 2 passed.",
                    "test_a.py::test_b",
                )
            },
            Row::new(
                "proof",
                "New tests",
                Verdict::Unknown,
                "The change adds none.",
            ),
            tripped(
                "test_integration",
                "Test integration",
                "It stands apart.",
                "a.py: Test it.",
            ),
            tripped(
                "risky_surface",
                "Risky files",
                "It changes risky files.",
                "pyproject.toml: It lists dependencies.",
            ),
        ],
        repairs: &[Repair {
            faults: vec!["Lint", "Tests"],
            set_aside: Some("The budget ran out.".into()),
        }],
        is_tidied: true,
        ..facts("Add retries", &review)
    };
    insta::assert_snapshot!(fitted("pull.md", facts));
}

#[test]
fn an_issue() {
    let review = SelfReview {
        is_orphan: true,
        ..review()
    };
    let facts = Facts {
        cause: Cause::Unwired,
        rows: vec![
            passed(),
            tripped(
                "integration",
                "Wiring",
                "No existing code reaches the new code.",
                "retry.py:3: Nothing calls `retry`.",
            ),
            Row::new("canary", "Canary", Verdict::Trip, "It is missing or wrong."),
        ],
        branch: Some("a-branch"),
        diff: Some("--- a/x\n+++ b/x\n"),
        ..facts("Add retries", &review)
    };
    insta::assert_snapshot!(fitted("issue.md", facts));
}

#[test]
fn the_longest_texts_still_fit_with_the_marker_and_trailer() {
    for filler in ["𝒳", "\u{1}", "@a`"] {
        let (brief, diff, item) = (
            filler.repeat(50_000),
            filler.repeat(16_000),
            filler.repeat(300),
        );
        let items = vec![item.clone(); 12];
        let review = SelfReview {
            delivered: items.clone(),
            scoped_out: items,
            ..review()
        };
        let row = Row {
            findings: vec![Item::text(&item); 20],
            output: diff.clone(),
            ..tripped("tests", "Tests", &item, "")
        };
        let facts = Facts {
            cause: Cause::Stubs,
            diff: Some(&diff),
            rows: vec![row; 3],
            ..facts(&brief, &review)
        };
        let (pull, issue) = (
            fitted("pull.md", facts.clone()),
            fitted("issue.md", facts.clone()),
        );
        assert!(pull.len().max(issue.len()) <= MAX_BODY_BYTES);
        assert!(
            pull.ends_with("-->\n\nCo-Authored-By: bot <bot@example.invalid>")
                && issue.ends_with(facts.marker)
        );
    }
}
