//! Reads one response, within a size limit.

use std::io::Read;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use jiff::Timestamp;
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, HeaderMap, LOCATION};
use url::Url;

use crate::Error;
use crate::client::explain;

const MAX_ERROR_BYTES: usize = 16 << 10;
const WHEN_DENIED: Duration = Duration::from_hours(24);
const USUAL_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(crate) enum Reply {
    Body(Vec<u8>),
    Redirect(String),
}

pub(crate) async fn read(response: Response, max_bytes: usize) -> Result<Reply, Error> {
    let (status, headers) = (response.status().as_u16(), response.headers());
    let location = headers.get(LOCATION);
    if let (301..=303 | 307 | 308, Some(location)) = (status, location) {
        return Ok(Reply::Redirect(
            String::from_utf8_lossy(location.as_bytes()).into(),
        ));
    }
    let asked = asked_wait(headers, Timestamp::now());
    let wait = asked.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT);
    match status {
        200..=299 => body(response, max_bytes).await.map(Reply::Body),
        404 | 410 => Err(Error::NotFound),
        429 | 503 => Err(Error::Throttled { status, wait }),
        403 if asked.is_some() || speaks_of_a_limit(response).await => {
            Err(Error::Throttled { status, wait })
        }
        408 | 500.. => Err(Error::Unavailable(format!("HTTP {status}"))),
        _ => Err(Error::Rejected { status }),
    }
}

/// How long everyone should stay away from a paced server after this outcome.
pub(crate) fn back_off(url: &Url, outcome: &Result<Reply, Error>) -> Option<Duration> {
    match outcome {
        Err(Error::Throttled { wait, .. }) => Some(*wait),
        // For a source, a 403 says only that it is not public. Otherwise arXiv has denied us.
        Err(Error::Rejected { status: 403 }) if !url.path().contains("/src/") => Some(WHEN_DENIED),
        _ => None,
    }
}

fn asked_wait(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let until = |time: Timestamp| time.duration_since(now).try_into().unwrap_or_default();
    if let Some(after) = header("retry-after") {
        let date = || Some(until(jiff::fmt::rfc2822::parse(after).ok()?.timestamp()));
        return after.parse().map(Duration::from_secs).ok().or_else(date);
    }
    header("x-ratelimit-remaining").filter(|left| *left == "0")?;
    let reset = header("x-ratelimit-reset")?.parse().ok()?;
    Timestamp::from_second(reset).ok().map(until)
}

/// GitHub's secondary limit may show in the message alone.
async fn speaks_of_a_limit(response: Response) -> bool {
    let message = body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    String::from_utf8_lossy(&message).contains("rate limit")
}

async fn body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let too_large = Error::TooLarge { max_bytes };
    if response.content_length() > Some(max_bytes as u64) {
        return Err(too_large);
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(&error))? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(too_large);
        }
        bytes.extend_from_slice(&chunk);
    }
    let encoding = response.headers().get(CONTENT_ENCODING);
    if !encoding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip")) {
        return Ok(bytes);
    }
    let inflate = move || {
        let mut plain = Vec::new();
        let mut decoder = MultiGzDecoder::new(&bytes[..]).take(max_bytes.saturating_add(1) as u64);
        decoder.read_to_end(&mut plain).map(|_| plain)
    };
    match tokio::task::spawn_blocking(inflate).await {
        Ok(Ok(plain)) if plain.len() > max_bytes => Err(too_large),
        Ok(Ok(plain)) => Ok(plain),
        _ => Err(Error::Unavailable("the reply is not valid gzip".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_seconds_or_a_date() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        for (after, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 2026 00:02:00 GMT", Some(120)),
            ("Wed, 31 Dec 2025 00:00:00 GMT", Some(0)),
            ("soon", None),
        ] {
            let header = (reqwest::header::RETRY_AFTER, after.parse().unwrap());
            let wait = asked_wait(&HeaderMap::from_iter([header]), now);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{after}");
        }
    }
}
