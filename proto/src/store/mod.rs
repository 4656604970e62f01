//! The queue and the stores, on NATS JetStream.

mod artifacts;
mod events;
mod login;
mod queue;
mod runs;

use std::time::Duration;

use anyhow::{Context, ensure};
pub use artifacts::{Artifacts, Content};
use async_nats::{ServerAddr, jetstream};
pub use events::{Event, EventKind, Events};
pub use queue::{Job, Queue};
pub use runs::Runs;

const OLDEST_SERVER: (i64, i64, i64) = (2, 10, 23);

#[derive(Clone)]
pub struct Store {
    pub runs: Runs,
    pub queue: Queue,
    pub events: Events,
    pub artifacts: Artifacts,
}

/// A connection to NATS, before any stream is known to exist.
pub struct Connection(jetstream::Context);

impl Connection {
    /// `url` may carry `user:password@` or `token@`.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let address: ServerAddr = url
            .parse()
            .context("the NATS address is not a URL such as nats://HOST:4222")?;
        let options = login::options(&address);
        let place = format!("{}:{}", address.host(), address.port());
        let client = options
            .name("outrider")
            .connect(address)
            .await
            .with_context(|| {
                format!(
                    "cannot connect to NATS at {place}; check that it runs, and OUTRIDER_NATS_URL"
                )
            })?;
        let (major, minor, patch) = OLDEST_SERVER;
        ensure!(
            client.is_server_compatible(major, minor, patch),
            "NATS {} can lose acknowledged writes. Upgrade it to {major}.{minor}.{patch} or newer.",
            client.server_info().version
        );
        Ok(Self(jetstream::new(client)))
    }

    /// Creates what is missing. A worker that is silent for `lease` loses its run to another.
    pub async fn provision(&self, lease: Duration) -> anyhow::Result<Store> {
        let js = &self.0;
        tokio::try_join!(Runs::create(js), Events::create(js), Artifacts::create(js))?;
        // Last, since workers take the queue as the sign that all is ready.
        Queue::create(js, lease).await?;
        self.store().await
    }

    /// Fails until a scheduler has provisioned the streams.
    pub async fn store(&self) -> anyhow::Result<Store> {
        let js = &self.0;
        let (runs, queue, events, artifacts) = tokio::try_join!(
            Runs::open(js),
            Queue::open(js),
            Events::open(js),
            Artifacts::open(js)
        )?;
        Ok(Store {
            runs,
            queue,
            events,
            artifacts,
        })
    }
}

/// Long enough to ride out a restart of NATS.
fn patience() -> backon::ExponentialBuilder {
    backon::ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(5))
        .with_max_delay(Duration::from_secs(2))
        .with_max_times(20)
        .with_jitter()
}
