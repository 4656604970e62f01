//! The code gates on hostile and unusual input, and the diff-risk score.

use outrider_gates::{Band, Report, Verdict, is_test_file};
use proptest::prelude::*;

use crate::support::*;

fn judge(base: &[File], head: &[File]) -> Report {
    Repo::new(base, head).judge("")
}

fn rules(report: &Report) -> Vec<&str> {
    report
        .integration
        .findings
        .iter()
        .map(|finding| finding.rule.as_str())
        .collect()
}

#[test]
fn a_finding_names_the_file_the_line_and_the_function() {
    let report = judge(
        &[],
        &[file(
            "pkg/a.py",
            "import os\n\ndef lonely():\n    return os.sep\n",
        )],
    );
    assert!(
        report.integration.findings[0]
            .to_string()
            .starts_with("pkg/a.py:3: `lonely` is new")
    );
}

#[test]
fn a_secret_in_a_test_title_is_not_repeated() {
    let token = github_token(1);
    let report = judge(
        &[file("a.test.js", format!("it('{token}', () => {{}});"))],
        &[],
    );
    assert_eq!(report.existing_tests.verdict, Verdict::Trip);
    assert!(!format!("{report:?}").contains(&token));
}

#[test]
fn the_score_follows_the_formula() {
    let functions: String = (0..4)
        .map(|n| format!("def f{n}(): return {n}\n"))
        .collect();
    let base = [file("pkg/cli.py", "A = 1\n")];
    let head = |third| {
        [
            file("pkg/cli.py", "A = 2\n"),
            file("pkg/new.py", &functions),
            file(third, "# note\n".repeat(294)),
        ]
    };
    let tested = judge(&base, &head("tests/test_new.py")).diff_risk;
    assert_eq!(
        (format!("{:.3}", tested.score), tested.band),
        ("0.357".into(), Band::Low)
    );
    let untested = judge(&base, &head("notes.md")).diff_risk;
    assert_eq!(
        (format!("{:.3}", untested.score), untested.band),
        ("0.752".into(), Band::Elevated)
    );
    assert_eq!(
        (untested.verdict, untested.findings.len()),
        (Verdict::Pass, 3)
    );
    let large = judge(&[], &[file("notes.md", "line\n".repeat(8000))]).diff_risk;
    assert_eq!((large.verdict, large.band), (Verdict::Trip, Band::High));
}

#[test]
fn a_moved_file_is_one_file_and_no_lines() {
    let text = "def f():\n    pass\n".repeat(100);
    let report = judge(&[file("a.py", &text)], &[file("b/a.py", &text)]);
    assert!(report.gates().iter().all(|gate| gate.1 == Verdict::Pass));
    let [only] = &report.diff_risk.contributions[..] else {
        panic!("{report:?}")
    };
    assert_eq!((only.feature.as_str(), only.count), ("files", 1));
}

#[test]
fn deep_nesting_is_read_to_the_bottom() {
    let nested =
        |open: &str, close: &str| format!("{}new_one(){}", open.repeat(5000), close.repeat(5000));
    let sources = [
        (
            "a.py",
            "def old():\n    return BODY\n",
            "def new_one(): return 1\n",
            nested("f(", ").g"),
        ),
        (
            "a.ts",
            "function old() { BODY }\n",
            "function new_one() { return 1 }\n",
            nested("(() => {", "})()"),
        ),
        (
            "src/main.rs",
            "fn main() { BODY }\n",
            "fn new_one() -> u8 { 1 }\n",
            nested("{ m!(", ") }"),
        ),
        (
            "main.go",
            "package main\nfunc main() { BODY }\n",
            "func new_one() int { return 1 }\n",
            nested("{", "}"),
        ),
    ];
    for (path, old, new, body) in sources {
        let report = judge(
            &[file(path, old)],
            &[file(path, old.replace("BODY", &body) + new)],
        );
        assert_eq!(
            report.integration.verdict,
            Verdict::Pass,
            "{path}: {:?}",
            rules(&report)
        );
    }
}

#[test]
fn cycles_of_imports_and_bases_end() {
    let module = |n: usize| {
        let stars: String = (0..20)
            .map(|other| format!("from m{other} import *\n"))
            .collect();
        file(
            format!("m{n}.py"),
            format!("{stars}class C{n}(C{}):\n    x = lonely.a\n", (n + 1) % 20),
        )
    };
    let base: Vec<_> = (0..20).map(module).collect();
    let mut head = base.clone();
    head[0] = file(
        "m0.py",
        "from m1 import *\nclass C0(C1):\n    x = lonely()\n    def unused(self): return 1\n",
    );
    head.push(file("new.py", "def lonely(): return 1\n"));
    assert_eq!(judge(&base, &head).integration.verdict, Verdict::Trip);
}

#[test]
fn binary_and_huge_sources_are_unknown_and_minified_ones_are_passed_over() {
    let report = judge(
        &[],
        &[
            file("a.py", b"\0\x01\x02"),
            file("b.go", "// a\n".repeat(1 << 20)),
        ],
    );
    assert_eq!(
        (report.integration.verdict, rules(&report)),
        (Verdict::Unknown, vec!["binary", "too_large"])
    );
    let report = judge(
        &[],
        &[
            file("a.js", "function a(){};".repeat(10_000)),
            file("a.png", b"\0\x01"),
        ],
    );
    assert_eq!(report.stub_density.verdict, Verdict::Pass);
}

#[test]
fn ten_thousand_files_are_judged_and_the_findings_are_bounded() {
    let source = |n: usize| match n % 4 {
        0 => file(
            format!("py/p{}/m{n}.py", n % 50),
            format!("def f{n}(): return {n}\n"),
        ),
        1 => file(
            format!("src/m{n}.rs"),
            format!("fn f{n}() -> u32 {{ {n} }}\n"),
        ),
        2 => file(
            format!("web/m{n}.ts"),
            format!("export const f{n} = () => {n};\n"),
        ),
        _ => file(
            format!("internal/m{n}.go"),
            format!("package p\nfunc f{n}() int {{ return {n} }}\n"),
        ),
    };
    let report = judge(&[], &(0..10_000).map(source).collect::<Vec<_>>());
    assert_eq!(rules(&report), ["unreached"; 50]);
}

#[test]
fn an_absent_blob_that_could_hold_the_caller_is_named() {
    let repo = Repo::new(&[], &[]);
    let write = |text: &str| repo.git(&["hash-object", "-w", "--stdin"], text.as_bytes());
    let absent = format!("100644 blob {}\told.py\n", "1".repeat(40));
    let added = format!(
        "{absent}100644 blob {}\tnew.py\n",
        write("def f(): return 1\n")
    );
    for (name, entries) in [("base", absent), ("head", added)] {
        let tree = repo.git(&["mktree", "--missing"], entries.as_bytes());
        repo.git(&["update-ref", &format!("refs/tags/{name}"), &tree], b"");
        repo.git(&["update-ref", "-d", &format!("refs/heads/{name}")], b"");
    }
    let report = repo.judge("");
    assert_eq!(
        (report.integration.verdict, rules(&report)),
        (Verdict::Unknown, vec!["absent"])
    );
    assert_eq!(paths_of(&report.integration), ["old.py"]);
}

#[test]
fn test_files_follow_each_language() {
    let tests = "tests/a.py pkg/test_a.py conftest.py a_test.go a/testdata/b.go src/tests.rs a.spec.tsx src/__tests__/a.ts";
    let others = "contest.py latest/a.rs pkg/test_a.go src/spec.ts attest.js";
    assert!(tests.split(' ').all(|path| is_test_file(path.as_bytes())));
    assert!(!others.split(' ').any(|path| is_test_file(path.as_bytes())));
}

/// Any part of a table is a mix of valid code, broken code and prose.
fn scraps() -> impl Strategy<Value = String> {
    let tables = [
        include_str!("cases/python.txt"),
        include_str!("cases/rust.txt"),
        include_str!("cases/typescript.txt"),
        include_str!("cases/go.txt"),
    ]
    .concat();
    let scrap = (0..tables.len() - 200, 0..200_usize)
        .prop_map(move |(start, length)| tables[start..start + length].to_owned());
    let piece = prop_oneof![4 => scrap, 1 => "[é`'\"\\\\{}()#/*@\r\n\t r$]{0,6}"];
    prop::collection::vec(piece, 0..5).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..seeded() })]

    #[test]
    fn no_text_makes_a_gate_fail_or_go_unexplained(old in scraps(), added in scraps()) {
        let paths = "a.py test_a.py src/lib.rs a.ts a.test.tsx a.go a_test.go package.json Cargo.toml";
        let tree = |text: &str| paths.split(' ').map(|path| file(path, text)).collect::<Vec<_>>();
        let report = judge(&tree(&old), &tree(&format!("{old}{added}")));
        for (name, verdict, findings) in report.gates() {
            prop_assert!(verdict == Verdict::Pass || !findings.is_empty(), "{name}");
        }
    }
}
