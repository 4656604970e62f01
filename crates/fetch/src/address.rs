//! Which URLs and addresses may be fetched. Nothing here does any I/O.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// IANA's special-purpose blocks, as a first address and a prefix length.
const SPECIAL_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Not IANA's: Azure serves each of its machines at this address.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether `address` is one host on the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !SPECIAL_V4.iter().any(|(first, length)| {
        (address.to_bits() ^ u32::from_be_bytes(*first)).leading_zeros() >= *length
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let carried = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address that they carry.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4(carried(high, low)),
        // Teredo and other protocol blocks, and the two for documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// How a URL that passed the rule is reached.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// Under an operator's base, and through the operator's proxy if there is one.
    Trusted,
    /// Under an operator's base on this machine, where a proxy would not find it.
    TrustedLoopback,
    /// Directly, and only if its name resolves to public addresses alone.
    Public,
}

/// The route to `url`, or why there is none.
pub(crate) fn route(url: &Url, bases: &[Url]) -> Result<Route, &'static str> {
    // The parser has already turned each spelling of an address, such as `0x7f.1`, into one form.
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
        Some(Host::Ipv6(address)) => Some(IpAddr::from(address)),
        _ => None,
    };
    if bases.iter().any(|base| is_under(url, base)) {
        let is_local =
            url.domain() == Some("localhost") || address.is_some_and(|a| a.is_loopback());
        Ok(if is_local {
            Route::TrustedLoopback
        } else {
            Route::Trusted
        })
    } else if url.scheme() != "https" {
        Err("it is not HTTPS")
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("it holds a user name or password")
    } else if address.is_some_and(|address| !is_public(address)) {
        Err(NOT_PUBLIC)
    } else {
        Ok(Route::Public)
    }
}

pub(crate) const NOT_PUBLIC: &str = "its address is not public";

pub(crate) fn is_under(url: &Url, base: &Url) -> bool {
    let prefix = base.path().trim_end_matches('/');
    let Some(rest) = url.path().strip_prefix(prefix) else {
        return false;
    };
    // Some servers read these as a way up, and so out of the prefix.
    let rest = rest.to_ascii_lowercase().replace("%2e", ".");
    let climbs = ["%2f", "%5c", "%25", "..;"]
        .iter()
        .any(|mark| rest.contains(mark));
    url.origin() == base.origin()
        && (rest.is_empty() || rest.starts_with('/'))
        && (prefix.is_empty() || !climbs)
}

/// Whether `url` is on one of arXiv's own hosts.
pub fn is_arxiv(url: &Url) -> bool {
    let host = url.domain().unwrap_or_default().trim_end_matches('.');
    host == "arxiv.org" || host.ends_with(".arxiv.org")
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn routed(url: &str, bases: &[&str]) -> Result<Route, &'static str> {
        let bases: Vec<Url> = bases.iter().map(|base| base.parse().unwrap()).collect();
        route(&url.parse().unwrap(), &bases)
    }

    #[test]
    fn special_addresses_are_not_public_and_their_neighbours_are() {
        let special = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.1 \
            172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.168.0.1 198.19.255.255 \
            198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::8.8.8.8 \
            ::ffff:10.0.0.1 ::ffff:0:808:808 64:ff9b::10.0.0.1 64:ff9b:1::808:808 2002:7f00:1:: \
            2001::1 2001:db8::1 3fff::1 100::1 fc00::1 fd00::1 fe80::1 fec0::1 ff02::1";
        for address in special.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 \
            172.32.0.0 198.20.0.0 223.255.255.255 2001:200::1 2606:4700::1 ::ffff:11.0.0.1 \
            64:ff9b::11.0.0.1 2002:b00:1::";
        for address in public.split(' ') {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn no_spelling_hides_an_address() {
        let hosts = "127.1 2130706433 0x7f.1 0177.0.0.1 0 127.0.0.1. %31%32%37.0.0.1 \
            ①②⑦.0.0.1 127。0。0。1 [::ffff:7f00:1] [0:0:0:0:0:0:0:1] 10.1:443";
        for host in hosts.split(' ') {
            assert_eq!(
                routed(&format!("https://{host}/"), &[]),
                Err(NOT_PUBLIC),
                "{host}"
            );
        }
    }

    #[test]
    fn only_plain_https_links_pass() {
        assert_eq!(routed("HTTPS://Example.org:8443/a", &[]), Ok(Route::Public));
        for url in [
            "http://example.org",
            "file:///a",
            "data:,a",
            "https://a:b@example.org",
        ] {
            assert!(routed(url, &[]).is_err(), "{url}");
        }
    }

    #[test]
    fn a_base_covers_its_own_origin_and_path_alone() {
        let bases = ["http://mirror.test/arxiv/", "http://localhost:81"];
        for url in [
            "http://mirror.test/arxiv",
            "http://MIRROR.test:80/arxiv/pdf/1?a=%2f",
        ] {
            assert_eq!(routed(url, &bases), Ok(Route::Trusted), "{url}");
        }
        assert_eq!(
            routed("http://localhost:81/a%2fb", &bases),
            Ok(Route::TrustedLoopback)
        );
        for rest in [
            "/arxiv2",
            "/arxiv/../a",
            "/arxiv/%2e%2e/a",
            "/arxiv/..%2Fa",
            "/arxiv/.%2E;/a",
            ":81/arxiv/",
            ".example.org/arxiv/",
            "@example.org/arxiv/",
        ] {
            assert!(
                routed(&format!("http://mirror.test{rest}"), &bases).is_err(),
                "{rest}"
            );
        }
    }

    #[test]
    fn arxivs_hosts_are_known_by_name() {
        let is = |host| is_arxiv(&format!("https://{host}/abs").parse().unwrap());
        assert!(
            ["arxiv.org", "Export.arXiv.org", "arxiv.org."]
                .into_iter()
                .all(is)
        );
        assert!(
            !["notarxiv.org", "arxiv.org.example.org"]
                .into_iter()
                .any(is)
        );
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn every_form_of_an_address_gets_one_verdict(bits: u32) {
            let address = Ipv4Addr::from(bits);
            let (high, low) = (bits >> 16, bits & 0xffff);
            for host in [
                format!("{bits}"),
                format!("{bits:#x}"),
                format!("[::ffff:{address}]"),
                format!("[64:ff9b::{address}]"),
                format!("[2002:{high:x}:{low:x}::1]"),
            ] {
                assert_eq!(routed(&format!("https://{host}"), &[]).is_ok(), is_public(address.into()));
            }
            if address.is_private() || address.is_loopback() || address.is_multicast() {
                assert!(!is_public(address.into()));
            }
        }
    }
}
