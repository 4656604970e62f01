//! A test binary of its own, as it reads the peak memory of its process.

use std::convert::Infallible;
use std::iter;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::Uri;
use futures::future::join_all;
use futures::stream;
use outrider_registry_proxy::{Kind, Proxy, Settings};
use tokio::io::{self, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};

/// The registry and the clients count too.
const MAX_GROWTH_BYTES: u64 = 24 << 20;
const PAGE_BYTES: usize = 32 << 20;
const FILE_BYTES: usize = 8 << 20;

fn peak_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, rest) = status.split_once("VmHWM:").unwrap();
    let kibibytes = rest.split_whitespace().next().unwrap();
    kibibytes.parse::<u64>().unwrap() << 10
}

async fn answer(uri: Uri) -> Body {
    let text = "x".repeat(2000);
    let (start, entry, bytes) = match uri.path() {
        "/json" => (
            r#"{"versions": {"#,
            format!(r#""1": {{"readme": "{text}", "dist": {{"tarball": "/a.tgz"}}}},"#),
            PAGE_BYTES,
        ),
        "/html/" => ("", format!("<a href='/a.whl'>{text}</a>"), PAGE_BYTES),
        _ => ("", text.repeat(30), FILE_BYTES),
    };
    let entries = iter::repeat_n(Bytes::from(entry.clone()), bytes / entry.len() + 1);
    let pieces = iter::once(Bytes::from(start)).chain(entries);
    Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)))
}

#[tokio::test]
async fn large_pages_and_many_downloads_pass_in_little_memory() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings::in_home(dir.path())
        .with("PIP_INDEX_URL", &url)
        .with("npm_config_registry", &url);
    let registries = [Kind::Pypi, Kind::Npm].map(|kind| settings.registries(kind).unwrap());
    let socket = dir.path().join("socket");
    let _proxy = Proxy::serve(&socket, "http://door", registries.concat()).unwrap();

    let fetch = async |(path, least): (&str, usize)| {
        let mut client = UnixStream::connect(&socket).await.unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nConnection: close\r\n\r\n");
        client.write_all(request.as_bytes()).await.unwrap();
        let bytes = io::copy(&mut client, &mut io::sink()).await.unwrap();
        assert!(bytes > least as u64, "{path}: {bytes}");
    };
    let before = peak_bytes();
    let pages = [("/npm/0/json", PAGE_BYTES), ("/pypi/0/html/", PAGE_BYTES)];
    let files = iter::repeat_n(("/npm/0/a/-/a.tgz", FILE_BYTES), 64);
    join_all(pages.into_iter().chain(files).map(fetch)).await;
    let growth = peak_bytes() - before;
    println!("The peak grew by {growth} bytes.");
    assert!(growth < MAX_GROWTH_BYTES);
}
