//! Cargo.

use anyhow::Result;
use outrider_registry_proxy::Kind;
use toml::{Table, Value};

use super::{Ecosystem, Site, at, first_word, nearest};
use crate::Environment;
use crate::recipe::Recipe;
use crate::source::{Source, file_name};
use crate::toolchain::{Wish, numbers, series};

const WRAPPER: &str = include_str!("../../scripts/cargo");
const TOOLCHAIN_FILES: &[&str] = &["rust-toolchain", "rust-toolchain.toml"];

pub(super) struct Rust;

impl Ecosystem for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn registry(&self) -> Kind {
        Kind::Cargo
    }

    fn marks_project(&self, path: &str) -> bool {
        path == "Cargo.toml"
    }

    fn is_manifest(&self, path: &str) -> bool {
        matches!(file_name(path), "Cargo.toml" | "Cargo.lock") || path.contains(".cargo/config")
    }

    fn toolchains(&self, source: &Source, folders: &[String], _: &str) -> Result<Vec<Wish>> {
        let Some(folder) = folders.first() else {
            return Ok(Vec::new());
        };
        Ok(vec![wish(&nearest(source, folder, TOOLCHAIN_FILES)?)])
    }

    fn activate(&self, home: &str, environment: &mut Environment) {
        environment.set("CARGO_HOME", &format!("{home}/cargo"));
        environment.set("CARGO_NET_OFFLINE", "true");
        // Debug information is most of the size of compiled dependencies.
        environment.set("CARGO_PROFILE_DEV_DEBUG", "0");
        environment.put_on_path(&format!("{home}/cargo/bin"));
    }

    fn prepare(&self, site: &Site, recipe: &mut Recipe) -> Result<()> {
        let config = config(site, recipe)?;
        recipe.write(&format!("{}/cargo/config.toml", site.home), config);
        recipe.export("CARGO_NET_OFFLINE", "false");
        Ok(())
    }

    fn install(&self, _: &Source, _: &str, recipe: &mut Recipe) -> Result<()> {
        let wrapper = recipe.file(WRAPPER);
        recipe.step(&["install_crates", &wrapper]);
        Ok(())
    }
}

/// `file` is TOML, or in the older form only a channel.
pub(super) fn wish(file: &str) -> Wish {
    let channel = match toml::from_str(file) {
        Ok(file) => at(&file, &["toolchain", "channel"])
            .and_then(Value::as_str)
            .and_then(first_word),
        Err(_) => first_word(file),
    };
    let asked = channel.filter(|channel| !channel.starts_with("stable"));
    let version = asked.as_ref().and_then(|asked| asked.split('-').next());
    Wish {
        package: "rust",
        program: "cargo",
        exact: version.and_then(numbers).as_deref().map(series),
        asked,
        fallbacks: vec!["*".into()],
        note: None,
    }
}

/// Replaces each registry by the proxy, which leaves lockfiles as they are.
fn config(site: &Site, recipe: &mut Recipe) -> Result<String> {
    let mut manifests = String::new();
    if site.registries.len() > 1 {
        for path in site.source.paths().filter(|path| Rust.is_manifest(path)) {
            manifests += &site.source.text(path)?.replace('\'', "\"");
        }
    }
    let (mut sources, mut named) = (Table::new(), Table::new());
    for (number, registry) in site.registries.iter().enumerate() {
        let proxy = format!("outrider-{number}");
        let mut original = table("replace-with", &proxy);
        let index = format!("sparse+{}", registry.url());
        let name = match registry.name() {
            None => "crates-io",
            // Cargo knows such a registry by its address, which only its users get to see.
            Some(name) => {
                let spellings = [name.replace('_', "-"), name.replace('-', "_")];
                let is_used = |name: &String| manifests.contains(&format!("\"{name}\""));
                let used = spellings.into_iter().find(is_used);
                if used.is_none() && !manifests.contains(&index) {
                    continue;
                }
                named.insert(used.unwrap_or(name.into()), table("index", &index).into());
                original.insert("registry".into(), index.into());
                &format!("original-{number}")
            }
        };
        sources.insert(name.into(), original.into());
        let door = format!("sparse+{}", recipe.admit(registry));
        sources.insert(proxy, table("registry", &door).into());
    }
    let config = [("source", sources), ("registries", named)];
    let config = config.map(|(name, table)| (name.to_owned(), table.into()));
    Ok(Table::from_iter(config).to_string())
}

fn table(key: &str, value: &str) -> Table {
    Table::from_iter([(key.into(), value.into())])
}
