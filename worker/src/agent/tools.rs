//! Serves a session's extra tools through its gateway, by the Model Context Protocol over HTTP.

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

pub const ROUTE: &str = "/outrider/tools";
const PROTOCOL: &str = "2025-06-18";

/// One use of a tool, as `{"name", "arguments"}`. An `Err` is shown to the agent as a failure.
pub struct Call {
    pub request: Value,
    pub reply: oneshot::Sender<Result<String, String>>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

/// The route for the tools in `definitions`, and the calls that come in on it.
pub fn serve(definitions: Value) -> (Router, mpsc::Receiver<Call>) {
    let (calls, received) = mpsc::channel(1);
    let handle = async move |body: Bytes| answer(&body, &definitions, &calls).await;
    (Router::new().route(ROUTE, post(handle)), received)
}

async fn answer(body: &[u8], definitions: &Value, calls: &mpsc::Sender<Call>) -> Response {
    let Ok(Message { id, method, params }) = serde_json::from_slice(body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let Some(id) = id else {
        return StatusCode::ACCEPTED.into_response();
    };
    let (field, value) = match method.as_str() {
        "initialize" => (
            "result",
            json!({
                "protocolVersion": PROTOCOL,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "outrider", "version": env!("CARGO_PKG_VERSION")},
            }),
        ),
        "ping" => ("result", json!({})),
        "tools/list" => ("result", json!({"tools": definitions})),
        "tools/call" => ("result", call(params, calls).await),
        _ => (
            "error",
            json!({"code": -32601, "message": "No such method."}),
        ),
    };
    let reply = json!({"jsonrpc": "2.0", "id": id, field: value});
    (
        [(header::CONTENT_TYPE, "application/json")],
        reply.to_string(),
    )
        .into_response()
}

async fn call(request: Value, calls: &mpsc::Sender<Call>) -> Value {
    let (reply, replied) = oneshot::channel();
    calls.send(Call { request, reply }).await.ok();
    let said = replied.await;
    let said = said.unwrap_or_else(|_| Err("The session is ending.".into()));
    let (Ok(text) | Err(text)) = &said;
    json!({"content": [{"type": "text", "text": text}], "isError": said.is_err()})
}
