//! Where conda and mamba look for the conda-forge channel.

use std::path::PathBuf;

use yaml_rust2::{Yaml, YamlLoader};

use super::{Found, Settings, parse_files};
use crate::registry::Transport;
use crate::{Kind, Registry};

const PUBLIC: &str = "https://conda.anaconda.org";
const CHANNEL: &str = "conda-forge";

pub(super) fn read(settings: &Settings) -> Found {
    let paths = [
        settings.path("MAMBARC"),
        settings.path("CONDARC"),
        settings.at_home(".mambarc"),
        settings.at_home(".condarc"),
        settings.at_home(".conda/.condarc"),
        settings.in_config_home("conda/.condarc"),
        settings.in_etc("conda/.condarc"),
        settings.in_etc("conda/condarc"),
    ];
    let files = parse_files(paths, |text| YamlLoader::load_from_str(text).ok())?.concat();
    let get = |find: fn(&Yaml) -> Option<&str>| {
        let text = files.iter().find_map(find)?;
        Some(settings.expand(text))
    };
    let below = |base: String| format!("{}/{CHANNEL}", base.trim_end_matches('/'));

    let url = (settings.variable("CONDA_CHANNEL_ALIAS").map(below))
        .or_else(|| get(|file| file["mirrored_channels"][CHANNEL][0].as_str()))
        .or_else(|| get(listed_by_url))
        .or_else(|| get(|file| file["custom_channels"][CHANNEL].as_str()).map(below))
        .or_else(|| get(|file| file["channel_alias"].as_str()).map(below))
        .unwrap_or_else(|| below(PUBLIC.into()));
    let verify = settings.variable("CONDA_SSL_VERIFY");
    let verify = verify.or_else(|| get(|file| file["ssl_verify"].as_str()));
    // The setting may also be a word such as `truststore`.
    let bundle = verify.map(PathBuf::from).filter(|path| path.is_absolute());
    let transport = Transport {
        ca_bundles: bundle.into_iter().collect(),
        proxy: get(|file| file["proxy_servers"]["https"].as_str()),
    };
    Ok((vec![Registry::new(Kind::Conda, &url)?], transport))
}

fn listed_by_url(file: &Yaml) -> Option<&str> {
    let mut channels = file["channels"].as_vec()?.iter().filter_map(Yaml::as_str);
    channels.find(|url| url.contains("://") && url.contains(CHANNEL))
}
