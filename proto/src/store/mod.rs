//! The queue and the stores, on NATS JetStream.

mod artifacts;
mod baton;
mod bucket;
mod catalog;
mod events;
mod harvests;
mod interests;
mod ledger;
mod login;
mod papers;
mod queue;
mod runs;
mod tiers;
mod turns;

use std::time::Duration;

use anyhow::{Context, ensure};
pub use artifacts::{Artifacts, Content};
use async_nats::{ServerAddr, jetstream};
pub use baton::Held;
pub use catalog::{Asked, Catalog, Coverage, Question};
pub use events::{Event, EventKind, Events};
pub use harvests::Harvests;
pub use interests::{Interest, Interests};
pub use ledger::{Ledger, Proposal};
pub use papers::{LogEnd, PaperLog};
pub use queue::{Job, Queue};
pub use runs::Runs;
pub use tiers::tier_floors;
pub use turns::{ArxivTurns, Paused, Turn};

const OLDEST_SERVER: (i64, i64, i64) = (2, 10, 23);

#[derive(Clone)]
pub struct Store {
    pub runs: Runs,
    pub queue: Queue,
    pub events: Events,
    pub artifacts: Artifacts,
    pub catalog: Catalog,
    pub interests: Interests,
    pub ledger: Ledger,
    pub arxiv_turns: ArxivTurns,
    /// For schedulers. Workers ask the `catalog`.
    pub papers: PaperLog,
    pub harvests: Harvests,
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
        let bucket = bucket::Bucket::new(js, "outrider_catalog");
        Ok(Store {
            catalog: Catalog(js.client()),
            interests: Interests::new(js),
            ledger: Ledger::new(js),
            arxiv_turns: ArxivTurns::new(js, &bucket, queue.lease()),
            papers: PaperLog::new(js),
            harvests: Harvests::new(js, &bucket, queue.lease()),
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
