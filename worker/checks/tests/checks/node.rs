use outrider_checks::Outcome::{Failed, Passed, Unvalidated};

use crate::rig::Rig;

const MANIFEST: &str = r#"{"name": "calc", "scripts": {"build": "mkdir dist && cp src/* dist", "test": "node --test"}}"#;
const CALC: &str = "exports.one = () => 1;\n";

fn test(condition: &str) -> String {
    format!(
        "const calc = require('../dist/calc');\n\
        require('node:test').test('it works', () => require('node:assert')({condition}));\n"
    )
}

#[tokio::test]
async fn a_package_whose_tests_need_its_build() {
    let rig = Rig::new(&[
        ("package.json", MANIFEST),
        ("src/calc.js", CALC),
        ("test/one.test.js", &test("calc.one() === 1")),
        ("test/broken.test.js", &test("false")),
    ])
    .await;

    let grown = format!("{CALC}exports.two = () => 2;\n");
    let found = rig
        .verify(&[
            ("src/calc.js", &grown),
            ("test/two.test.js", &test("calc.two() === 2")),
        ])
        .await;
    found.is_proven_by("test/two.test.js: it works");
    found.has(
        "node --test",
        Passed,
        "2 tests passed, 1 failed as on the base",
    );
    rig.verify(&[("src/calc.js", &grown), ("test/two.test.js", &test("true"))])
        .await
        .proves_nothing();

    let silenced = MANIFEST.replace("node --test", "true");
    let found = rig
        .verify(&[
            ("src/calc.js", &CALC.replace('1', "2")),
            ("package.json", &silenced),
        ])
        .await;
    assert_eq!(
        found
            .has("node --test", Failed, "test/one.test.js: it works")
            .failures
            .len(),
        1
    );
    rig.verify(&[("src/calc.js", "exports.one = (;")])
        .await
        .has("node --test", Failed, "SyntaxError");
    rig.verify(&[("test/empty.test.js", "")]).await.has(
        "node --test",
        Unvalidated,
        "Nothing shows",
    );
}
