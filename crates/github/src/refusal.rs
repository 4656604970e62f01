//! Turns an unsuccessful answer into the [`Error`] that the caller chooses on.

use std::time::Duration;

use http::{HeaderMap, Response, StatusCode};
use jiff::Timestamp;
use serde_json::Value;

use crate::Error;

const MAX_QUOTE_CHARS: usize = 300;
/// GitHub's advice for a secondary limit that names no wait.
const DEFAULT_WAIT_SECONDS: i64 = 60;
/// Every limit resets within the hour; a longer wait is a wrong clock.
const MAX_WAIT_SECONDS: i64 = 3600;

/// `path` is what was asked for, and `token` what it was asked with.
pub(crate) fn classify(answer: &Response<impl AsRef<[u8]>>, path: &str, token: &str) -> Error {
    let status = answer.status();
    let text = explanation(answer.body().as_ref())
        .unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason").into());
    if let Some(wait) = rate_limit_wait(status, answer.headers(), &text, Timestamp::now()) {
        return Error::RateLimited { wait };
    }
    let message = quote(&text, token);
    match status.as_u16() {
        401 => Error::BadCredentials(message),
        403 if text.contains("was archived") => Error::Archived,
        403 => Error::Forbidden(message),
        404 => Error::NotFound(quote(path, token)),
        410 if text.contains("Issues") && text.contains("disabled") => Error::IssuesDisabled,
        422 if text.contains("A pull request already exists") => Error::PullExists,
        422 if text.contains("No commits between") => Error::NoCommits,
        422 if text.contains("Draft pull requests are not supported") => Error::DraftsUnsupported,
        status @ (408 | 500..) => Error::Unavailable(format!("status {status}, {message}")),
        status => Error::Rejected { status, message },
    }
}

/// Makes text from the server fit for an error: one line, short, and without the token.
pub(crate) fn quote(text: &str, token: &str) -> String {
    text.replace(token, "***")
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .take(MAX_QUOTE_CHARS)
        .collect()
}

/// Joins `message` with the details in `errors`, which is a list or a single value.
fn explanation(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let details = match &body["errors"] {
        Value::Array(list) => list.as_slice(),
        single => std::slice::from_ref(single),
    };
    let parts: Vec<_> = [&body]
        .into_iter()
        .chain(details)
        .filter_map(detail)
        .collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn detail(value: &Value) -> Option<String> {
    if let Some(message) = value.as_str().or(value["message"].as_str()) {
        return Some(message.into());
    }
    let (field, code) = (value["field"].as_str()?, value["code"].as_str()?);
    Some(format!("{field} is {code}"))
}

/// A 403 is either a rate limit or a missing permission; only headers and wording tell which.
fn rate_limit_wait(
    status: StatusCode,
    headers: &HeaderMap,
    text: &str,
    now: Timestamp,
) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let retry_after = number("retry-after");
    let spent = number("x-ratelimit-remaining") == Some(0);
    let limited = match status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => spent || retry_after.is_some() || text.contains("rate limit"),
        _ => false,
    };
    let until_reset = number("x-ratelimit-reset")
        .filter(|_| spent)
        .map(|reset| reset.saturating_sub(now.as_second()));
    let seconds = retry_after.or(until_reset).unwrap_or(DEFAULT_WAIT_SECONDS);
    limited.then(|| Duration::from_secs(seconds.clamp(1, MAX_WAIT_SECONDS).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn refusal(status: u16, body: &Value, token: &str) -> Error {
        let answer = Response::builder().status(status).body(body.to_string());
        classify(&answer.unwrap(), "/repos/acme/widgets", token)
    }

    fn wait(status: u16, headers: &[(&'static str, &str)], text: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let now = Timestamp::from_second(1000).unwrap();
        rate_limit_wait(status.try_into().unwrap(), &headers, text, now).map(|wait| wait.as_secs())
    }

    #[test]
    fn the_wait_is_retry_after_then_the_reset_then_a_minute() {
        let spent = ("x-ratelimit-remaining", "0");
        let left = ("x-ratelimit-remaining", "41");
        let reset = ("x-ratelimit-reset", "1500");
        assert_eq!(
            wait(403, &[spent, reset, ("retry-after", "7")], ""),
            Some(7)
        );
        assert_eq!(wait(403, &[spent, reset], ""), Some(500));
        assert_eq!(wait(429, &[spent, reset], ""), Some(500));
        assert_eq!(wait(403, &[left, reset], "secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[], ""), Some(60));
        assert_eq!(wait(403, &[left, reset], "Resource not accessible"), None);
        assert_eq!(wait(404, &[spent, reset], ""), None);
    }

    #[test]
    fn a_wrong_clock_cannot_make_the_wait_zero_or_endless() {
        let until = |reset| [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset)];
        assert_eq!(wait(403, &until("5"), ""), Some(1));
        assert_eq!(wait(403, &until("99999999999"), ""), Some(3600));
    }

    #[test]
    fn a_422_is_recognised_in_every_shape() {
        let text = "Draft pull requests are not supported in this repository.";
        for body in [
            json!({"message": text}),
            json!({"message": "Validation Failed", "errors": text}),
            json!({"message": "Validation Failed", "errors": [text]}),
            json!({"message": "Validation Failed", "errors": {"message": text}}),
            json!({"errors": [{"code": "custom"}, {"message": text}]}),
        ] {
            let error = refusal(422, &body, "token");
            assert!(matches!(error, Error::DraftsUnsupported), "{body}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn server_text_is_one_short_line_without_the_token(
            status in prop::sample::select(vec![400, 401, 403, 410, 422, 500, 502]),
            before in "[a-zé\n\u{1b} ]{0,400}",
            after in "(?s).{0,400}",
            token in "QQ[A-Z]{38}",
        ) {
            let body = json!({"message": format!("{before}{token}"), "errors": [after, token]});
            let shown = refusal(status, &body, &token).to_string();
            prop_assert!(!shown.contains(&token[..6]));
            prop_assert!(!shown.contains(char::is_control));
            prop_assert!(shown.chars().count() < 2 * MAX_QUOTE_CHARS);
        }
    }
}
