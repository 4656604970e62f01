//! Refusals and provider failures, in Anthropic's error shape.

use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::MAX_REPLY_BYTES;
use crate::{
    ProviderError, json,
    outcome::Journal,
    refusal::Refusal,
    upstream::{self, Provider},
};

/// Without this header set to `false`, Claude Code retries a bad key for three minutes.
const SHOULD_RETRY: &str = "x-should-retry";

const ERROR_TYPES: [(u16, &str); 8] = [
    (400, "invalid_request_error"),
    (401, "authentication_error"),
    (402, "billing_error"),
    (403, "permission_error"),
    (404, "not_found_error"),
    (413, "request_too_large"),
    (429, "rate_limit_error"),
    (529, "overloaded_error"),
];

/// Records the refusal and answers it.
pub(crate) fn refuse(journal: &Journal, refusal: &Refusal) -> Response {
    journal.refused(refusal);
    let message = format!("Outrider's gateway refused the request: {}", refusal.reason);
    let body = error_body(refusal.status, &message);
    (refusal.status, [(SHOULD_RETRY, "false")], Json(body)).into_response()
}

fn error_body(status: StatusCode, message: &str) -> Value {
    let known = ERROR_TYPES.iter().find(|(code, _)| status == *code);
    let kind = known.map_or("api_error", |(_, kind)| kind);
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

/// A call that the provider did not complete. It holds no trace of the key.
pub(super) struct Failure {
    status: StatusCode,
    message: String,
    headers: Box<HeaderMap>,
    /// The provider declined the call or never got it, as opposed to falling silent over it.
    pub declined: bool,
}

impl Failure {
    /// An error status with its body. The message is decoded before it is redacted, so that no
    /// JSON escape can hide the key.
    pub fn reported(status: StatusCode, body: &[u8], provider: &Provider) -> Self {
        let message = match json::parse(body) {
            _ if status.is_redirection() => {
                "redirects are not followed; set the base URL to the final address".to_owned()
            }
            Ok(body) => message_in(&body),
            Err(_) => String::from_utf8_lossy(body).into_owned(),
        };
        Self::new(status, &provider.redact_text(&message), true)
    }

    /// The error inside a successful response, if any: an event of a stream, or a whole body.
    pub fn within(value: &Value, provider: &Provider) -> Option<Self> {
        let error = value.get("error").filter(|error| !error.is_null())?;
        let known = ERROR_TYPES.iter().find(|(_, kind)| error["type"] == *kind);
        let status = known.and_then(|(code, _)| StatusCode::from_u16(*code).ok());
        let status = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Some(Self::new(
            status,
            &provider.redact_text(&message_in(value)),
            true,
        ))
    }

    /// No response came.
    pub fn unanswered(error: reqwest::Error) -> Self {
        let declined = error.is_connect() || !error.is_timeout();
        Self::new(
            StatusCode::BAD_GATEWAY,
            &upstream::describe(error),
            declined,
        )
    }

    /// A response began and could not be read to its end.
    pub fn broken(message: &str) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, message, false)
    }

    pub fn oversized() -> Self {
        let megabytes = MAX_REPLY_BYTES >> 20;
        Self::broken(&format!(
            "the provider sent more than {megabytes} MB in one piece"
        ))
    }

    fn new(status: StatusCode, message: &str, declined: bool) -> Self {
        Self {
            status,
            message: message.to_owned(),
            headers: Box::default(),
            declined,
        }
    }

    pub fn with_headers(mut self, headers: HeaderMap) -> Self {
        *self.headers = headers;
        self
    }

    pub fn error(&self) -> ProviderError {
        ProviderError::new(self.status, &self.message)
    }

    pub fn body(&self) -> Value {
        error_body(self.status, &self.message)
    }
}

impl IntoResponse for Failure {
    fn into_response(mut self) -> Response {
        if !self.error().may_pass() {
            self.headers
                .insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        self.headers.remove(CONTENT_TYPE);
        let body = Json(self.body());
        let status = if self.status.is_redirection() {
            StatusCode::BAD_GATEWAY
        } else {
            self.status
        };
        (status, *self.headers, body).into_response()
    }
}

fn message_in(body: &Value) -> String {
    let message = body["error"]["message"].as_str();
    message.map_or_else(|| body.to_string(), str::to_owned)
}
