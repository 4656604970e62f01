//! Error answers in GitHub's shapes.

use axum::Json;
use axum::http::{HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};

pub(crate) struct Refusal {
    status: StatusCode,
    headers: Vec<(HeaderName, String)>,
    body: Value,
}

impl Refusal {
    pub(crate) fn new(status: u16, message: &str) -> Self {
        Self {
            status: status.try_into().expect("an HTTP status"),
            headers: Vec::new(),
            body: json!({"message": message, "status": status.to_string()}),
        }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    pub(crate) fn not_accessible() -> Self {
        Self::new(403, "Resource not accessible by integration")
    }

    /// A 422 that explains itself.
    pub(crate) fn validation(message: &str) -> Self {
        Self::unprocessable(json!({"code": "custom", "message": message}))
    }

    /// A 422 that only names a field.
    pub(crate) fn invalid(field: &str) -> Self {
        Self::unprocessable(json!({"code": "invalid", "field": field}))
    }

    fn unprocessable(error: Value) -> Self {
        let mut refusal = Self::new(422, "Validation Failed");
        refusal.body["errors"] = json!([error]);
        refusal
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers
            .push((HeaderName::from_static(name), value.to_string()));
        self
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, AppendHeaders(self.headers), Json(self.body)).into_response()
    }
}
