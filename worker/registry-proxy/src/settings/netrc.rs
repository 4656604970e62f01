//! Logins from `.netrc`.

use anyhow::Result;

use super::{Settings, parse_files};
use crate::Registry;

/// Leaves a registry that has credentials as it is.
pub(super) fn log_in(settings: &Settings, registry: &mut Registry) -> Result<()> {
    if registry.authorization.is_some() {
        return Ok(());
    }
    let path = settings.path("NETRC");
    let path = path.or_else(|| settings.at_home(".netrc"));
    let host = registry.url.host_str().unwrap_or_default();
    let logins = parse_files([path], |text| Some(login_for(text, host)))?;
    match logins.into_iter().flatten().next() {
        Some((user, password)) => registry.log_in(&user, &password),
        None => Ok(()),
    }
}

/// A `default` entry is passed over: it was hardly meant for a public registry.
fn login_for(netrc: &str, host: &str) -> Option<(String, String)> {
    let words = netrc.lines().flat_map(|line| {
        let words = line.split_whitespace();
        words.take_while(|word| !word.starts_with('#'))
    });
    let mut words = words.map(|word| word.trim_matches('"'));
    let (mut is_host, mut user, mut password) = (false, "", None);
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" if is_host => break,
            "machine" => is_host = words.next()?.eq_ignore_ascii_case(host),
            "login" if is_host => user = words.next()?,
            "password" if is_host => password = words.next(),
            "login" | "password" | "account" => drop(words.next()),
            _ => {}
        }
    }
    Some((user.into(), password?.into()))
}
