//! What the worker learns about a session from its gateway.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::watch;

use crate::refusal::Refusal;

const MAX_REFUSALS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 500;

/// Providers report an empty account under 400 and 429 as well as 402.
const NO_CREDIT_PHRASES: [&str; 3] = [
    "credit balance is too low",
    "reached your specified api usage limits",
    "insufficient balance",
];

/// Why a session cannot go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the run's budget cannot pay for another model call")]
    BudgetExceeded,
    #[error("the model provider rejected the key")]
    BadKey,
    #[error("the account at the model provider has no credit left")]
    NoCredit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderErrorKind {
    BadKey,
    NoCredit,
    RateLimited,
    /// Overloaded, failing or out of reach; a later attempt may work.
    Unavailable,
    /// The provider will not serve this request.
    Rejected,
}

/// A model call that failed at the provider.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the model call failed with status {status}: {message}")]
pub struct ProviderError {
    pub kind: ProviderErrorKind,
    /// The HTTP status, the one that a mid-stream error stands for, or 502 for a broken call.
    pub status: u16,
    /// The provider's words, shortened and without the key.
    pub message: String,
}

impl ProviderError {
    pub(crate) fn new(status: StatusCode, message: &str) -> Self {
        let lowercase = message.to_lowercase();
        let says_no_credit = NO_CREDIT_PHRASES.iter().any(|p| lowercase.contains(p));
        let kind = match status.as_u16() {
            401 => ProviderErrorKind::BadKey,
            402 => ProviderErrorKind::NoCredit,
            400 | 429 if says_no_credit => ProviderErrorKind::NoCredit,
            429 => ProviderErrorKind::RateLimited,
            408 | 409 | 500.. => ProviderErrorKind::Unavailable,
            _ => ProviderErrorKind::Rejected,
        };
        Self {
            kind,
            status: status.as_u16(),
            message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
        }
    }

    pub(crate) fn may_pass(&self) -> bool {
        matches!(
            self.kind,
            ProviderErrorKind::RateLimited | ProviderErrorKind::Unavailable
        )
    }
}

/// How a session went.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Closed {
    /// The first reason to stop, if there was one.
    pub stop: Option<Stop>,
    /// The last failure, unless a call succeeded after it.
    pub last_provider_error: Option<ProviderError>,
    /// The first 20 distinct reasons for refusing a request. They quote the agent's text.
    pub refusals: Vec<String>,
}

/// Collects the outcome while the session runs.
#[derive(Clone, Default)]
pub(crate) struct Journal(Arc<watch::Sender<Closed>>);

impl Journal {
    pub fn refused(&self, refusal: &Refusal) {
        self.0.send_modify(|closed| {
            if closed.refusals.len() < MAX_REFUSALS && !closed.refusals.contains(&refusal.reason) {
                tracing::warn!(status = refusal.status.as_u16(), "refused a request");
                closed.refusals.push(refusal.reason.clone());
            }
        });
    }

    pub fn failed(&self, error: ProviderError) {
        tracing::warn!(error.status, ?error.kind, "a model call failed");
        let kind = error.kind;
        self.0
            .send_modify(|closed| closed.last_provider_error = Some(error));
        match kind {
            ProviderErrorKind::BadKey => self.stop(Stop::BadKey),
            ProviderErrorKind::NoCredit => self.stop(Stop::NoCredit),
            _ => {}
        }
    }

    pub fn succeeded(&self) {
        self.0
            .send_modify(|closed| closed.last_provider_error = None);
    }

    pub fn stop(&self, stop: Stop) {
        self.0
            .send_modify(|closed| closed.stop = closed.stop.or(Some(stop)));
    }

    pub async fn stopped(&self) -> Stop {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(stop) = changes.borrow_and_update().stop {
                return stop;
            }
            changes
                .changed()
                .await
                .expect("the journal holds the sender");
        }
    }

    pub fn outcome(&self) -> Closed {
        self.0.borrow().clone()
    }
}
