//! npm's settings, which pnpm and Yarn 1 share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Found, Settings, assignments, parse_files};
use crate::registry::Transport;
use crate::{Kind, Registry};

const PUBLIC: &str = "https://registry.npmjs.org";

type Config = BTreeMap<String, String>;

pub(super) fn read(settings: &Settings) -> Found {
    let config = config(settings)?;
    let default = config.get("registry").map_or(PUBLIC, String::as_str);
    let mut registries = vec![registry(&config, default)?];
    for (key, url) in &config {
        if let Some(scope) = key.strip_suffix(":registry") {
            let mut scoped = registry(&config, url)?;
            scoped.name = Some(scope.into());
            registries.push(scoped);
        }
    }
    let bundles = [
        config.get("cafile").cloned(),
        settings.variable("NODE_EXTRA_CA_CERTS"),
    ];
    let proxy = config.get("https-proxy").or_else(|| config.get("proxy"));
    let transport = Transport {
        ca_bundles: bundles.into_iter().flatten().map(PathBuf::from).collect(),
        proxy: proxy.cloned(),
    };
    Ok((registries, transport))
}

fn config(settings: &Settings) -> Result<Config> {
    let from_variables: Config = settings
        .variables
        .iter()
        .filter_map(|(name, value)| {
            let (prefix, key) = name.split_at_checked("npm_config_".len())?;
            let key = match key.starts_with("//") {
                true => key.to_owned(),
                false => key.to_lowercase().replace('_', "-"),
            };
            (prefix.eq_ignore_ascii_case("npm_config_")).then(|| (key, value.clone()))
        })
        .collect();
    let named = |key: &str| from_variables.get(key).map(PathBuf::from);
    let weakest_first = [
        named("globalconfig").or_else(|| settings.in_etc("npmrc")),
        named("userconfig").or_else(|| settings.at_home(".npmrc")),
    ];
    let files = parse_files(weakest_first, |text| assignments(&settings.expand(text)))?;
    let mut config: Config = files.into_iter().flatten().chain(from_variables).collect();
    config.retain(|_, value| !matches!(value.as_str(), "" | "null" | "false"));
    Ok(config)
}

/// Credentials are filed under the address without its scheme, or under a parent of it.
fn registry(config: &Config, url: &str) -> Result<Registry> {
    let mut registry = Registry::new(Kind::Npm, url)?;
    let address = registry.url[url::Position::BeforeHost..url::Position::AfterPath].to_owned();
    for (slash, _) in address.rmatch_indices('/') {
        let place = &address[..slash];
        let get = |key| {
            let spellings = [format!("//{place}/:{key}"), format!("//{place}:{key}")];
            spellings.iter().find_map(|key| config.get(key))
        };
        if let Some(token) = get("_authToken") {
            registry.authorize(&format!("Bearer {token}"))?;
        } else if let Some(login) = get("_auth") {
            registry.authorize(&format!("Basic {login}"))?;
        } else if let Some((user, encoded)) = get("username").zip(get("_password")) {
            let password = BASE64_STANDARD.decode(encoded).ok();
            let password = password.context("a `_password` is not in base64")?;
            registry.log_in(user, &String::from_utf8_lossy(&password))?;
        } else {
            continue;
        }
        break;
    }
    Ok(registry)
}
