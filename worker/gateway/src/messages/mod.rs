//! The Anthropic Messages dialect: what may go out, and what each call costs.

mod call;
mod errors;
mod filter;
mod head;
mod meter;
mod request;
mod stream;

use std::sync::Arc;

use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub(crate) use self::errors::refuse;
use self::{
    call::Call,
    errors::Failure,
    head::{Endpoint, Route},
    request::Checked,
};
use crate::{
    Budget, Stop, json,
    outcome::Journal,
    refusal::Refusal,
    upstream::{self, Provider},
};

/// The limit on a reply that is not streamed, and on one line of a stream.
const MAX_REPLY_BYTES: usize = 4 << 20;
/// Fewer than English or code really takes, so that estimates err high.
const BYTES_PER_TOKEN: u64 = 3;
/// A prompt can be crafted to cost more than its estimate. This bounds how many such prompts
/// are under way before the first is charged. An honest session makes one call at a time.
const MAX_CALLS_IN_FLIGHT: usize = 4;

/// Takes one session's requests to the provider.
pub(crate) struct Forwarder {
    provider: Arc<Provider>,
    model: String,
    budget: Budget,
    journal: Journal,
    tasks: TaskTracker,
    /// Parsed JSON can be many times the size of its text, so a session holds one tree at a time.
    parsed: Arc<Mutex<()>>,
    call_slots: Arc<Semaphore>,
}

impl Forwarder {
    pub fn new(
        provider: Provider,
        model: String,
        budget: Budget,
        journal: Journal,
        tasks: TaskTracker,
    ) -> Self {
        Self {
            provider: Arc::new(provider),
            model,
            budget,
            journal,
            tasks,
            parsed: Arc::default(),
            call_slots: Arc::new(Semaphore::new(MAX_CALLS_IN_FLIGHT)),
        }
    }

    #[tracing::instrument(name = "gateway", skip_all, fields(model = self.model))]
    pub async fn handle(self: Arc<Self>, request: Request) -> Response {
        let forwarded = self.forward(request).await;
        forwarded.unwrap_or_else(|refusal| refuse(&self.journal, &refusal))
    }

    async fn forward(&self, request: Request) -> Result<Response, Refusal> {
        let route = Route::of(&request)?;
        let headers = head::for_provider(request.headers());
        let (mut request, turn) = self.check(request).await?;
        let call = match route.endpoint {
            Endpoint::Messages => Some(self.begin_call(&mut request).await?),
            Endpoint::CountTokens => None,
        };
        let body = request.into_bytes();
        drop(turn);

        let reply = self.send(route, headers, body).await;
        Ok(match (call, reply) {
            (Some(call), Ok(reply)) => self.deliver(reply, call).await,
            (Some(call), Err(failure)) => call.fail(failure),
            // Counting is free, and not every provider offers it, so a failure is not recorded.
            (None, Err(failure)) => failure.into_response(),
            (None, Ok(reply)) => {
                let headers = head::for_agent(reply.headers(), &self.provider);
                (headers, self.read(reply).await).into_response()
            }
        })
    }

    /// Parses off the async threads, which a stream of huge bodies would otherwise hog.
    async fn check(&self, request: Request) -> Result<(Checked, OwnedMutexGuard<()>), Refusal> {
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await;
        let body = body.expect("admission has read the body");
        let model = self.model.clone();
        // The turn goes with the work, which carries on even if the agent hangs up.
        let turn = self.parsed.clone().lock_owned().await;
        let parsing = tokio::task::spawn_blocking(move || Ok((Checked::new(&body, &model)?, turn)));
        let unchecked = |_| Refusal::invalid("the request could not be checked");
        parsing.await.map_err(unchecked)?
    }

    /// Reserves the call's cost, and lowers its output limit to what was granted.
    async fn begin_call(&self, request: &mut Checked) -> Result<Call, Refusal> {
        let wanted = request.worst_case()?;
        let slot = self.call_slots.clone().acquire_owned().await;
        let slot = slot.expect("the semaphore is never closed");
        let reservation = self.budget.reserve(wanted).await.map_err(|exhausted| {
            self.journal.stop(Stop::BudgetExceeded);
            Refusal::new(StatusCode::FORBIDDEN, exhausted.to_string())
        })?;
        request.limit_output(reservation.output());
        Ok(Call::new(reservation, slot, request, self.journal.clone()))
    }

    async fn deliver(&self, reply: reqwest::Response, mut call: Call) -> Response {
        let headers = head::for_agent(reply.headers(), &self.provider);
        if head::is_event_stream(&headers) {
            let (body, relay) = stream::relay(reply, call, self.provider.clone());
            self.tasks.spawn(relay.in_current_span());
            return (headers, body).into_response();
        }
        let body = match self.read(reply).await {
            Ok(body) => body,
            Err(failure) => return call.fail(failure),
        };
        if let Ok(message) = json::parse(&body) {
            if let Some(failure) = Failure::within(&message, &self.provider) {
                return call.fail(failure);
            }
            call.meter.message(&message);
        }
        call.finish();
        (headers, body).into_response()
    }

    /// Succeeds only with a 2xx reply.
    async fn send(
        &self,
        route: Route,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<reqwest::Response, Failure> {
        let path = route.endpoint.path();
        let sent = self.provider.post(path, route.query, headers, body).await;
        let reply = sent.map_err(Failure::unanswered)?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let status = reply.status();
        let headers = head::for_agent(reply.headers(), &self.provider);
        // The status alone is enough when the explanation cannot be read.
        let body = self.read(reply).await.unwrap_or_default();
        Err(Failure::reported(status, &body, &self.provider).with_headers(headers))
    }

    async fn read(&self, mut reply: reqwest::Response) -> Result<Bytes, Failure> {
        let cut = |error| Failure::broken(&upstream::describe(error));
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(cut)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Failure::oversized());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(self.provider.redact(body.into()))
    }
}
