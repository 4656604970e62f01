use axum::http::StatusCode;

const MAX_QUOTE_CHARS: usize = 80;

/// A request that the gateway answers itself, with the reason.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self {
            status,
            reason: reason.into(),
        }
    }

    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, reason)
    }

    pub fn not_allowed(what: &str, found: &str) -> Self {
        Self::invalid(format!("the {what} {} is not allowed", quoted(found)))
    }
}

/// Makes the agent's text short and printable enough for a reason.
pub(crate) fn quoted(text: &str) -> String {
    let start: String = text.chars().take(MAX_QUOTE_CHARS).collect();
    format!("{start:?}")
}
