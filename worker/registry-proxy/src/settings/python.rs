//! uv's settings, then pip's.

use std::path::PathBuf;

use anyhow::Result;
use configparser::ini::Ini;

use super::{Found, Settings, first_in, parse_files, parse_toml, shouted, text_in};
use crate::registry::Transport;
use crate::{Kind, Registry};

const PUBLIC: &str = "https://pypi.org/simple";

pub(super) fn read(settings: &Settings) -> Found {
    let pip = Pip::read(settings)?;
    let uv_paths = [
        settings.path("UV_CONFIG_FILE"),
        settings.in_config_home("uv/uv.toml"),
        settings.in_etc("uv/uv.toml"),
    ];
    let uv = parse_files(uv_paths, parse_toml)?;
    let (uv_defaults, uv_extras): (Vec<_>, Vec<_>) = uv
        .iter()
        .filter_map(|file| file.get("index")?.as_array())
        .flatten()
        .partition(|index| index.get("default") == Some(&true.into()));

    let default = (settings.variable("UV_DEFAULT_INDEX"))
        .or_else(|| settings.variable("UV_INDEX_URL"))
        .or_else(|| settings.variable("PIP_INDEX_URL"))
        .or_else(|| uv_defaults.into_iter().find_map(as_written_in_a_variable))
        .or_else(|| text_in(&uv, &["index-url"]))
        .or_else(|| text_in(&uv, &["pip", "index-url"]))
        .or_else(|| pip.get("index-url"))
        .unwrap_or_else(|| PUBLIC.into());
    let listed = [&["extra-index-url"][..], &["pip", "extra-index-url"]]
        .into_iter()
        .filter_map(|keys| first_in(&uv, keys)?.as_array())
        .flatten()
        .filter_map(|url| url.as_str().map(String::from));
    let extras = ["UV_INDEX", "UV_EXTRA_INDEX_URL"]
        .into_iter()
        .filter_map(|name| settings.variable(name))
        .chain(uv_extras.into_iter().filter_map(as_written_in_a_variable))
        .chain(listed)
        .chain(pip.get("extra-index-url"));

    let mut registries = vec![index(settings, &default)?];
    for words in extras {
        // An index in a folder of the worker is of no use to a container.
        for word in words.split_whitespace().filter(|word| is_remote(word)) {
            let extra = index(settings, word)?;
            if registries.iter().all(|known| known.url != extra.url) {
                registries.push(extra);
            }
        }
    }
    let bundles = [pip.get("cert"), settings.variable("REQUESTS_CA_BUNDLE")];
    let transport = Transport {
        ca_bundles: bundles.into_iter().flatten().map(PathBuf::from).collect(),
        proxy: pip.get("proxy"),
    };
    Ok((registries, transport))
}

fn is_remote(index: &str) -> bool {
    index.contains("http://") || index.contains("https://")
}

fn as_written_in_a_variable(index: &toml::Value) -> Option<String> {
    let url = index.get("url")?.as_str()?;
    Some(match index.get("name").and_then(toml::Value::as_str) {
        Some(name) => format!("{name}={url}"),
        None => url.into(),
    })
}

/// Reads `URL` or `NAME=URL`. A name leads to variables with the login.
fn index(settings: &Settings, written: &str) -> Result<Registry> {
    let named = written.split_once('=');
    let Some((name, url)) = named.filter(|(name, _)| !name.contains(':')) else {
        return Registry::new(Kind::Pypi, written);
    };
    let mut registry = Registry::new(Kind::Pypi, url)?;
    let part = |part| settings.variable(&format!("UV_INDEX_{}_{part}", shouted(name)));
    let (user, password) = (part("USERNAME"), part("PASSWORD"));
    if user.is_some() || password.is_some() {
        registry.log_in(&user.unwrap_or_default(), &password.unwrap_or_default())?;
    }
    Ok(registry)
}

struct Pip<'a> {
    settings: &'a Settings,
    files: Vec<Ini>,
}

impl<'a> Pip<'a> {
    fn read(settings: &'a Settings) -> Result<Self> {
        let paths = [
            settings.path("PIP_CONFIG_FILE"),
            settings.in_config_home("pip/pip.conf"),
            settings.at_home(".pip/pip.conf"),
            settings.in_etc("pip.conf"),
            settings.in_etc("xdg/pip/pip.conf"),
        ];
        let files = parse_files(paths, |text| {
            let mut ini = Ini::new();
            ini.set_multiline(true);
            ini.set_inline_comment_symbols(Some(&[]));
            ini.read(text.into()).ok().map(|_| ini)
        })?;
        Ok(Self { settings, files })
    }

    fn get(&self, key: &str) -> Option<String> {
        let in_section = |section| {
            self.files.iter().find_map(|file| {
                (file.get(section, key)).or_else(|| file.get(section, &key.replace('-', "_")))
            })
        };
        (self.settings.variable(&format!("PIP_{}", shouted(key))))
            .or_else(|| in_section("install"))
            .or_else(|| in_section("global"))
            .filter(|value| !value.is_empty())
    }
}
