use std::time::Duration;

use outrider_checks::Outcome::{Failed, Passed};

use crate::rig::Rig;

const LIB: &str = "pub fn one() -> u8 {\n    1\n}\n";

fn tests(assertion: &str) -> String {
    format!(
        "\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn new() {{\n        {assertion};\n    }}\n}}\n"
    )
}

#[tokio::test]
async fn a_workspace() {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let user = "#[test]\nfn small() { assert!(a::one() < 3) }\n#[test]\nfn broken() { panic!() }\n";
    let rig = Rig::new(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['a', 'b']\nresolver = '2'\n",
        ),
        (".gitignore", "Cargo.lock\n"),
        (
            "Makefile",
            "lint:\n\tcargo fmt --check && cargo clippy -- -D warnings\n",
        ),
        ("a/Cargo.toml", &package("a")),
        ("a/src/lib.rs", LIB),
        (
            "b/Cargo.toml",
            &(package("b") + "[dependencies]\na.path = '../a'\n"),
        ),
        ("b/src/lib.rs", user),
    ])
    .await;

    let two = LIB.replace('1', "2");
    let found = rig
        .verify(&[(
            "a/src/lib.rs",
            &(two.clone() + &tests("assert_eq!(super::one(), 2)")),
        )])
        .await;
    found.is_proven_by("a/src/lib.rs: tests::new");
    found.has(
        "cargo test",
        Passed,
        "2 tests passed, 1 failed as on the base in 2 packages",
    );

    let lib = format!("pub mod more;\n\n{LIB}");
    let idle = two.clone() + &tests("assert_eq!(1 + 1, 2)");
    rig.verify(&[("a/src/lib.rs", &lib), ("a/src/more.rs", &idle)])
        .await
        .proves_nothing();
    let real = two + &tests("assert_eq!(super::one(), 2)");
    rig.verify(&[("a/src/lib.rs", &lib), ("a/src/more.rs", &real)])
        .await
        .is_proven_by("E0425");

    let careless = "pub fn one() -> u8 { return 3; }\n";
    let found = rig.verify(&[("a/src/lib.rs", careless)]).await;
    found.has("cargo build", Passed, "No errors");
    found.has("clippy", Failed, "a/src/lib.rs:1: clippy::needless_return");
    found.has("rustfmt", Failed, "a/src/lib.rs: is not formatted");
    assert_eq!(
        found
            .has("cargo test", Failed, "b/src/lib.rs: small")
            .failures
            .len(),
        1
    );

    let found = rig
        .verify(&[("a/src/lib.rs", &LIB.replace('1', "\"1\""))])
        .await;
    let build = found.has("cargo build", Failed, "E0308");
    assert!(build.output_tail.contains("expected `u8`, found `&str`"));

    let fixed = rig
        .fix(&[
            ("a/src/lib.rs", "pub fn one()->u8{2}"),
            ("b/src/lib.rs", "fn f( ) {}"),
        ])
        .await;
    let expected = rig.tree(&[
        ("a/src/lib.rs", &LIB.replace('1', "2")),
        ("b/src/lib.rs", "fn f( ) {}"),
    ]);
    assert_eq!(fixed, Some(expected));
}

#[tokio::test]
async fn the_shared_build_folder_decides_nothing() {
    let manifest = "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n";
    // Stands for dependencies that take too long to compile, the first time only.
    let slow_once = "fn main() { if std::fs::create_dir(concat!(env!(\"CARGO_TARGET_DIR\"), \"/warm\")).is_ok() {\n\
        std::thread::sleep(std::time::Duration::from_secs(99)) } }\n";
    let mut rig = Rig::new(&[
        ("Cargo.toml", manifest),
        (".gitignore", "Cargo.lock\n"),
        ("build.rs", slow_once),
        ("src/lib.rs", LIB),
    ])
    .await;
    rig.time = Duration::from_secs(20);
    let finds_it = "#[test]\nfn built() {\n\
        assert!(std::fs::exists(concat!(env!(\"CARGO_TARGET_DIR\"), \"/debug/tool\")).unwrap()) }\n";
    let program = [
        ("src/bin/tool.rs", "fn main() {}"),
        ("tests/t.rs", finds_it),
    ];
    rig.verify(&program).await.is_proven_by("built");

    // Without the change, the manifest names a dependency that it lacks.
    let optional = format!(
        "{manifest}[features]\nb = ['dep:b']\n[dependencies]\nb = {{ path = 'tests/b', optional = true }}\n"
    );
    let idle = [
        ("Cargo.toml", &*optional),
        ("tests/b/Cargo.toml", &manifest.replace("'a'", "'b'")),
        ("tests/b/src/lib.rs", ""),
        ("tests/t.rs", "#[test]\nfn idle() {}\n"),
    ];
    rig.verify(&idle).await.has_no_proof("did not run");
}
