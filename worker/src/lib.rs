//! Pulls runs and takes them through the pipeline. It holds the keys, and never runs repository code.

pub mod access;
mod agent;
mod attempt;
mod bundle;
mod cache;
mod claim;
mod discovery;
mod event_log;
mod halt;
mod pipeline;
mod pull;
mod reaper;
mod repo;
mod route;
mod text;
mod workspace;

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use outrider_environment::Environments;
use outrider_proto::RunId;
use outrider_proto::credentials::{Credentials, WorkerKey};
use outrider_proto::store::{Connection, Store};
use outrider_sandbox::{Engine, Limits};
use tokio::sync::OnceCell;

pub struct Config {
    /// An absolute path with no symlink in it, which Docker can mount from.
    pub home: PathBuf,
    pub nats_url: String,
    /// How many runs it works on at once.
    pub slots: usize,
    /// Whether a run may name a repository on this machine.
    pub allow_local_repos: bool,
    /// For runs that bring no keys of their own.
    pub credentials: Credentials,
    pub limits: Limits,
    /// How much disk the targets' environments may take.
    pub environment_cache_bytes: u64,
}

pub struct Worker {
    config: Config,
    store: Store,
    key: WorkerKey,
    name: String,
    /// This worker's own folder. The next worker to start takes it over after a crash.
    dir: PathBuf,
    _dir_lock: File,
    engine: OnceCell<Engine>,
    environments: Environments,
    active: Mutex<HashSet<RunId>>,
}

impl Worker {
    /// Returns once it could take a job, which needs a scheduler to have started once.
    pub async fn start(config: Config) -> anyhow::Result<Arc<Self>> {
        // The sandbox's user must be able to read what is mounted. The home folder keeps others out.
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        let (number, dir, dir_lock) = first_free_folder(&config.home.join("workers"))?;
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let connection = Connection::open(&config.nats_url).await?;
        let store = loop {
            match connection.store().await {
                Ok(store) => break store,
                Err(error) => {
                    tracing::info!("waiting for a scheduler to create the queue: {error:#}")
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        Ok(Arc::new(Self {
            key: WorkerKey::load_or_create(&config.home)?,
            name: format!("{host}-{number}"),
            environments: Environments::new(
                &config.home.join("cache/environments"),
                config.environment_cache_bytes,
            ),
            config,
            store,
            dir,
            _dir_lock: dir_lock,
            engine: OnceCell::new(),
            active: Mutex::default(),
        }))
    }

    async fn engine(&self) -> Result<&Engine, outrider_sandbox::Error> {
        self.engine.get_or_try_init(Engine::connect).await
    }

    fn runs_dir(&self) -> PathBuf {
        self.dir.join("runs")
    }

    fn active(&self) -> MutexGuard<'_, HashSet<RunId>> {
        self.active.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn first_free_folder(parent: &Path) -> anyhow::Result<(u32, PathBuf, File)> {
    let mut number = 0;
    loop {
        let dir = parent.join(number.to_string());
        fs::create_dir_all(dir.join("runs"))
            .with_context(|| format!("cannot create {}", dir.display()))?;
        let lock = File::create(dir.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => return Ok((number, dir, lock)),
            Err(fs::TryLockError::WouldBlock) => number += 1,
            Err(error) => {
                return Err(error).with_context(|| format!("cannot lock {}", dir.display()));
            }
        }
    }
}

/// Runs file or CPU work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(work)).await {
        Ok(value) => value,
        Err(failed) => std::panic::resume_unwind(failed.into_panic()),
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
