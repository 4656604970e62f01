//! The samples are what the real tools printed for small projects.

use proptest::prelude::*;

use super::*;
use crate::Kind;
use crate::step::Target;

const FORMATS: &[Format] = &[
    Format::Findings,
    Format::Unformatted,
    Format::Eslint {
        warnings_fail: true,
    },
    Format::Cargo {
        warnings_fail: true,
    },
    Format::CargoTest,
    Format::GoTest,
    Format::Pytest,
    Format::Jest,
    Format::Mocha,
    Format::NodeTest,
    Format::AnyTests,
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(format: Format, output: &str, results: &str, status: i64) -> Report {
    let lints = matches!(
        format,
        Format::Findings
            | Format::Ruff
            | Format::Unformatted
            | Format::Eslint { .. }
            | Format::Cargo { .. }
    );
    let kind = if lints { Kind::Lint } else { Kind::Tests };
    let files = [
        "calc.py",
        "bad.py",
        "tests/test_mixed.py",
        "tests/test_absent.py",
        "tests/test_syntax.py",
    ];
    let step = Tool::new(kind, "", "", format)
        .on(files.map(Target::file))
        .unwrap();
    let mut reader = Reader::new(&step, "/workspace");
    output.lines().for_each(|line| reader.line(line.as_bytes()));
    reader.results(results.as_bytes());
    reader.finish(End::Exited(status))
}

#[track_caller]
fn assert_reads(format: Format, name: &str, expected: &[&str]) {
    let report = match name.ends_with(".txt") {
        true => read(format, &sample(name), "", 1),
        false => read(format, "", &sample(name), 1),
    };
    assert_items(&report, expected);
}

#[track_caller]
fn assert_items(report: &Report, expected: &[&str]) {
    let line = |item: &Item| format!("{:?} {}", item.status, item.describe());
    assert_eq!(report.items.iter().map(line).collect::<Vec<_>>(), expected);
    assert_eq!((report.unnamed_passes, report.incomplete), (0, false));
}

#[test]
fn pytest() {
    assert_reads(
        Format::Pytest,
        "pytest.xml",
        &[
            "Unloadable tests/test_absent.py: ModuleNotFoundError: No module named 'absent'",
            "Unloadable tests/test_syntax.py: SyntaxError: invalid syntax",
            "Failed tests/test_mixed.py: Mixed.test_fails: AssertionError: 1 != 2",
            "Failed tests/test_mixed.py: Mixed.test_parts: AssertionError: 2 != 1",
            "Passed tests/test_mixed.py: Mixed.test_passes",
            "Failed tests/test_mixed.py: Mixed.test_raises: KeyError: '<k>'",
            "Skipped tests/test_mixed.py: Mixed.test_skipped",
        ],
    );
    let no_conftest = ["Unloadable ModuleNotFoundError: No module named 'absent'"];
    assert_reads(Format::Pytest, "conftest.txt", &no_conftest);
}

#[test]
fn unittest() {
    assert_reads(
        Format::Unittest,
        "unittest.txt",
        &[
            "Passed tests/test_mixed.py: Mixed.test_passes",
            "Skipped tests/test_mixed.py: Mixed.test_skipped",
            "Failed tests/test_mixed.py: Mixed.test_raises: KeyError: '<k>'",
            "Unloadable tests/test_absent.py: ModuleNotFoundError: No module named 'absent'",
            "Failed tests/test_mixed.py: Mixed.test_fails: AssertionError: 1 != 2",
            "Failed tests/test_mixed.py: Mixed.test_parts: AssertionError: 2 != 1",
        ],
    );
    let terse = "..s\n---\nRan 3 tests in 0.001s\n\nOK (skipped=1)";
    assert_eq!(read(Format::AnyTests, terse, "", 0).passed(), 2);
}

#[test]
fn python_linters() {
    assert_reads(
        Format::Ruff,
        "ruff.txt",
        &[
            "Failed bad.py:1: invalid-syntax: Expected a parameter or the end of the parameter list",
            "Failed bad.py:2: invalid-syntax: unexpected EOF while parsing",
            "Failed calc.py:1: I001 Import block is un-sorted or un-formatted",
            "Failed calc.py:1: F401 `os` imported but unused",
        ],
    );
    assert_eq!(
        read(Format::Findings, &sample("flake8.txt"), "", 1)
            .items
            .len(),
        4
    );
    assert_reads(
        Format::Findings,
        "mypy.txt",
        &[
            r#"Failed calc.py:3: error: Incompatible return value type (got "str", expected "int")  [return-value]"#,
        ],
    );
    let both = [
        "Failed bad.py: is not formatted",
        "Failed calc.py: is not formatted",
    ];
    assert_reads(Format::Unformatted, "ruff-format.txt", &both);
    let unparsed = "Failed error: cannot parse: bad.py:1:6";
    assert_reads(Format::Unformatted, "black.txt", &[unparsed, both[1]]);
}

#[test]
fn cargo() {
    assert_reads(
        Format::CargoTest,
        "cargo-test.txt",
        &[
            "Skipped src/lib.rs: ignored",
            "Passed src/lib.rs: passes",
            "Passed src/lib.rs: panics",
            "Failed src/lib.rs: fails: assertion `left == right` failed",
            "Failed tests/crash.rs: the test program did not finish",
            "Passed Doc-tests calc: src/lib.rs - one",
        ],
    );
    let warning = "Failed src/lib.rs:4: clippy::needless_return: unneeded `return` statement";
    assert_reads(
        Format::Cargo {
            warnings_fail: true,
        },
        "clippy.txt",
        &[warning],
    );
    assert_reads(
        Format::Cargo {
            warnings_fail: false,
        },
        "clippy.txt",
        &[],
    );
}

#[test]
fn go() {
    assert_reads(
        Format::GoTest,
        "go-test.txt",
        &[
            "Unloadable b/b_test.go:3: undefined: Absent",
            "Passed example.com/m/a: TestPasses",
            "Skipped example.com/m/a: TestSkips",
            "Failed example.com/m/a: TestFails/part: a_test.go:5: got 1",
            "Failed example.com/m/d: exit status 3",
        ],
    );
    assert_reads(
        Format::Findings,
        "go-vet.txt",
        &[
            r#"Failed c/c.go:3: fmt.Printf format %d has arg "x" of wrong type string"#,
            "Failed b/b_test.go:3: undefined: Absent",
        ],
    );
}

#[test]
fn node_test() {
    assert_reads(
        Format::NodeTest,
        "node-mixed.txt",
        &[
            "Passed sums > passes # 1",
            "Failed sums > fails: '1 == 2'",
            "Skipped sums > skipped",
            "Skipped sums > planned",
        ],
    );
    let unloadable = "Unloadable test/b.test.js: Error: Cannot find module 'absent'";
    assert_reads(Format::NodeTest, "node-unloadable.txt", &[unloadable]);
    assert_reads(Format::NodeTest, "node-empty.txt", &[]);
}

#[test]
fn other_javascript_tools() {
    assert_reads(
        Format::Jest,
        "jest.json",
        &[
            "Passed j/a.test.js: sums passes # 1",
            "Failed j/a.test.js: sums fails: assert.equal(received, expected)",
            "Skipped j/a.test.js: sums skipped",
            "Unloadable j/b.test.js: Cannot find module 'absent' from 'j/b.test.js'",
        ],
    );
    assert_reads(
        Format::Mocha,
        "mocha.json",
        &[
            "Passed j/a.test.js: sums passes # 1",
            "Skipped j/a.test.js: sums skipped",
            "Failed j/a.test.js: sums fails: 1 == 2",
        ],
    );
    assert_reads(
        Format::Mocha,
        "mocha-load.txt",
        &["Unloadable Error: Cannot find module 'absent'"],
    );
    assert_reads(
        Format::Eslint {
            warnings_fail: false,
        },
        "eslint.json",
        &["Failed l.js:1: no-unused-vars: 'x' is assigned a value but never used."],
    );
    assert_reads(
        Format::Findings,
        "tsc.txt",
        &["Failed t.ts:1: error TS2322: Type 'string' is not assignable to type 'number'."],
    );
}

#[test]
fn results_that_cannot_be_read_are_marked() {
    let deep = "<a>".repeat(100_000) + &"</a>".repeat(100_000);
    assert!(read(Format::Pytest, "", &deep, 0).incomplete);
    assert!(read(Format::Jest, "", &"[".repeat(100_000), 0).incomplete);
    assert!(read(Format::Pytest, "", &sample("pytest.xml")[..500], 0).incomplete);
}

#[test]
fn a_flood_of_results_is_bounded() {
    let step = Tool::script(Kind::Tests, "", "", Format::AnyTests)
        .on([])
        .unwrap();
    let mut out = Collector::new(&step, "");
    let line = "x".repeat(1000);
    for _ in 0..100_000 {
        out.show(&line);
        out.add(Item::new("", &line, Status::Passed));
    }
    assert!(out.report.incomplete && out.report.items.len() < 70_000);
    assert!(out.report.tail.len() <= 8000);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn shuffled_output_causes_no_panic(
        format in prop::sample::select(FORMATS),
        picks in prop::collection::vec((any::<prop::sample::Index>(), 0..300usize), 0..40),
    ) {
        let names = ["unittest.txt", "cargo-test.txt", "go-test.txt", "node-mixed.txt", "black.txt"];
        let all = names.map(sample).concat();
        let lines: Vec<_> = all.lines().collect();
        let cut: Vec<_> = picks.iter().map(|(at, bytes)| text::end(lines[at.index(lines.len())], *bytes)).collect();
        let output = cut.join("\n");
        let report = read(format, &output, &output, 1);
        prop_assert!(report.tail.len() <= 4000 && report.items.len() <= picks.len() + 1);
    }

    #[test]
    fn a_finding_is_the_same_on_any_line(one in 1..9999u32, other in 1..9999u32) {
        let identity = |line| {
            let output = format!("a b.py:{line}:1: F811 redefinition of 'x' from line {line}");
            let item = read(Format::Findings, &output, "", 1).items.remove(0);
            (item.identity(), item.file)
        };
        prop_assert_eq!(identity(one), identity(other));
    }

    #[test]
    fn a_quoted_name_is_one_word_and_no_option(name in r#"[-@a'" $`\\\n*é;]{1,12}"#) {
        let words = shlex::split(&text::quote_file(&name)).unwrap();
        prop_assert!(words == [name.clone()] || words == ["./".to_owned() + &name]);
        prop_assert!(!words[0].starts_with(['-', '@']));
    }
}
