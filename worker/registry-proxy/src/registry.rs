//! One package registry, and how to reach it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use axum::http::HeaderValue;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

/// The protocol that a registry speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Pypi,
    Cargo,
    Npm,
    Go,
    Conda,
}

#[derive(Clone)]
pub struct Registry {
    pub(crate) kind: Kind,
    /// Its place among those of its kind. The default one is 0.
    pub(crate) position: usize,
    pub(crate) name: Option<String>,
    pub(crate) url: Url,
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) transport: Transport,
}

/// What a package manager's settings add to the system's proxy and certificate authorities.
#[derive(Clone, Default)]
pub(crate) struct Transport {
    pub ca_bundles: Vec<PathBuf>,
    pub proxy: Option<String>,
}

impl Registry {
    /// Takes the user and password out of `address`. Errors never quote it.
    pub(crate) fn new(kind: Kind, address: &str) -> Result<Self> {
        let mut url = Url::parse(address.trim()).context("an address is not a URL")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "an address starts with `{}:`, and only http and https are supported",
            url.scheme()
        );
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decode(url.username()), url.password().map(decode));
        remove_login(&mut url);
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        let mut registry = Self {
            kind,
            position: 0,
            name: None,
            url,
            authorization: None,
            transport: Transport::default(),
        };
        if !user.is_empty() || password.is_some() {
            registry.log_in(&user, &password.unwrap_or_default())?;
        }
        Ok(registry)
    }

    pub(crate) fn log_in(&mut self, user: &str, password: &str) -> Result<()> {
        let login = BASE64_STANDARD.encode(format!("{user}:{password}"));
        self.authorize(&format!("Basic {login}"))
    }

    pub(crate) fn authorize(&mut self, header: &str) -> Result<()> {
        let mut value =
            HeaderValue::try_from(header).context("a credential holds a control character")?;
        value.set_sensitive(true);
        self.authorization = Some(value);
        Ok(())
    }

    /// Where the proxy offers it, with a slash at each end.
    pub fn route(&self) -> String {
        format!("/{}/{}/", self.kind, self.position)
    }

    /// The npm scope that it serves, or its name in Cargo manifests.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its real address, without a login and with a slash at the end.
    pub fn url(&self) -> &Url {
        &self.url
    }
}

pub(crate) fn remove_login(url: &mut Url) {
    // These fail only for a URL that cannot have a login.
    url.set_username("").ok();
    url.set_password(None).ok();
}
