//! Accepts runs over gRPC, stores and queues them, and keeps the paper catalog.
//!
//! It knows no Docker, repository contents or model key.

mod admission;
mod api;
mod catalog;
mod index;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use outrider_proto::store::{Asked, Connection, Store};
use outrider_proto::v1::interests_server::InterestsServer;
use outrider_proto::v1::papers_server::PapersServer;
use outrider_proto::v1::runs_server::RunsServer;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;

use crate::catalog::{Catalog, InterestsApi, PapersApi};
use crate::index::Index;

const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_IMPORT_BYTES: usize = 8 << 20;

pub struct Config {
    pub nats_url: String,
    /// What every API call must present.
    pub token: String,
    /// How long a worker may be silent before its run goes to another.
    pub lease: Duration,
    pub arxiv: outrider_arxiv::Settings,
    /// The folder for the paper index, which can be deleted at any time.
    pub paper_cache: PathBuf,
}

pub struct Scheduler {
    config: Config,
    store: Store,
    index: Index,
    questions: BoxStream<'static, Asked>,
}

impl Scheduler {
    /// Returns once the stores exist and every stored run is known.
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let store = Connection::open(&config.nats_url)
            .await?
            .provision(config.lease)
            .await?;
        let questions = store.catalog.questions().await?.boxed();
        let index = Index::load(store.runs.clone()).await?;
        Ok(Self {
            config,
            store,
            index,
            questions,
        })
    }

    /// Serves until dropped. It holds no state of its own, so there is nothing to drain.
    pub async fn serve(self, listener: TcpListener) -> anyhow::Result<()> {
        let expected = format!("Bearer {}", self.config.token);
        let authorize = move |request: tonic::Request<()>| {
            let given = request.metadata().get("authorization");
            if given.is_some_and(|given| given.as_bytes().ct_eq(expected.as_bytes()).into()) {
                return Ok(request);
            }
            Err(tonic::Status::unauthenticated(
                "The API token is missing or wrong. Set OUTRIDER_TOKEN to the contents of `api.token` in the scheduler's home.",
            ))
        };
        let api = api::Api {
            store: self.store.clone(),
            index: self.index.clone(),
        };
        let catalog = Catalog::new(&self.store, self.config.arxiv, self.config.paper_cache);
        let papers = PapersServer::new(PapersApi(catalog.clone()));
        let interests = InterestsServer::new(InterestsApi(self.store.clone()));
        let server = tonic::transport::Server::builder()
            .layer(tonic::service::InterceptorLayer::new(authorize))
            .add_service(RunsServer::new(api).max_decoding_message_size(MAX_REQUEST_BYTES))
            .add_service(papers.max_decoding_message_size(MAX_IMPORT_BYTES))
            .add_service(interests.max_decoding_message_size(MAX_REQUEST_BYTES))
            .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
        tokio::select! {
            served = server => Ok(served?),
            served = catalog.serve(self.questions) => served,
            never = keep_unfinished_runs_queued(&self.store, &self.index, self.config.lease) => never,
        }
    }
}

/// Repairs a crash between storing a run and queueing it.
async fn keep_unfinished_runs_queued(store: &Store, index: &Index, lease: Duration) -> ! {
    loop {
        for run in index.newest(usize::MAX, true) {
            if let Err(error) = store.queue.push(&run).await {
                tracing::warn!(%run, "cannot check that the run is queued: {error:#}");
                break;
            }
        }
        tokio::time::sleep(lease * 2).await;
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
