//! Against the machine's own crate registry, and a private one.

use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::registry::{Registry, TOKEN, archive};
use crate::rig::{Rig, assert_says};

async fn private_registry() -> Registry {
    let registry = Registry::start(TOKEN.into()).await;
    let manifest = "[package]\nname = 'greet'\nversion = '1.0.0'\n";
    let files = [
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub const WORD: &str = \"hello\";"),
    ];
    let package = archive("tgz", "greet-1.0.0", &files);
    let checksum = hex::encode(digest(&SHA256, &package));
    let entry =
        json!({"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum});
    let config = json!({"dl": format!("{}/crates", registry.url), "auth-required": true});
    registry.put("config.json", config.to_string());
    registry.put("gr/ee/greet", entry.to_string());
    registry.put("crates/greet/1.0.0/download", package);
    registry
}

#[tokio::test]
async fn a_workspace_is_built_from_its_checkout_on_compiled_dependencies() {
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n\
                    [workspace]\n\
                    [dependencies]\nitoa = '1'\npart = { path = 'part' }\n\
                    greet = { version = '1', registry = 'our-own' }\n";
    let main = "fn main() {\n    \
                    let mut buffer = itoa::Buffer::new();\n    \
                    println!(\"{} {}\", greet::WORD, buffer.format(part::NUMBER));\n\
                }\n\n#[test]\nfn it_runs() {\n    main();\n}\n";
    let mut rig = Rig::new(&[
        (".gitignore", "Cargo.lock"),
        ("rust-toolchain.toml", "[toolchain]\nchannel = 'nightly'\n"),
        ("Cargo.toml", manifest),
        ("src/main.rs", main),
        (
            "part/Cargo.toml",
            "[package]\nname = 'part'\nversion = '0.1.0'\n",
        ),
        ("part/src/lib.rs", "pub const NUMBER: u8 = 1;\n"),
    ])
    .await;
    let registry = private_registry().await;
    rig.settings = (rig.settings.clone())
        .with(
            "CARGO_REGISTRIES_OUR_OWN_INDEX",
            &format!("sparse+{}/", registry.url),
        )
        .with("CARGO_REGISTRIES_OUR_OWN_TOKEN", TOKEN);
    // Its files are older than what the install compiles.
    let tree = rig.checkout(
        "tree",
        &[("part/src/lib.rs", "pub const NUMBER: u8 = 2;\n")],
    );
    let environment = rig.ensure(&["Rust"]).await;
    assert_says(
        &environment.notes()[0],
        "conda-forge has no rust nightly, so 1.",
    );

    let script = format!(
        "cargo test -- --nocapture; cargo clippy --all-targets; cargo fmt --check\n\
         ls /scratch/cargo-target; if grep -r {TOKEN} /opt/environment; then exit 1; fi"
    );
    let output = rig.run(&environment, &tree, &script).await;
    assert_says(&output, "hello 2");
    assert_says(&output, "Compiling part");
    assert!(!output.contains("itoa v"), "{output}");
    assert_eq!(rig.untracked(&tree), "");
}
