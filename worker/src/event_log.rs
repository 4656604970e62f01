//! Sends a run's events in order, without ever holding up the work.

use jiff::Timestamp;
use outrider_proto::RunId;
use outrider_proto::store::{Event, EventKind, Events};
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;

/// Past this many waiting events, further ones are dropped. The transcript still has them.
const BACKLOG: usize = 256;

enum Entry {
    Event(Event),
    Flushed(oneshot::Sender<()>),
}

pub struct EventLog(mpsc::Sender<Entry>);

impl EventLog {
    pub fn new(events: Events, run: RunId) -> Self {
        let (sender, mut entries) = mpsc::channel(BACKLOG);
        let forward = async move {
            while let Some(entry) = entries.recv().await {
                match entry {
                    Entry::Event(event) => {
                        if let Err(error) = events.append(&run, &event).await {
                            tracing::warn!("lost an event: {error:#}");
                        }
                    }
                    Entry::Flushed(waiter) => drop(waiter.send(())),
                }
            }
        };
        tokio::spawn(forward.in_current_span());
        Self(sender)
    }

    pub fn push(&self, kind: EventKind, text: String) {
        self.0
            .try_send(Entry::Event(Event {
                at: Timestamp::now(),
                kind,
                text,
            }))
            .ok();
    }

    pub async fn flush(&self) {
        let (waiter, flushed) = oneshot::channel();
        if self.0.send(Entry::Flushed(waiter)).await.is_ok() {
            flushed.await.ok();
        }
    }
}
