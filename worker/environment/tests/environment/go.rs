//! Against a module proxy of the test's own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA256, digest};

use crate::registry::{Registry, TOKEN, archive};
use crate::rig::{Files, Rig, assert_says};

/// As in `go.sum`. The files are in order.
fn checksum(prefix: &str, files: Files) -> String {
    let line = |(name, text): &(&str, &str)| {
        let hash = hex::encode(digest(&SHA256, text.as_bytes()));
        format!("{hash}  {prefix}{name}\n")
    };
    let list: String = files.iter().map(line).collect();
    BASE64_STANDARD.encode(digest(&SHA256, list.as_bytes()))
}

#[tokio::test]
async fn modules_come_from_the_workers_proxy_and_tests_run_without_it() {
    let login = BASE64_STANDARD.encode(format!("me:{TOKEN}"));
    let registry = Registry::start(format!("Basic {login}")).await;
    let module = ("go.mod", "module example.com/Greet\n");
    let code = ("greet.go", "package greet\nconst Word = \"hello\"\n");
    let prefix = "example.com/Greet@v1.0.0";
    let version = "example.com/!greet/@v/v1.0.0";
    registry.put(&format!("{version}.info"), r#"{"Version": "v1.0.0"}"#);
    registry.put(&format!("{version}.mod"), module.1);
    registry.put(
        &format!("{version}.zip"),
        archive("zip", prefix, &[module, code]),
    );
    let sums = format!(
        "example.com/Greet v1.0.0 h1:{}\nexample.com/Greet v1.0.0/go.mod h1:{}\n",
        checksum(&format!("{prefix}/"), &[("", ""), module, code]),
        checksum("", &[module])
    );
    let manifest = "module example.com/app\n\ngo 1.24\n\nrequire example.com/Greet v1.0.0\n";
    let mut rig = Rig::new(&[("go.mod", manifest), ("go.sum", &sums)]).await;
    let with_login = registry.url.replace("//", &format!("//me:{TOKEN}@"));
    rig.settings = (rig.settings.clone()).with("GOPROXY", &format!("{with_login},direct"));
    let environment = rig.ensure(&["Go"]).await;

    let test = "package app\nimport (\"testing\"; \"example.com/Greet\")\n\
                func TestWord(t *testing.T) { t.Log(greet.Word) }\n";
    let tree = rig.checkout("tree", &[("app_test.go", test)]);
    let script = "go version; go test -v ./...; ls /scratch/go-cache/README";
    let output = rig.run(&environment, &tree, script).await;
    assert_says(&output, "go1.24");
    assert_says(&output, "hello\n--- PASS");
    assert_eq!(rig.untracked(&tree), "app_test.go\n");
}
