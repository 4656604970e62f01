use std::time::Duration;

use outrider_paper::ArxivId;

use crate::text::one_line;

/// Why a request gave no answer. None of these means that there are no papers.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("arXiv is throttling requests (HTTP {status})")]
    Throttled {
        status: u16,
        retry_after: Option<Duration>,
    },
    #[error("arXiv, or a proxy on the way, denied access (HTTP 403)")]
    Forbidden,
    #[error("arXiv no longer accepts the resumption token")]
    TokenExpired,
    #[error("arXiv does not take {0} for an id")]
    BadId(ArxivId),
    /// The same request would fail again.
    #[error("arXiv refused the request ({0})")]
    Refused(String),
    /// The same request may well succeed.
    #[error("arXiv gave no usable answer ({0})")]
    Broken(String),
}

const MAX_QUOTED_CHARS: usize = 200;

impl Failure {
    pub(crate) fn refused(said: impl ToString) -> Self {
        Self::Refused(one_line(&said.to_string(), MAX_QUOTED_CHARS))
    }

    pub(crate) fn broken(said: impl ToString) -> Self {
        Self::Broken(one_line(&said.to_string(), MAX_QUOTED_CHARS))
    }
}
