//! Requests to a registry, and the only code that sends its credentials.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::http::header::{ACCEPT_ENCODING, AUTHORIZATION, LOCATION};
use axum::http::{HeaderMap, Method};
use reqwest::{Certificate, Client, NoProxy, Response, redirect};
use url::Url;

use crate::Registry;
use crate::registry::remove_login;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A caching mirror may fetch a whole file before it answers.
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;

pub(crate) struct Upstream {
    pub registry: Registry,
    client: Client,
}

impl Upstream {
    pub fn new(registry: Registry) -> Result<Self> {
        #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let mut client = Client::builder()
            .user_agent(concat!("outrider/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        for path in &registry.transport.ca_bundles {
            let read = || anyhow::Ok(Certificate::from_pem_bundle(&fs::read(path)?)?);
            let failed = || format!("cannot read the CA bundle {}", path.display());
            client = client.tls_certs_merge(read().with_context(failed)?);
        }
        if let Some(address) = &registry.transport.proxy {
            let proxy = reqwest::Proxy::all(address).ok();
            let kind = registry.kind;
            let proxy = proxy.with_context(|| format!("the {kind} proxy setting is not a URL"))?;
            client = client.proxy(proxy.no_proxy(NoProxy::from_env()));
        }
        let client = client.build().context("cannot set up HTTPS")?;
        Ok(Self { registry, client })
    }

    /// Follows redirects. Credentials go to the registry's own scheme, host and port alone, and
    /// not even there once another host has chosen the way.
    pub async fn fetch(
        &self,
        method: Method,
        mut url: Url,
        headers: HeaderMap,
    ) -> Result<Response> {
        ensure_as_secure(&self.registry.url, &url)?;
        let mut has_left = false;
        for _ in 0..MAX_REDIRECTS {
            has_left |= !self.is_own(&url);
            let mut headers = headers.clone();
            if let Some(credentials) = &self.registry.authorization
                && !has_left
            {
                remove_login(&mut url);
                headers.insert(AUTHORIZATION, credentials.clone());
            }
            let request = self.client.request(method.clone(), url.clone());
            let request = request.headers(headers).header(ACCEPT_ENCODING, "identity");
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            match response.headers().get(LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    let next = url.join(location.to_str()?)?;
                    ensure_as_secure(&url, &next)?;
                    ensure!(
                        !has_left || next.origin() == url.origin() || self.may_link_to(&next),
                        "another host redirects to an address that no certificate names"
                    );
                    url = next;
                }
                _ => return Ok(response),
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    /// A package's author may have chosen a link, so another host must prove its name by TLS.
    pub fn may_link_to(&self, url: &Url) -> bool {
        self.is_own(url) || (url.scheme() == "https" && url.domain().is_some())
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.registry.url.origin()
    }
}

fn ensure_as_secure(from: &Url, to: &Url) -> Result<()> {
    let is_as_secure = ["https", from.scheme()].contains(&to.scheme());
    ensure!(is_as_secure, "it leads from https to plain http");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    #[test]
    fn an_https_registry_never_leads_to_plain_http() {
        let registry = Registry::new(Kind::Npm, "https://registry.invalid").unwrap();
        let upstream = Upstream::new(registry).unwrap();
        let [secure, plain] = ["https://files.invalid", "http://registry.invalid"];
        let [secure, plain] = [secure, plain].map(|url| url.parse().unwrap());
        assert!(ensure_as_secure(&plain, &secure).is_ok() && upstream.may_link_to(&secure));
        assert!(ensure_as_secure(&secure, &plain).is_err() && !upstream.may_link_to(&plain));
    }
}
