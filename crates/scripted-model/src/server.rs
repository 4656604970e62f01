use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{Reply, Request, wire};

/// The real API's limit.
const MAX_BODY_BYTES: usize = 32 << 20;
const BYTES_PER_TOKEN: usize = 4;

/// A running server. Dropping it stops it.
pub struct ScriptedModel {
    address: SocketAddr,
    stage: Arc<Stage>,
}

struct Stage {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    stop: CancellationToken,
}

impl ScriptedModel {
    /// Listens on a free port of 127.0.0.1. `count_tokens` is answered without the script.
    pub async fn start(
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let stage = Arc::new(Stage {
            script: Box::new(script),
            requests: Mutex::default(),
            stop: CancellationToken::new(),
        });
        let routes = Router::new()
            .route("/v1/messages", post(messages))
            .route("/v1/messages/count_tokens", post(count_tokens))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(stage.clone());
        // This fails only on a connection that is already gone.
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let stopped = stage.stop.clone().cancelled_owned();
        let server = axum::serve(listener, routes).with_graceful_shutdown(stopped);
        tokio::spawn(server.into_future());
        Ok(Self { address, stage })
    }

    /// The base URL, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, oldest first, including those still being held.
    pub fn requests(&self) -> Vec<Request> {
        self.stage.requests().clone()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.stage.stop.cancel();
    }
}

impl Stage {
    fn requests(&self) -> MutexGuard<'_, Vec<Request>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the request with its serial number.
    fn record(&self, uri: &Uri, headers: HeaderMap, body: Value) -> (Request, usize) {
        let path = uri.path().to_owned();
        let request = Request {
            path,
            headers,
            body,
        };
        let mut requests = self.requests();
        requests.push(request.clone());
        (request, requests.len())
    }
}

async fn messages(
    State(stage): State<Arc<Stage>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let (request, serial) = stage.record(&uri, headers, body);
    let mut reply = (stage.script)(&request);
    for hold in std::mem::take(&mut reply.holds) {
        if stage.stop.run_until_cancelled(hold).await.is_none() {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
    }
    wire::render(reply, &request, serial)
}

async fn count_tokens(
    State(stage): State<Arc<Stage>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Json<Value> {
    let (request, _) = stage.record(&uri, headers, body);
    Json(json!({ "input_tokens": request.body.to_string().len() / BYTES_PER_TOKEN }))
}
