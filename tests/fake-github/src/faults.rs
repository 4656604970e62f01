//! The request log, and the failures that a test can switch on.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::refusal::Refusal;
use crate::world::Shared;

#[derive(Clone, Debug)]
pub struct LoggedRequest {
    pub method: Method,
    /// Without the query.
    pub path: String,
    pub headers: HeaderMap,
}

impl LoggedRequest {
    pub(crate) fn is(&self, method: &Method, path_suffix: &str) -> bool {
        self.method == method && self.path.ends_with(path_suffix)
    }
}

/// What happens to a request in place of the usual.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Nothing: lets requests through, so that a later rule hits a later request.
    Pass,
    /// Answers with this status and does nothing.
    Status(u16),
    /// Carries the request out, then answers with this status.
    StatusAfterWrite(u16),
    /// Answers 502 at once, and carries the request out after this delay.
    LateWrite(Duration),
    /// Cuts the connection and does nothing.
    Disconnect,
    /// Carries the request out, then cuts the connection.
    DisconnectAfterWrite,
    /// `status` is 403 or 429.
    PrimaryRateLimit { status: u16, reset_in: Duration },
    /// `status` is 403 or 429.
    SecondaryRateLimit {
        status: u16,
        retry_after: Option<Duration>,
    },
    /// Does nothing until released, then carries the request out even if the client is gone.
    Hold(Hold),
    /// Carries the request out, and holds the answer back until released.
    HoldAfterWrite(Hold),
    /// Gives exactly this answer and does nothing.
    Answer {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
}

/// A test's handle on held requests. Pass a clone to [`Fault::Hold`] or
/// [`Fault::HoldAfterWrite`].
#[derive(Clone, Debug, Default)]
pub struct Hold {
    reached: CancellationToken,
    released: CancellationToken,
}

impl Hold {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns once a request has been held.
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    /// Lets held requests go on. Without this they wait until the server stops.
    pub fn release(&self) {
        self.released.cancel();
    }

    async fn wait(&self) {
        self.reached.cancel();
        self.released.cancelled().await;
    }
}

pub(crate) struct Rule {
    pub(crate) method: Method,
    pub(crate) path_suffix: String,
    pub(crate) times: usize,
    pub(crate) fault: Fault,
}

pub(crate) async fn intercept(
    State(world): State<Shared>,
    request: Request,
    next: Next,
) -> Response {
    let Some(fault) = log_and_match(&world, &request) else {
        return next.run(request).await;
    };
    // With the body read and a task of its own, the request outlives its client.
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return disconnect();
    };
    let request = Request::from_parts(head, body.into());
    let answer = tokio::spawn(apply(fault, carry_out(request, next))).await;
    answer.unwrap_or_else(|_| disconnect())
}

fn log_and_match(world: &Shared, request: &Request) -> Option<Fault> {
    let logged = LoggedRequest {
        method: request.method().clone(),
        path: request.uri().path().into(),
        headers: request.headers().clone(),
    };
    let mut world = world.lock();
    world.requests.push(logged.clone());
    let mut rules = world.faults.iter_mut();
    let rule = rules.find(|rule| rule.times > 0 && logged.is(&rule.method, &rule.path_suffix))?;
    rule.times -= 1;
    Some(rule.fault.clone())
}

/// Reads the answer to its end, since a push has landed only by then.
async fn carry_out(request: Request, next: Next) -> Response {
    let (head, body) = next.run(request).await.into_parts();
    match to_bytes(body, usize::MAX).await {
        Ok(body) => Response::from_parts(head, body.into()),
        Err(_) => disconnect(),
    }
}

async fn apply(fault: Fault, write: impl Future<Output = Response> + Send + 'static) -> Response {
    match fault {
        Fault::Pass => write.await,
        Fault::Status(status) => failure(status),
        Fault::StatusAfterWrite(status) => {
            write.await;
            failure(status)
        }
        Fault::LateWrite(delay) => {
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                write.await
            });
            failure(502)
        }
        Fault::Disconnect => disconnect(),
        Fault::DisconnectAfterWrite => {
            write.await;
            disconnect()
        }
        Fault::PrimaryRateLimit { status, reset_in } => {
            rate_limit(status, "API rate limit exceeded", 0, reset_in).into_response()
        }
        Fault::SecondaryRateLimit {
            status,
            retry_after,
        } => {
            let message = "You have exceeded a secondary rate limit";
            let refusal = rate_limit(status, message, 4000, Duration::from_secs(3000));
            match retry_after {
                Some(wait) => refusal.with_header("retry-after", wait.as_secs()),
                None => refusal,
            }
            .into_response()
        }
        Fault::Hold(hold) => {
            hold.wait().await;
            write.await
        }
        Fault::HoldAfterWrite(hold) => {
            let answer = write.await;
            hold.wait().await;
            answer
        }
        Fault::Answer {
            status,
            headers,
            body,
        } => headers
            .into_iter()
            .fold(Response::builder(), |answer, (name, value)| {
                answer.header(name, value)
            })
            .status(status)
            .body(body.into())
            .expect("a valid status and headers"),
    }
}

fn failure(status: u16) -> Response {
    Refusal::new(status, "Injected failure").into_response()
}

fn rate_limit(status: u16, message: &str, remaining: u32, reset_in: Duration) -> Refusal {
    Refusal::new(status, message)
        .with_header("x-ratelimit-limit", 5000)
        .with_header("x-ratelimit-remaining", remaining)
        .with_header(
            "x-ratelimit-reset",
            (Timestamp::now() + reset_in).as_second(),
        )
}

/// A body that fails makes the server close the connection.
fn disconnect() -> Response {
    let failed = Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionAborted));
    Body::from_stream(futures::stream::iter([failed])).into_response()
}
