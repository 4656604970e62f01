//! One server on 127.0.0.1 that stands in for what discovery reads: GitHub's repository, licence
//! and README routes, Hugging Face, any web page, and a Remyx engine.

mod faults;
mod hubs;
mod remyx;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use url::Url;

pub use crate::faults::Fault;
pub use crate::hubs::Licence;
pub use crate::remyx::{REMYX_KEY, envelope};

/// Where GitHub's API is, on the server.
pub const GITHUB: &str = "/github";
/// Where the Remyx engine's API is, on the server.
pub const REMYX: &str = "/remyx/api/v1.0";

#[derive(Debug, Clone)]
pub struct LoggedRequest {
    pub method: Method,
    pub path: String,
    pub query: HashMap<String, String>,
    pub authorization: Option<String>,
    pub user_agent: String,
    /// Null unless it is JSON.
    pub body: Value,
}

#[derive(Default)]
struct World {
    /// By path in lower case, as both hubs ignore it.
    pages: HashMap<String, Vec<u8>>,
    engine: remyx::Engine,
    faults: faults::Faults,
    log: Vec<LoggedRequest>,
}

/// The server, which stops when dropped. It has a thread of its own, so a test may block.
pub struct FakeHubs {
    url: Url,
    world: Arc<Mutex<World>>,
    runtime: Option<Runtime>,
}

impl FakeHubs {
    pub async fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .expect("a runtime");
        let listener = runtime.spawn(TcpListener::bind("127.0.0.1:0")).await;
        let listener = listener.expect("a running task").expect("a free port");
        let address = listener.local_addr().expect("a bound socket");
        let world = Arc::<Mutex<World>>::default();
        let router = axum::Router::new()
            .fallback(answer)
            .with_state(world.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self {
            url: format!("http://{address}").parse().expect("a valid URL"),
            world,
            runtime: Some(runtime),
        }
    }

    /// Stands in for `https://huggingface.co`. Pages are under it, so trusting it covers them.
    pub fn url(&self) -> Url {
        self.url.clone()
    }

    /// Stands in for `https://api.github.com`.
    pub fn github_api_url(&self) -> Url {
        self.url.join(GITHUB).expect("a valid path")
    }

    /// Stands in for `https://engine.remyx.ai`.
    pub fn remyx_url(&self) -> Url {
        self.url.join("/remyx").expect("a valid path")
    }

    /// The variables that point Outrider here. The engine's key is not among them.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("OUTRIDER_HUGGING_FACE_URL", self.url().into()),
            ("OUTRIDER_GITHUB_COM_API_URL", self.github_api_url().into()),
            ("REMYX_API_BASE", self.remyx_url().into()),
        ]
    }

    /// Serves `body` at `path`, and returns its address.
    pub fn add_page(&self, path: &str, body: impl Into<Vec<u8>>) -> Url {
        let url = self.url.join(path).expect("a valid path");
        self.world()
            .pages
            .insert(url.path().to_lowercase(), body.into());
        url
    }

    /// Answers the next `times` requests whose path starts with `prefix` with `fault`.
    pub fn fail(&self, prefix: &str, fault: Fault, times: usize) {
        self.world().faults.add(prefix, fault, times);
    }

    pub fn clear_faults(&self) {
        self.world().faults = Default::default();
    }

    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.world().log.clone()
    }

    /// The path of each request so far.
    pub fn paths(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .map(|request| request.path)
            .collect()
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().expect("no handler has panicked")
    }
}

impl Drop for FakeHubs {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn answer(
    State(world): State<Arc<Mutex<World>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.to_owned());
    let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let request = LoggedRequest {
        method,
        path: uri.path().into(),
        query: query.into_owned().collect(),
        authorization: header("authorization"),
        user_agent: header("user-agent").unwrap_or_default(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let response = world
        .lock()
        .expect("no handler has panicked")
        .answer(request);
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

impl World {
    fn answer(&mut self, request: LoggedRequest) -> Option<Response> {
        self.log.push(request.clone());
        if let Some(fault) = self.faults.take(&request.path) {
            return fault.response();
        }
        if let Some(route) = request.path.strip_prefix(REMYX) {
            return Some(self.engine.answer(route, &request));
        }
        let is_card = ["/api/models/", "/api/datasets/"]
            .iter()
            .any(|api| request.path.starts_with(api));
        Some(match self.pages.get(&request.path.to_lowercase()) {
            Some(page) => page.clone().into_response(),
            // Hugging Face does not tell a missing repository from a private one.
            None if is_card => refusal(401, "Invalid username or password."),
            None => refusal(404, "Not Found"),
        })
    }
}

fn refusal(status: u16, message: &str) -> Response {
    let status = StatusCode::from_u16(status).expect("a valid status");
    (status, Json(json!({ "message": message }))).into_response()
}
