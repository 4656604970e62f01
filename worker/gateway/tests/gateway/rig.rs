use std::{convert::Infallible, path::PathBuf, sync::Arc};

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Response},
    routing::post,
};
use outrider_gateway::{AuthStyle, Budget, Gateway, Limits, Price, Session, Upstream, Usage};
use outrider_scripted_model::{Reply, ScriptedModel};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, UnixStream},
    sync::{Mutex, mpsc},
};

pub const MODEL: &str = "test-model";

pub fn key() -> String {
    ["real", "provider", "key"].join("/")
}

/// $10 per million tokens in and $100 out.
pub fn dollars(usd: f64) -> Budget {
    let limits = Limits {
        usd,
        unpriced_tokens: 0,
    };
    Budget::new(limits, Some(Price::new(10.0, 100.0, 1.0)), Usage::default())
}

pub fn session(provider_url: &str, budget: &Budget) -> Session {
    Session {
        upstream: Upstream {
            base_url: provider_url.parse().unwrap(),
            key: key().into(),
            auth: AuthStyle::ApiKeyHeader,
        },
        model: MODEL.to_owned(),
        budget: budget.clone(),
        local: Router::new().route("/outrider/guard", post(|body: String| async move { body })),
    }
}

/// A small streamed request, with `changes` laid over it.
pub fn request(changes: Value) -> Value {
    let messages = json!([{ "role": "user", "content": "hi" }]);
    let mut body =
        json!({ "model": MODEL, "max_tokens": 4_000, "stream": true, "messages": messages });
    for (name, value) in changes.as_object().unwrap() {
        body[name] = value.clone();
    }
    body
}

pub struct Rig {
    pub gateway: Gateway,
    pub budget: Budget,
    pub agent: Agent,
}

impl Rig {
    pub async fn new(provider_url: &str) -> Self {
        Self::serving(session(provider_url, &dollars(100.0))).await
    }

    pub async fn serving(session: Session) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (socket, budget) = (folder.path().join("gateway.sock"), session.budget.clone());
        let gateway = Gateway::serve(&socket, session).await.unwrap();
        let client = reqwest::Client::builder()
            .unix_socket(socket.clone())
            .build()
            .unwrap();
        Self {
            gateway,
            budget,
            agent: Agent {
                client,
                socket,
                _folder: folder,
            },
        }
    }
}

pub struct Agent {
    pub client: reqwest::Client,
    pub socket: PathBuf,
    _folder: TempDir,
}

impl Agent {
    pub fn post(&self, path: &str) -> reqwest::RequestBuilder {
        self.client.post(format!("http://localhost{path}"))
    }

    pub async fn ask(&self, changes: Value) -> reqwest::Response {
        self.post("/v1/messages")
            .json(&request(changes))
            .send()
            .await
            .unwrap()
    }

    /// Asks, and reads the answer to its end.
    pub async fn answer(&self, changes: Value) -> String {
        self.ask(changes).await.text().await.unwrap()
    }

    pub async fn send_raw(&self, request: &str) -> UnixStream {
        let mut stream = UnixStream::connect(&self.socket).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        stream
    }
}

pub async fn status_on(stream: &mut UnixStream) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

/// Checks that the gateway refused for good, in Anthropic's shape, and returns the message.
pub async fn refusal(response: reqwest::Response, status: u16) -> String {
    assert_eq!(response.status(), status);
    assert_eq!(response.headers()["x-should-retry"], "false");
    let body: Value = response.json().await.unwrap();
    assert_eq!(body["type"], "error");
    body["error"]["message"].as_str().unwrap().to_owned()
}

pub async fn willing_model() -> ScriptedModel {
    ScriptedModel::start(|_| Reply::text("done").usage(1_000, 100))
        .await
        .unwrap()
}

/// Serves `routes` on loopback for the rest of the test, and returns the URL.
pub async fn provider(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

pub async fn provider_answering(answer: fn() -> Response) -> String {
    provider(Router::new().fallback(move || async move { answer() })).await
}

/// A provider that streams whatever the test sends it, chunk by chunk.
pub async fn provider_fed_by_hand() -> (String, mpsc::UnboundedSender<String>) {
    let (feed, chunks) = mpsc::unbounded_channel::<String>();
    let chunks = Arc::new(Mutex::new(chunks));
    let stream = move || async move {
        let mut chunks = chunks.lock_owned().await;
        let chunks = futures::stream::poll_fn(move |context| {
            chunks
                .poll_recv(context)
                .map(|chunk| chunk.map(Ok::<_, Infallible>))
        });
        (
            [("content-type", "text/event-stream")],
            Body::from_stream(chunks),
        )
            .into_response()
    };
    (provider(Router::new().fallback(stream)).await, feed)
}

pub fn message_start(input_tokens: u64) -> String {
    let message = json!({ "usage": { "input_tokens": input_tokens } });
    let event = json!({ "type": "message_start", "message": message });
    format!("event: message_start\ndata: {event}\n\n")
}
