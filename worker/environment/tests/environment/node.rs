//! Against a registry of the test's own.

use std::fs;
use std::os::unix::fs::symlink;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA512, digest};
use serde_json::{Value, json};

use crate::registry::{Registry, TOKEN, archive};
use crate::rig::{Files, Rig, assert_says};

const TARBALL: &str = "@acme/greet/-/greet-1.0.0.tgz";
const CHECK: &str = "const fs = require('fs');\n\
                     fs.mkdirSync('node_modules/.cache/tool', {recursive: true});\n\
                     console.log('It says', require('@acme/greet'));\n";

struct Case {
    registry: Registry,
    integrity: String,
}

impl Case {
    async fn new() -> Self {
        let registry = Registry::start(format!("Bearer {TOKEN}")).await;
        let mut manifest = json!({"name": "@acme/greet", "version": "1.0.0"});
        let files = [
            ("package.json", &*manifest.to_string()),
            ("index.js", "module.exports = 'hello';"),
        ];
        let package = archive("tgz", "package", &files);
        let integrity = format!(
            "sha512-{}",
            BASE64_STANDARD.encode(digest(&SHA512, &package))
        );
        let tarball = format!("{}/{TARBALL}", registry.url);
        manifest["dist"] = json!({"tarball": tarball, "integrity": integrity});
        let page = json!({
            "name": "@acme/greet",
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": manifest},
            "time": {"1.0.0": "2020-01-01T00:00:00Z"},
        });
        registry.put("@acme%2fgreet", page.to_string());
        registry.put(TARBALL, package);
        Self {
            registry,
            integrity,
        }
    }

    async fn rig(&self, manifest: &Value, files: Files<'_>) -> Rig {
        let manifest = manifest.to_string();
        let usual = [("package.json", &*manifest), ("check.js", CHECK)];
        let mut rig = Rig::new(&[&usual, files].concat()).await;
        let url = &self.registry.url;
        let place = url.trim_start_matches("http:");
        let npmrc = rig.path("npmrc");
        fs::write(&npmrc, format!("{place}/:_authToken=${{NPM_TOKEN}}\n")).unwrap();
        rig.settings = (rig.settings.clone())
            .with("npm_config_registry", url)
            .with("npm_config_userconfig", npmrc.to_str().unwrap())
            .with("NPM_TOKEN", TOKEN);
        rig
    }

    /// Both the repository's own package manager and npm can run its tests.
    async fn passes_with(&self, manager: &str, files: Files<'_>) {
        let rig = self.rig(&manifest(), files).await;
        let environment = rig.ensure(&["Node"]).await;
        let tree = rig.checkout("tree", &[]);
        let script = format!("{manager} test; npm test");
        let output = rig.run(&environment, &tree, &script).await;
        assert_eq!(output.matches("It says hello").count(), 2, "{output}");
        assert_eq!(rig.untracked(&tree), "");
    }
}

fn manifest() -> Value {
    json!({
        "name": "app",
        "version": "1.0.0",
        "scripts": {"test": "node check.js"},
        "dependencies": {"@acme/greet": "^1.0.0"},
    })
}

#[tokio::test]
async fn npm_follows_a_lockfile_that_names_the_public_registry() {
    let case = Case::new().await;
    let resolved = format!("https://registry.npmjs.org/{TARBALL}");
    let locked = json!({"version": "1.0.0", "resolved": resolved, "integrity": case.integrity});
    let packages = json!({"": manifest(), "node_modules/@acme/greet": locked});
    let lock = json!({"name": "app", "lockfileVersion": 3, "packages": packages}).to_string();
    case.passes_with("npm", &[("package-lock.json", &lock)])
        .await;
}

#[tokio::test]
async fn pnpm_follows_its_lockfile() {
    let case = Case::new().await;
    let lock = format!(
        "lockfileVersion: '9.0'\n\
         settings: {{autoInstallPeers: true, excludeLinksFromLockfile: false}}\n\
         importers: {{.: {{dependencies: {{'@acme/greet': {{specifier: ^1.0.0, version: 1.0.0}}}}}}}}\n\
         packages: {{'@acme/greet@1.0.0': {{resolution: {{integrity: '{}'}}}}}}\n\
         snapshots: {{'@acme/greet@1.0.0': {{}}}}\n",
        case.integrity
    );
    case.passes_with("pnpm", &[("pnpm-lock.yaml", &lock)]).await;
}

#[tokio::test]
async fn yarn_1_follows_a_lockfile_that_names_the_workers_mirror() {
    let case = Case::new().await;
    let lock = format!(
        "# yarn lockfile v1\n\n\"@acme/greet@^1.0.0\":\n  version \"1.0.0\"\n  \
         resolved \"{}/{TARBALL}\"\n  integrity {}\n",
        case.registry.url, case.integrity
    );
    case.passes_with("yarn", &[("yarn.lock", &lock)]).await;
}

#[tokio::test]
async fn yarn_4_follows_its_lockfile() {
    let lock = r#"__metadata:
  version: 8

"@acme/greet@npm:^1.0.0":
  version: 1.0.0
  resolution: "@acme/greet@npm:1.0.0"
  languageName: node
  linkType: hard

"app@workspace:.":
  version: 0.0.0-use.local
  resolution: "app@workspace:."
  dependencies:
    "@acme/greet": "npm:^1.0.0"
  languageName: unknown
  linkType: soft
"#;
    let case = Case::new().await;
    case.passes_with("yarn", &[("yarn.lock", lock)]).await;
}

#[tokio::test]
async fn an_install_script_finds_no_token_and_workspaces_resolve_to_the_checkout() {
    let mut manifest = manifest();
    manifest["workspaces"] = json!(["part"]);
    manifest["scripts"]["postinstall"] = "sh look.sh > node_modules/seen 2>&1".into();
    let look = "env; cat ~/.npmrc /run/outrider/[0-9i]*\n\
                curl -si \"${npm_config_registry}@acme%2fgreet\"\n";
    let files = [
        ("look.sh", look),
        (
            "part/package.json",
            r#"{"name": "part", "version": "1.0.0"}"#,
        ),
        ("part/index.js", "console.log('old')"),
    ];
    let case = Case::new().await;
    let rig = case.rig(&manifest, &files).await;
    let environment = rig.ensure(&["Node"]).await;

    let tree = rig.checkout("tree", &[("part/index.js", "console.log('edited')")]);
    let script = "node -e 'require(\"part\")'; npm test; cat node_modules/seen; env";
    let output = rig.run(&environment, &tree, script).await;
    for words in ["edited\n", "It says hello", "dist-tags"] {
        assert_says(&output, words);
    }
    assert!(!output.contains(TOKEN) && !output.contains(&case.registry.url));

    let linked = rig.checkout("linked", &[]);
    symlink("part", linked.join("node_modules")).unwrap();
    let listed = rig.run(&environment, &linked, "ls node_modules/").await;
    assert_eq!(listed, "index.js\npackage.json\n");
}

#[tokio::test]
async fn a_wrong_token_is_named_as_the_cause_beside_an_install_that_worked() {
    let case = Case::new().await;
    let mut rig = case.rig(&manifest(), &[("requirements.txt", "")]).await;
    rig.settings = rig.settings.clone().with("NPM_TOKEN", "wrong");
    let environment = rig.try_ensure().await;
    let [node, python] = environment.installs() else {
        panic!("{:?}", environment.installs());
    };
    let failure = node.failure.as_ref().unwrap();
    assert_says(failure, "npm registry failed: it answered 401");
    assert_eq!((&*python.name, &python.failure), ("Python", &None));
}

#[tokio::test]
async fn an_install_script_that_fails_does_not_cost_the_packages() {
    let mut manifest = manifest();
    manifest["scripts"]["preinstall"] = "echo no download; rm -rf node_modules; false".into();
    let case = Case::new().await;
    let rig = case.rig(&manifest, &[]).await;
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "no download");
    let tree = rig.checkout("tree", &[]);
    let output = rig.run(&environment, &tree, "npm test").await;
    assert_says(&output, "It says hello");
}
