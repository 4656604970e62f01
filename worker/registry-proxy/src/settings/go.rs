//! Go's module proxies.

use anyhow::Result;

use super::{Found, Settings, assignments, parse_files};
use crate::registry::Transport;
use crate::{Kind, Registry};

const PUBLIC: &str = "https://proxy.golang.org";

pub(super) fn read(settings: &Settings) -> Found {
    let path = settings.path("GOENV");
    let path = path.or_else(|| settings.in_config_home("go/env"));
    let files = parse_files([path], assignments)?;
    let list = (settings.variable("GOPROXY"))
        .or_else(|| files.first()?.get("GOPROXY").cloned())
        .unwrap_or_else(|| PUBLIC.into());
    let proxies = list
        .split([',', '|'])
        .map(str::trim)
        .take_while(|entry| *entry != "off")
        .filter(|entry| !matches!(*entry, "" | "direct") && !entry.starts_with("file:"))
        .map(|entry| match entry.contains("://") {
            true => Registry::new(Kind::Go, entry),
            false => Registry::new(Kind::Go, &format!("https://{entry}")),
        });
    Ok((proxies.collect::<Result<_>>()?, Transport::default()))
}
