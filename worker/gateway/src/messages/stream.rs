//! Passes a stream of server-sent events to the agent as it arrives, metering it on the way.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::body::Body;
use bstr::ByteSlice;
use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc;

use super::{MAX_REPLY_BYTES, call::Call, errors::Failure, meter::Meter};
use crate::{
    json,
    upstream::{self, Provider},
};

/// An agent that stops reading must not keep its reservation from the run's other sessions.
const STALLED_AGENT_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns the agent's response body and the task that feeds it. The task ends as soon as the
/// body is dropped, and the body ends only once the call is charged.
pub(super) fn relay(
    reply: reqwest::Response,
    mut call: Call,
    provider: Arc<Provider>,
) -> (Body, impl Future<Output = ()>) {
    let (agent, mut chunks) = mpsc::channel(1);
    let chunks = futures::stream::poll_fn(move |context| {
        chunks
            .poll_recv(context)
            .map(|chunk| chunk.map(Ok::<Bytes, Infallible>))
    });
    let feed = async move {
        match pump(reply, &mut call.meter, &provider, &agent).await {
            Ok(End::OfStream) => call.finish(),
            Ok(End::AgentGone) => drop(call),
            Err(failure) => {
                call.record(&failure);
                drop(call);
                // An agent that has not seen an error event learns of the failure as it would
                // from the provider: the stream just ends.
                if failure.declined {
                    let event = format!("data: {}\n\n", failure.body());
                    _ = agent
                        .send_timeout(event.into(), STALLED_AGENT_TIMEOUT)
                        .await;
                }
            }
        }
    };
    (Body::from_stream(chunks), feed)
}

enum End {
    OfStream,
    AgentGone,
}

async fn pump(
    mut reply: reqwest::Response,
    meter: &mut Meter,
    provider: &Provider,
    agent: &mpsc::Sender<Bytes>,
) -> Result<End, Failure> {
    let mut partial = WholeLines::default();
    loop {
        let chunk = tokio::select! {
            chunk = reply.chunk() => chunk,
            () = agent.closed() => return Ok(End::AgentGone),
        };
        let Some(chunk) = chunk.map_err(|error| Failure::broken(&upstream::describe(error)))?
        else {
            return Ok(End::OfStream);
        };
        let mut lines = partial.push(&chunk).ok_or_else(Failure::oversized)?;
        let failure = read_events(&mut lines, meter, provider);
        let sent = agent
            .send_timeout(provider.redact(lines), STALLED_AGENT_TIMEOUT)
            .await;
        failure?;
        if sent.is_err() {
            return Ok(End::AgentGone);
        }
    }
}

/// Meters each event. At an error event, cuts `lines` off before its data, which may quote the key.
fn read_events(lines: &mut Bytes, meter: &mut Meter, provider: &Provider) -> Result<(), Failure> {
    let mut offset = 0;
    for line in lines.clone().lines_with_terminator() {
        if let Some(Ok(event)) = line.strip_prefix(b"data:").map(json::parse) {
            if let Some(failure) = Failure::within(&event, provider) {
                lines.truncate(offset);
                return Err(failure);
            }
            meter.event(&event);
        }
        offset += line.len();
    }
    Ok(())
}

/// Holds back an unfinished line. An agent can do nothing with one, and this way neither an
/// event nor the key is ever split between two chunks.
#[derive(Default)]
struct WholeLines(BytesMut);

impl WholeLines {
    /// The lines that `chunk` completes, or `None` if a line has grown too long.
    fn push(&mut self, chunk: &[u8]) -> Option<Bytes> {
        let end = chunk
            .rfind_byte(b'\n')
            .map_or(0, |at| self.0.len() + at + 1);
        self.0.extend_from_slice(chunk);
        let lines = self.0.split_to(end).freeze();
        (self.0.len() <= MAX_REPLY_BYTES).then_some(lines)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_line_is_released_whole_by_the_chunk_that_ends_it(
            chunks in prop::collection::vec("[ab\r\n]{0,8}", 0..12),
        ) {
            let mut lines = WholeLines::default();
            let (mut received, mut released) = (String::new(), Vec::new());
            for chunk in chunks {
                received += &chunk;
                released.extend(lines.push(chunk.as_bytes()).unwrap());
                let whole = received.trim_end_matches(|c| c != '\n');
                prop_assert_eq!(&released, whole.as_bytes());
            }
        }
    }
}
