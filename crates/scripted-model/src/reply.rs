use std::time::Duration;

use axum::http::StatusCode;
use futures::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};

/// What the model does in answer to one request.
#[must_use]
pub struct Reply {
    pub(crate) content: Content,
    pub(crate) tokens: Tokens,
    pub(crate) ending: Ending,
    /// Awaited in order before the first byte is sent.
    pub(crate) holds: Vec<BoxFuture<'static, ()>>,
}

pub(crate) enum Content {
    Text(String),
    Tool { name: String, input: Value },
    Error(StatusCode, Value),
}

#[derive(Clone, Copy)]
pub(crate) struct Tokens {
    pub input: u64,
    pub output: u64,
}

pub(crate) enum Ending {
    Complete,
    Cut,
    Error(Value),
}

impl Reply {
    /// Says `text` and ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Text(text.into()))
    }

    /// Calls the tool `name`.
    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        let name = name.into();
        Self::new(Content::Tool { name, input })
    }

    /// Calls Claude Code's `Bash` tool.
    pub fn bash(command: impl Into<String>) -> Self {
        Self::tool("Bash", json!({ "command": command.into() }))
    }

    /// Calls Claude Code's `Write` tool.
    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Self {
        let input = json!({ "file_path": path.into(), "content": content.into() });
        Self::tool("Write", input)
    }

    /// Fails with an HTTP status and an error type such as `overloaded_error`.
    ///
    /// # Panics
    /// If `status` does not have three digits.
    pub fn error(status: u16, kind: &str, message: impl Into<String>) -> Self {
        let status = StatusCode::from_u16(status).expect("an HTTP status has three digits");
        Self::new(Content::Error(status, error_body(kind, message.into())))
    }

    /// Reports these token counts in place of the default 100 in and 20 out.
    pub fn usage(mut self, input: u64, output: u64) -> Self {
        self.tokens = Tokens { input, output };
        self
    }

    /// Sends nothing until `delay` has passed.
    pub fn after(self, delay: Duration) -> Self {
        self.held_until(async move { tokio::time::sleep(delay).await })
    }

    /// Sends nothing until `release` resolves: pass `token.clone().cancelled_owned()`, or
    /// `std::future::pending::<()>()` for a model that never answers.
    pub fn held_until(mut self, release: impl Future + Send + 'static) -> Self {
        self.holds.push(release.map(drop).boxed());
        self
    }

    /// Stops after the content, without the final usage. A reply that is not streamed stops
    /// halfway through its JSON.
    pub fn cut_short(mut self) -> Self {
        self.ending = Ending::Cut;
        self
    }

    /// Follows the content with an `error` event. A reply that is not streamed is a 500.
    pub fn failing_mid_stream(mut self, kind: &str, message: impl Into<String>) -> Self {
        self.ending = Ending::Error(error_body(kind, message.into()));
        self
    }

    fn new(content: Content) -> Self {
        Self {
            content,
            tokens: Tokens {
                input: 100,
                output: 20,
            },
            ending: Ending::Complete,
            holds: Vec::new(),
        }
    }
}

fn error_body(kind: &str, message: String) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}
