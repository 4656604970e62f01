//! Answers the hook that asks, before each shell command, whether the agent may run it.

use axum::Router;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::routing::post;
use tokio::sync::mpsc;

/// The gateway's local routes, and the denials that they give.
pub fn routes() -> (Router, mpsc::Receiver<String>) {
    let (denials, received) = mpsc::channel(16);
    let answer =
        async move |hook_input: Bytes| match crate::blocking(move || judge(&hook_input)).await {
            Ok(()) => (StatusCode::OK, String::new()),
            Err(denial) => {
                denials.try_send(denial.clone()).ok();
                (StatusCode::FORBIDDEN, denial)
            }
        };
    (
        Router::new().route("/outrider/guard", post(answer)),
        received,
    )
}

fn judge(hook_input: &[u8]) -> Result<(), String> {
    let call: serde_json::Value = serde_json::from_slice(hook_input).unwrap_or_default();
    let command = call["tool_input"]["command"]
        .as_str()
        .ok_or("The command could not be read, so it was not run.")?;
    outrider_command_guard::check(command).map_err(|denial| denial.to_string())
}

#[cfg(test)]
mod tests {
    use super::judge;

    #[test]
    fn what_cannot_be_read_is_denied() {
        assert!(judge(br#"{"tool_input":{"command":"ls"}}"#).is_ok());
        assert!(judge(br#"{"tool_input":{"command":["ls"]}}"#).is_err());
        assert!(judge(b"not json").is_err());
    }
}
