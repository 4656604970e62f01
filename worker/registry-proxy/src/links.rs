//! Turns the links in a registry's pages into links to the proxy.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac::{self, HMAC_SHA256};
use ring::rand::{self, SystemRandom};
use url::Url;

use crate::target;

/// The route of the files that pages link to.
pub(crate) const FILES: &str = "files";

/// A link carries its file's address, so that the proxy need remember none. It is sealed: the
/// address may be signed, and a client must not be able to make one up.
pub(crate) struct Links {
    seal: LessSafeKey,
    /// Gives each address a nonce of its own, and so always the same link.
    nonces: hmac::Key,
}

impl Links {
    pub fn new() -> Result<Self> {
        let generate = || {
            let random = SystemRandom::new();
            let key: [u8; 32] = rand::generate(&random).ok()?.expose();
            Some(Self {
                seal: LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).ok()?),
                nonces: hmac::Key::generate(HMAC_SHA256, &random).ok()?,
            })
        };
        generate().context("the system gives no random numbers")
    }

    /// Returns the path at which the proxy offers `url`, on behalf of that registry.
    pub fn offer(&self, registry: usize, mut url: Url) -> Option<String> {
        let fragment = url.fragment().map(|hash| format!("#{hash}"));
        url.set_fragment(None);
        let name = url.path_segments()?.next_back()?;
        target::segments(&format!("/{name}"))?;

        let mut text = format!("{registry} {url}").into_bytes();
        let nonce = *hmac::sign(&self.nonces, &text).as_ref().first_chunk()?;
        let unique = Nonce::assume_unique_for_key(nonce);
        let sealed = (self.seal).seal_in_place_append_tag(unique, Aad::empty(), &mut text);
        sealed.ok()?;
        let id = BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &text].concat());
        let fragment = fragment.unwrap_or_default();
        Some(format!("/{FILES}/{id}/{name}{fragment}"))
    }

    pub fn find(&self, id: &str, name: &str) -> Option<(usize, Url)> {
        let mut id = BASE64_URL_SAFE_NO_PAD.decode(id).ok()?;
        let (nonce, sealed) = id.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let text = self.seal.open_in_place(nonce, Aad::empty(), sealed).ok()?;
        let (registry, url) = str::from_utf8(text).ok()?.split_once(' ')?;
        let mut url = Url::parse(url).ok()?;
        // Python installers find a wheel's metadata by adding this to its link.
        if name.ends_with(".metadata") {
            url.set_path(&format!("{}.metadata", url.path()));
        }
        Some((registry.parse().ok()?, url))
    }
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
