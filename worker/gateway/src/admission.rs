//! Reads each request body within the session's limits, before any route sees it.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{StatusCode, header::UPGRADE},
};
use futures::StreamExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::refusal::Refusal;

/// The limit on one body, and on all the bodies that a session has in memory at once.
const MAX_BODY_BYTES: u32 = 32 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Admission {
    memory: Arc<Semaphore>,
}

impl Admission {
    pub fn new() -> Self {
        Self {
            memory: Arc::new(Semaphore::new(MAX_BODY_BYTES as usize)),
        }
    }

    /// Waits for memory, then returns the request with its body read, and its share of the memory.
    pub async fn admit(
        &self,
        request: Request,
    ) -> Result<(Request, OwnedSemaphorePermit), Refusal> {
        if request.headers().contains_key(UPGRADE) {
            return Err(Refusal::invalid("protocol upgrades are not allowed"));
        }
        let (head, body) = request.into_parts();
        // A body of unknown length may turn out to be the largest.
        let claim = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES.into());
        if claim > MAX_BODY_BYTES.into() {
            return Err(too_large());
        }
        let lease = self.memory.clone().acquire_many_owned(claim as u32).await;
        let mut lease = lease.expect("the semaphore is never closed");

        let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        let bytes = timeout(BODY_TIMEOUT, read(body))
            .await
            .map_err(too_slow)??;
        drop(lease.split(lease.num_permits() - bytes.len()));
        Ok((Request::from_parts(head, bytes.into()), lease))
    }
}

/// Copies as it reads: a list of one-byte chunks would take many times the body's size.
async fn read(body: Body) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::invalid("the body was cut short"))?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES as usize {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large() -> Refusal {
    let reason = format!("the body is larger than {} MB", MAX_BODY_BYTES >> 20);
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn request(megabytes: usize) -> Request {
        Request::new(vec![0; megabytes << 20].into())
    }

    fn chunked(megabytes: usize) -> Request {
        Request::new(Body::from_stream(
            request(megabytes).into_body().into_data_stream(),
        ))
    }

    #[tokio::test]
    async fn bodies_in_flight_share_one_allowance() {
        let admission = Admission::new();
        let first = admission.admit(chunked(20)).await.unwrap();
        assert!(admission.admit(request(12)).await.is_ok());

        let mut waiting = Box::pin(admission.admit(request(13)));
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(first);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test]
    async fn a_body_of_unknown_length_is_limited_too() {
        let refusal = Admission::new().admit(chunked(33)).await.unwrap_err();
        assert_eq!(refusal.status, StatusCode::PAYLOAD_TOO_LARGE);
    }
}
