//! The host's mirrors, proxies and certificate authorities, for the build to follow.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::env;

use anyhow::Result;
use outrider_debian::{Apt, stdout_of};
use tokio::process::Command;

use crate::recipe::BuildContext;

/// Docker knows these build arguments, and keeps them out of an image's history.
const PROXY_VARIABLES: [&str; 6] = [
    "http_proxy",
    "HTTP_PROXY",
    "https_proxy",
    "HTTPS_PROXY",
    "no_proxy",
    "NO_PROXY",
];
const CA_VARIABLES: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
/// Debian, Red Hat and SUSE.
const CA_BUNDLES: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
];
/// Other settings name the host's files, or have nothing to do with the index.
const PIP_SETTINGS: [&str; 5] = [
    "index-url",
    "extra-index-url",
    "trusted-host",
    "proxy",
    "cert",
];

pub(crate) fn proxy_variables() -> HashMap<&'static str, String> {
    let set = |name| Some((name, env::var(name).ok()?));
    PROXY_VARIABLES.into_iter().filter_map(set).collect()
}

/// Adds the `host/` folder that install.sh reads.
pub(crate) async fn add_settings(context: &mut BuildContext, apt: Option<&Apt>) -> Result<()> {
    let mut pip = pip_settings(&pip_config_list().await, |name| env::var(name).ok());
    context.add("host/ca.crt", authorities(pip.remove("cert")).await);
    context.add("host/pip.conf", pip_conf(&pip));
    if let Some(apt) = apt {
        context.add("host/mirror", apt.mirror());
        context.add("host/apt.conf", apt.proxy_settings().await?);
    }
    Ok(())
}

/// Every bundle that exists, joined: apt's mirror and pip's index may need different ones.
async fn authorities(pip_bundle: Option<String>) -> Vec<u8> {
    let from_env = CA_VARIABLES
        .into_iter()
        .filter_map(|name| env::var(name).ok());
    let paths: BTreeSet<_> = from_env
        .chain(CA_BUNDLES.map(String::from))
        .chain(pip_bundle)
        .collect();
    let mut bundles = Vec::new();
    for path in paths {
        bundles.extend(tokio::fs::read(path).await.ok());
    }
    bundles.join(&b'\n')
}

/// Empty on a host without pip, which has only variables to follow.
async fn pip_config_list() -> String {
    let list = ["-I", "-m", "pip", "config", "list"];
    stdout_of(Command::new("python3").args(list))
        .await
        .unwrap_or_default()
}

/// Resolves each setting in pip's order: variable, then command section, then global.
fn pip_settings(
    config_list: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> BTreeMap<&'static str, String> {
    let listed: HashMap<_, _> = config_list
        .lines()
        .filter_map(|line| line.split_once('='))
        .collect();
    let in_file = |key: &str| {
        let sections = ["download", "install", "global"];
        let quoted = sections
            .iter()
            .find_map(|section| listed.get(&*format!("{section}.{key}")))?;
        Some(quoted.trim_matches(['\'', '"']).replace("\\n", " "))
    };
    let in_env = |key: &str| variable(&format!("PIP_{}", key.to_uppercase().replace('-', "_")));
    PIP_SETTINGS
        .into_iter()
        .filter_map(|key| Some((key, in_env(key).or_else(|| in_file(key))?)))
        .collect()
}

fn pip_conf(settings: &BTreeMap<&str, String>) -> String {
    let line =
        |(key, value): (_, &String)| format!("{key} = {}\n", value.replace('\n', " ").trim());
    format!(
        "[global]\n{}",
        settings.iter().map(line).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_index_settings_are_followed_in_pips_order() {
        let listed = "global.index-url='https://file.invalid/simple'\n\
                      global.proxy='http://global.invalid'\n\
                      install.proxy='http://install.invalid/?a=b'\n\
                      global.extra-index-url='\\nhttps://a.invalid\\nhttps://b.invalid'\n\
                      global.find-links='/srv/wheels'\n";
        let variable = |name: &str| (name == "PIP_INDEX_URL").then(|| "https://env.invalid".into());
        assert_eq!(
            pip_conf(&pip_settings(listed, variable)),
            "[global]\n\
             extra-index-url = https://a.invalid https://b.invalid\n\
             index-url = https://env.invalid\n\
             proxy = http://install.invalid/?a=b\n"
        );
    }
}
