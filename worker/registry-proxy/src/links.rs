//! Turns the links in a registry's pages into links to the proxy.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::{Captures, Regex};
use ring::digest::{SHA256, digest};
use serde_json::Value;
use url::Url;

use crate::{Kind, target};

/// The route of the files that pages link to.
pub(crate) const FILES: &str = "files";
/// Far above the largest installs: a package with many releases has some thousand files.
const MAX_LINK_BYTES: usize = 512 << 20;
const BYTES_PER_LINK: usize = 128;

static HREF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#).expect("it is valid")
});

/// The files that registries have named. Their addresses may be signed, so a client sees only ids.
#[derive(Default)]
pub(crate) struct Links(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_id: HashMap<String, (usize, String)>,
    bytes: usize,
}

impl Links {
    /// Returns the path at which the proxy now offers `url`, on behalf of that registry.
    pub fn offer(&self, registry: usize, mut url: Url) -> Option<String> {
        let fragment = url.fragment().map(|hash| format!("#{hash}"));
        url.set_fragment(None);
        let hash = digest(&SHA256, format!("{registry} {url}").as_bytes());
        let id = hex::encode(&hash.as_ref()[..16]);
        let name = url.path_segments()?.next_back()?;
        target::segments(&format!("/{name}"))?;
        let path = format!("/{FILES}/{id}/{name}{}", fragment.unwrap_or_default());

        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !table.by_id.contains_key(&id) {
            table.bytes += url.as_str().len() + BYTES_PER_LINK;
            if table.bytes > MAX_LINK_BYTES {
                return None;
            }
            table.by_id.insert(id, (registry, url.into()));
        }
        Some(path)
    }

    pub fn find(&self, id: &str, name: &str) -> Option<(usize, Url)> {
        let table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (registry, url) = table.by_id.get(id)?;
        let mut url = Url::parse(url).ok()?;
        // Python installers find a wheel's metadata by adding this to its link.
        if name.ends_with(".metadata") {
            url.set_path(&format!("{}.metadata", url.path()));
        }
        Some((*registry, url))
    }
}

/// Replaces each link to a package file. `None` if the page is not of the registry's protocol.
pub(crate) fn rewrite(
    kind: Kind,
    page: &[u8],
    mut relink: impl FnMut(&str) -> String,
) -> Option<Vec<u8>> {
    if kind == Kind::Pypi && !page.trim_ascii_start().starts_with(b"{") {
        return Some(rewrite_html(&String::from_utf8_lossy(page), relink).into());
    }
    let mut page: Value = serde_json::from_slice(page).ok()?;
    let (list, link) = match kind {
        Kind::Pypi => ("files", "/url"),
        _ => ("versions", "/dist/tarball"),
    };
    let entries: Vec<_> = match page.get_mut(list) {
        Some(Value::Array(files)) => files.iter_mut().collect(),
        Some(Value::Object(versions)) => versions.values_mut().collect(),
        _ => Vec::new(),
    };
    for entry in entries {
        if let Some(Value::String(url)) = entry.pointer_mut(link) {
            *url = relink(url);
        }
    }
    serde_json::to_vec(&page).ok()
}

fn rewrite_html(page: &str, mut relink: impl FnMut(&str) -> String) -> String {
    let replace = |found: &Captures| {
        let (_, [written]) = found.extract();
        let link = written.replace("&#43;", "+").replace("&amp;", "&");
        format!("href=\"{}\"", relink(&link))
    };
    HREF.replace_all(page, replace).into_owned()
}

/// Where a crate is, by the `dl` template of its registry's `config.json`.
pub(crate) fn crate_url(template: &str, name: &str, version: &str, checksum: &str) -> String {
    let prefix = target::crate_prefix(name);
    let markers = [
        ("{crate}", name),
        ("{version}", version),
        ("{prefix}", &prefix),
        ("{lowerprefix}", &prefix.to_lowercase()),
        ("{sha256-checksum}", checksum),
    ];
    if markers.iter().all(|(marker, _)| !template.contains(marker)) {
        let base = template.trim_end_matches('/');
        return format!("{base}/{name}/{version}/download");
    }
    let fill = |url: String, (marker, value): &(&str, &str)| url.replace(marker, value);
    markers.iter().fold(template.into(), fill)
}
