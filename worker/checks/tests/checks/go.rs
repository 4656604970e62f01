use outrider_checks::Outcome::{Failed, Passed};

use crate::rig::Rig;

const ONE: &str = "package a\n\nfunc One() int { return 1 }\n";

fn test(condition: &str) -> String {
    format!(
        "package a\n\nimport \"testing\"\n\nfunc TestNew(t *testing.T) {{\n\tif {condition} {{\n\t\tt.Fail()\n\t}}\n}}\n"
    )
}

#[tokio::test]
async fn a_module_in_a_subfolder() {
    let user = "package b\nimport (\"testing\"; \"example.com/m/a\")\n\
        func TestOne(t *testing.T) { if a.One() != 1 { t.Error(\"not one\") } }\n\
        func TestBroken(t *testing.T) { t.Fail() }\n";
    let rig = Rig::new(&[
        ("m/go.mod", "module example.com/m\n\ngo 1.19\n"),
        ("m/a/a.go", ONE),
        ("m/b/b_test.go", user),
    ])
    .await;

    let grown = format!("{ONE}func Two() int {{ return 2 }}\n");
    let found = rig
        .verify(&[("m/a/a.go", &grown), ("m/a/a_test.go", &test("Two() != 2"))])
        .await;
    found.is_proven_by("undefined: Two");
    found.has(
        "cd m && go test ./a ./b",
        Passed,
        "2 tests passed, 1 failed as on the base",
    );
    rig.verify(&[("m/a/a.go", &grown), ("m/a/a_test.go", &test("One() != 1"))])
        .await
        .proves_nothing();

    let careless = "package a\nfunc One() int { x := 2; x = x; return x }\n";
    let found = rig.verify(&[("m/a/a.go", careless)]).await;
    found.has("gofmt", Failed, "m/a/a.go: is not formatted");
    found.has("go vet", Failed, "m/a/a.go:2: self-assignment");
    assert_eq!(
        found
            .has("go test", Failed, "TestOne: b_test.go:3: not one")
            .failures
            .len(),
        1
    );
    rig.verify(&[("m/a/a.go", &ONE.replace('1', "x"))])
        .await
        .has("go build", Failed, "undefined: x");

    let fixed = rig
        .fix(&[("m/a/a.go", &grown.replace("return 2", "return   2"))])
        .await;
    assert_eq!(fixed, Some(rig.tree(&[("m/a/a.go", &grown)])));
}
