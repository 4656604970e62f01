//! Cargo's source replacement and further registries.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::{Found, Settings, parse_files, parse_toml, shouted, text_in};
use crate::registry::Transport;
use crate::{Kind, Registry};

const PUBLIC: &str = "https://index.crates.io";
const SPARSE: &str = "sparse+";
const MAX_REPLACEMENTS: usize = 8;

pub(super) fn read(settings: &Settings) -> Found {
    let home = settings.path("CARGO_HOME");
    let home = home.or_else(|| settings.at_home(".cargo"));
    let names = ["credentials", "credentials.toml", "config", "config.toml"];
    let files = parse_files(
        names.map(|name| Some(home.as_ref()?.join(name))),
        parse_toml,
    )?;
    let cargo = Cargo { settings, files };

    let mut registries = vec![cargo.crates_io()?];
    for name in cargo.registry_names() {
        let index = cargo.get(&["registries", &name, "index"]);
        // A git index cannot pass the proxy, which matters only to a crate that uses it.
        if let Some(url) = index.as_deref().and_then(|url| url.strip_prefix(SPARSE)) {
            let mut registry = cargo.registry(url)?;
            registry.name = Some(name);
            registries.push(registry);
        }
    }
    let bundle = cargo.get(&["http", "cainfo"]);
    let transport = Transport {
        ca_bundles: bundle.into_iter().map(PathBuf::from).collect(),
        proxy: cargo.get(&["http", "proxy"]),
    };
    Ok((registries, transport))
}

struct Cargo<'a> {
    settings: &'a Settings,
    files: Vec<toml::Value>,
}

impl Cargo<'_> {
    fn get(&self, keys: &[&str]) -> Option<String> {
        let variable = format!("CARGO_{}", shouted(&keys.join("_")));
        (self.settings.variable(&variable))
            .or_else(|| text_in(&self.files, keys))
            .filter(|value| !value.is_empty())
    }

    /// crates.io's own token is for publishing, and is never used.
    fn crates_io(&self) -> Result<Registry> {
        let mut name = "crates-io".to_owned();
        for _ in 0..MAX_REPLACEMENTS {
            match self.get(&["source", &name, "replace-with"]) {
                Some(replacement) => name = replacement,
                None if name == "crates-io" => return Registry::new(Kind::Cargo, PUBLIC),
                None => {
                    let index = (self.get(&["source", &name, "registry"]))
                        .or_else(|| self.get(&["registries", &name, "index"]));
                    let url = index.as_deref().and_then(|url| url.strip_prefix(SPARSE));
                    return self.registry(url.with_context(|| {
                        format!("`{name}` replaces crates.io; give it a `{SPARSE}https://` index")
                    })?);
                }
            }
        }
        bail!("the replacements of crates.io form a loop")
    }

    /// With the token of the named registry that has this index.
    fn registry(&self, url: &str) -> Result<Registry> {
        let mut registry = Registry::new(Kind::Cargo, url)?;
        let token = self.registry_names().into_iter().find_map(|name| {
            let index = self.get(&["registries", &name, "index"])?;
            (index.strip_prefix(SPARSE)? == url)
                .then(|| self.get(&["registries", &name, "token"]))?
        });
        if let Some(token) = token {
            registry.authorize(&token)?;
        }
        Ok(registry)
    }

    fn registry_names(&self) -> BTreeSet<String> {
        let tables = self.files.iter();
        let tables = tables.filter_map(|file| file.get("registries")?.as_table());
        let in_variables = self.settings.variables.keys().filter_map(|variable| {
            let name = variable.strip_prefix("CARGO_REGISTRIES_")?;
            Some(name.strip_suffix("_INDEX")?.to_lowercase())
        });
        let names = tables.flat_map(|table| table.keys().cloned());
        // Cargo's variables do not tell the two apart.
        let names = names.chain(in_variables).map(|name| (shouted(&name), name));
        let mut seen = BTreeSet::new();
        names
            .filter_map(|(key, name)| seen.insert(key).then_some(name))
            .collect()
    }
}
