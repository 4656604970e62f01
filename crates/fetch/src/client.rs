//! One connection pool for each route, so that no connection serves two.

use std::iter;
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder};

use crate::Error;
use crate::address::{NOT_PUBLIC, Route, is_public};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const USER_AGENT: &str = concat!("Outrider/", env!("CARGO_PKG_VERSION"));

type Shared = LazyLock<reqwest::Result<Client>>;

pub(crate) fn client(route: Route) -> Result<&'static Client, Error> {
    static TRUSTED: Shared = LazyLock::new(|| builder().build());
    static LOOPBACK: Shared = LazyLock::new(|| builder().no_proxy().build());
    // A proxy would resolve the name again, out of our sight.
    static PUBLIC: Shared = LazyLock::new(|| builder().no_proxy().dns_resolver(PublicOnly).build());
    let client = match route {
        Route::Trusted => &TRUSTED,
        Route::TrustedLoopback => &LOOPBACK,
        Route::Public => &PUBLIC,
    };
    client.as_ref().map_err(explain)
}

fn builder() -> ClientBuilder {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_decompression()
}

/// The check is the resolver, so the addresses that pass are the ones connected to.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().all(|address| is_public(address.ip())) {
                Ok(Box::new(found.into_iter()) as Addrs)
            } else {
                Err(Error::Refused(NOT_PUBLIC).into())
            }
        })
    }
}

/// Leaves out the URL, which may hold a password.
pub(crate) fn explain(error: &reqwest::Error) -> Error {
    let causes = iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    });
    if let Some(refusal) = causes
        .clone()
        .find_map(|cause| cause.downcast_ref::<Error>())
    {
        return refusal.clone();
    }
    let root = causes.skip(1).last().map(ToString::to_string);
    Error::Unavailable(root.unwrap_or_else(|| "the request failed".into()))
}
