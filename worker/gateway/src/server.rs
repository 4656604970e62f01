//! The socket and its connections.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::Path,
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
    serve::Listener,
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::UnixListener, sync::Semaphore};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
use tracing::Instrument;

use crate::{
    Budget, Closed, Stop, Upstream,
    admission::Admission,
    messages::{self, Forwarder},
    outcome::Journal,
    upstream::Provider,
};

/// Further connections wait in the kernel's backlog, where they cost the worker nothing.
const MAX_CONNECTIONS: usize = 32;
/// Bounds a request's head, and what one connection buffers.
const CONNECTION_BUFFER_BYTES: usize = 128 << 10;
/// How long a connection may take to send its next request's head.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// The longest path that fits a socket address on every Unix.
const MAX_ADDRESS_BYTES: usize = 103;

/// What one agent session may reach.
pub struct Session {
    pub upstream: Upstream,
    /// The one model id that requests may name. Resolve aliases first.
    pub model: String,
    pub budget: Budget,
    /// Routes that the worker answers itself and that are never forwarded. The gateway replaces
    /// the router's fallback, and axum's 2 MB limit on extractors stays in force.
    pub local: Router,
}

/// A running gateway. Dropping it stops it.
pub struct Gateway {
    journal: Journal,
    tasks: TaskTracker,
    running: DropGuard,
}

impl Gateway {
    /// Listens on `socket`, replacing any file there. Any user may connect, so the socket's
    /// folder must be private to the session.
    pub async fn serve(socket: &Path, session: Session) -> io::Result<Self> {
        let (journal, tasks) = (Journal::default(), TaskTracker::new());
        let forwarder = Arc::new(Forwarder::new(
            Provider::new(session.upstream)?,
            session.model,
            session.budget,
            journal.clone(),
            tasks.clone(),
        ));
        let admission = (Admission::new(), journal.clone());
        let routes = session
            .local
            .fallback(move |request| forwarder.handle(request))
            .layer(middleware::from_fn_with_state(admission, admit));
        let listener = bind(socket).map_err(|error| {
            let problem = format!("cannot listen on {}: {error}", socket.display());
            io::Error::new(error.kind(), problem)
        })?;

        let stop = CancellationToken::new();
        let accepting = accept(listener, routes, tasks.clone(), stop.clone());
        tasks.spawn(
            stop.clone()
                .run_until_cancelled_owned(accepting)
                .in_current_span(),
        );
        Ok(Self {
            journal,
            tasks,
            running: stop.drop_guard(),
        })
    }

    /// Resolves once the session cannot go on. Safe to cancel and call again.
    pub async fn stopped(&self) -> Stop {
        self.journal.stopped().await
    }

    /// Ends every connection. On return, all calls are charged to the budget.
    pub async fn close(self) -> Closed {
        drop(self.running);
        self.tasks.close();
        self.tasks.wait().await;
        self.journal.outcome()
    }
}

fn bind(socket: &Path) -> io::Result<UnixListener> {
    match fs::remove_file(socket) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let listener = match socket.parent().zip(socket.file_name()) {
        Some((folder, name)) if socket.as_os_str().len() > MAX_ADDRESS_BYTES => {
            let folder = File::open(folder)?;
            let short_folder = format!("/proc/self/fd/{}", folder.as_raw_fd());
            UnixListener::bind(Path::new(&short_folder).join(name))?
        }
        _ => UnixListener::bind(socket)?,
    };
    // The container's user is not the worker's.
    fs::set_permissions(socket, Permissions::from_mode(0o666))?;
    Ok(listener)
}

async fn accept(
    mut listener: UnixListener,
    routes: Router,
    tasks: TaskTracker,
    stop: CancellationToken,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(CONNECTION_BUFFER_BYTES);
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        // Unlike tokio's, axum's `accept` outlasts passing errors such as too many open files.
        let (stream, _) = Listener::accept(&mut listener).await;
        let service = TowerToHyperService::new(routes.clone());
        let connection = http.serve_connection(TokioIo::new(stream), service);
        let serving = async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a gateway connection ended early");
            }
            drop(slot);
        };
        tasks.spawn(
            stop.clone()
                .run_until_cancelled_owned(serving)
                .in_current_span(),
        );
    }
}

async fn admit(
    State((admission, journal)): State<(Admission, Journal)>,
    request: Request,
    next: Next,
) -> Response {
    match admission.admit(request).await {
        Ok((request, _lease)) => next.run(request).await,
        Err(refusal) => messages::refuse(&journal, &refusal),
    }
}
