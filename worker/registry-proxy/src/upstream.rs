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

    /// Follows redirects. Credentials go to the registry's own scheme, host and port alone.
    pub async fn fetch(
        &self,
        method: Method,
        mut url: Url,
        headers: HeaderMap,
    ) -> Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            ensure!(self.is_as_secure(&url), "it leads from https to plain http");
            let mut headers = headers.clone();
            if let Some(credentials) = &self.registry.authorization
                && self.is_own(&url)
            {
                remove_login(&mut url);
                headers.insert(AUTHORIZATION, credentials.clone());
            }
            let request = self.client.request(method.clone(), url.clone());
            let request = request.headers(headers).header(ACCEPT_ENCODING, "identity");
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            match response.headers().get(LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    url = url.join(location.to_str()?)?;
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

    fn is_as_secure(&self, url: &Url) -> bool {
        ["https", self.registry.url.scheme()].contains(&url.scheme())
    }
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
        assert!(upstream.is_as_secure(&secure) && upstream.may_link_to(&secure));
        assert!(!upstream.is_as_secure(&plain) && !upstream.may_link_to(&plain));
    }
}
