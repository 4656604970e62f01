//! The socket and its connections.

use std::convert::Infallible;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::Registry;
use crate::forward::Forwarder;

/// Further connections wait in the kernel's backlog, until an idle one times out.
const MAX_CONNECTIONS: usize = 256;
const CONNECTION_BUFFER_BYTES: usize = 16 << 10;

/// A running proxy. Dropping it closes the socket and every connection.
pub struct Proxy {
    forwarder: Arc<Forwarder>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    /// Listens on `socket`. Any user may connect, so its folder must be private. `origin` is
    /// the URL at which clients reach the socket, such as `http://127.0.0.1:8080`.
    pub fn serve(socket: &Path, origin: &str, registries: Vec<Registry>) -> Result<Self> {
        let forwarder = Arc::new(Forwarder::new(origin, registries)?);
        let failed = || format!("cannot listen on {}", socket.display());
        let listener = bind(socket).with_context(failed)?;
        let mut accepting = JoinSet::new();
        accepting.spawn(accept(listener, forwarder.clone()));
        Ok(Self {
            forwarder,
            _accepting: accepting,
        })
    }

    /// Why requests failed, which an installer's own log seldom says.
    pub fn troubles(&self) -> Vec<String> {
        self.forwarder.troubles()
    }
}

/// Goes through the open folder, as a socket's address holds only about 100 bytes.
fn bind(socket: &Path) -> Result<UnixListener> {
    let folder = File::open(socket.parent().context("it is in no folder")?)?;
    let name = socket.file_name().context("it has no name")?.display();
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))?;
    fs::set_permissions(socket, Permissions::from_mode(0o666))?;
    Ok(listener)
}

async fn accept(mut listener: UnixListener, forwarder: Arc<Forwarder>) {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let (stream, _) = Listener::accept(&mut listener).await;
        let forwarder = forwarder.clone();
        let service = service_fn(move |request: hyper::Request<Incoming>| {
            let (forwarder, (head, _body)) = (forwarder.clone(), request.into_parts());
            async move { Ok::<_, Infallible>(forwarder.answer(&head).await) }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .max_buf_size(CONNECTION_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        connections.spawn(connection);
    }
}
