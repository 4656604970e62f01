//! `scheduler` and `worker`: one role, in the foreground.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result};
use outrider_proto::BadInput;
use outrider_proto::credentials::Credentials;
use outrider_sandbox::Limits;
use outrider_scheduler::Scheduler;
use outrider_worker::Worker;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::args::{SchedulerArgs, WorkerArgs};
use crate::local::{Home, Ready};

pub async fn scheduler(args: SchedulerArgs) -> Result<()> {
    start_logging();
    let arxiv = outrider_arxiv::Settings::from_env().map_err(|bad| BadInput(bad.0))?;
    let home = Home::open()?;
    let listener = TcpListener::bind(args.listen).await.with_context(|| {
        format!(
            "cannot listen on {}; choose another with --listen",
            args.listen
        )
    })?;
    let config = outrider_scheduler::Config {
        nats_url: args.role.nats,
        token: home.api_token()?,
        arxiv,
        paper_cache: home.path().join("cache/papers"),
        lease: Duration::from_secs(args.lease_seconds.get().into()),
    };
    let scheduler = Scheduler::start(config).await?;
    let address = listener.local_addr()?;
    tracing::info!(%address, "the scheduler is ready");
    Ready {
        address: Some(address),
        ..Ready::default()
    }
    .write(args.role.ready_file.as_deref())?;
    shutdown_signal()?
        .run_until_cancelled(scheduler.serve(listener))
        .await
        .unwrap_or(Ok(()))
}

pub async fn worker(args: WorkerArgs) -> Result<()> {
    start_logging();
    let credentials = Credentials::from_env()?;
    let holds_keys = credentials.secrets().next().is_some();
    let config = outrider_worker::Config {
        home: Home::open()?.path().into(),
        nats_url: args.role.nats,
        slots: args.slots.get().into(),
        allow_local_repos: args.allow_local_repos,
        credentials,
        environment_cache_bytes: u64::from(args.environment_cache_mb.get()) << 20,
        limits: Limits {
            memory_bytes: u64::from(args.sandbox_memory_mb.get()) << 20,
            disk_bytes: u64::from(args.sandbox_disk_mb.get()) << 20,
            ..Limits::default()
        },
    };
    let worker = Worker::start(config).await?;
    let shutdown = shutdown_signal()?;
    tracing::info!("the worker is ready");
    Ready {
        holds_keys,
        ..Ready::default()
    }
    .write(args.role.ready_file.as_deref())?;
    worker.serve(shutdown).await;
    Ok(())
}

fn start_logging() {
    let filter =
        EnvFilter::try_from_env("OUTRIDER_LOG").unwrap_or_else(|_| "warn,outrider=info".into());
    let stderr = std::io::stderr;
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .init();
}

fn shutdown_signal() -> Result<CancellationToken> {
    let shutdown = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, shutdown) = (signal(kind)?, shutdown.clone());
        tokio::spawn(async move {
            signals.recv().await;
            shutdown.cancel();
        });
    }
    Ok(shutdown)
}
