use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::refusal;

#[derive(Debug, Clone)]
pub enum Fault {
    Status(u16),
    /// 429, with this many seconds in `Retry-After`.
    RetryAfter(u64),
    /// GitHub's hourly limit: 403, with none remaining for half an hour.
    RateLimit,
    /// GitHub's other limit: 403, which only the message explains.
    SecondaryLimit,
    /// 200, with a page in place of JSON.
    Garbage,
    /// 301 to this location.
    Redirect(String),
    /// No answer, ever.
    Hang,
}

impl Fault {
    pub(crate) fn response(self) -> Option<Response> {
        Some(match self {
            Self::Status(status) => refusal(status, "This request was set to fail"),
            Self::RetryAfter(seconds) => (
                [("retry-after", seconds.to_string())],
                refusal(429, "Too many"),
            )
                .into_response(),
            Self::RateLimit => {
                let reset = jiff::Timestamp::now().as_second() + 1800;
                let headers = [
                    ("x-ratelimit-remaining", "0".into()),
                    ("x-ratelimit-reset", reset.to_string()),
                ];
                (headers, refusal(403, "API rate limit exceeded")).into_response()
            }
            Self::SecondaryLimit => refusal(403, "You have exceeded a secondary rate limit"),
            Self::Garbage => "<html>Back soon</html>".into_response(),
            Self::Redirect(to) => {
                (StatusCode::MOVED_PERMANENTLY, [("location", to)]).into_response()
            }
            Self::Hang => return None,
        })
    }
}

/// Each with its path prefix, and how many more requests it answers.
#[derive(Default)]
pub(crate) struct Faults(Vec<(String, Fault, usize)>);

impl Faults {
    pub fn add(&mut self, prefix: &str, fault: Fault, times: usize) {
        self.0.push((prefix.into(), fault, times));
    }

    pub fn take(&mut self, path: &str) -> Option<Fault> {
        let mut faults = self.0.iter_mut();
        let (_, fault, times) =
            faults.find(|(prefix, _, times)| *times > 0 && path.starts_with(prefix))?;
        *times -= 1;
        Some(fault.clone())
    }
}
