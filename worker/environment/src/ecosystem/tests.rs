use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[test]
fn version_files_become_constraints() {
    let go_mod = "module a\r\ngo 1.21 // least\r\ntoolchain go1.22.3\r\n";
    for (wish, asked, exact) in [
        (rust::wish(""), "", ""),
        (rust::wish("stable\n"), "", ""),
        (rust::wish("1.80.1\r\n"), "1.80.1", "1.80.1.*"),
        (
            rust::wish("[toolchain]\nchannel = '1.80'"),
            "1.80",
            "1.80.*",
        ),
        (rust::wish("[toolchain]\ncomponents = []"), "", ""),
        (rust::wish("nightly-2024-01-01"), "nightly-2024-01-01", ""),
        (go::wish("module a"), "", ""),
        (go::wish("go 1.23rc1"), "1.23", "1.23.*,>=1.23"),
        (go::wish(go_mod), "1.22.3", "1.22.*,>=1.22.3"),
        (node::wish("lts/*"), "", ""),
        (node::wish("# ours\nv20.1.0\n"), "v20.1.0", "20.1.0.*"),
        (node::wish("22.x"), "22.x", "22.*"),
        (node::wish("lts/Iron"), "lts/iron", "20.*"),
    ] {
        let found = [wish.asked, wish.exact].map(Option::unwrap_or_default);
        assert_eq!(found, [asked, exact]);
    }
    assert_eq!(node::wish("20.1").fallbacks[0], "20.*");
}

#[test]
fn only_requirements_for_running_and_testing_mark_a_project() {
    let marks = |path: &&str| python::Python.marks_project(path);
    let wanted = [
        "requirements.txt",
        "requirements_test.txt",
        "dev-requirements.txt",
        "requirements/base.txt",
        "tests/requirements.txt",
    ];
    assert!(wanted.iter().all(marks));
    let others = [
        "requirements-gpu.txt",
        "docs/requirements.txt",
        "api/requirements.txt",
    ];
    assert!(!others.iter().any(marks));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn only_numbers_reach_a_constraint(text in r"(go |toolchain |v|[0-9]{1,11}|\.|\n|::|\[|-|\+|é| ){0,12}") {
        for wish in [rust::wish(&text), go::wish(&text), node::wish(&text)] {
            let constraints = wish.exact.into_iter().chain(wish.fallbacks).collect::<String>();
            prop_assert!(constraints.chars().all(|c| "0123456789.*,>=".contains(c)));
        }
    }
}
