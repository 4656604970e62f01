//! Installs a repository's dependencies in a sandbox, and caches them.
//!
//! An environment is a stack of cache entries: toolchains, which no repository's code has
//! touched and all share, and one layer for each of the repository's ecosystems.

mod container;
mod ecosystem;
mod environment;
mod installer;
mod layer;
mod node_modules;
mod recipe;
mod source;
mod store;
mod toolchain;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use outrider_registry_proxy::Settings;
use outrider_sandbox::{Engine, Limits, Owner};

pub use crate::environment::{Environment, Install};
use crate::installer::Installer;
use crate::source::Source;
use crate::store::Store;

/// Where a container has the repository's files.
const WORKSPACE: &str = "/workspace";
/// Where a container has room on disk for build output.
const SCRATCH: &str = "/scratch";

/// A worker's cache of environments. Any number of processes may share its folder.
#[derive(Clone)]
pub struct Environments {
    store: Store,
    settings: Settings,
}

/// Whose dependencies to install, and in what.
#[derive(Clone)]
pub struct Request<'a> {
    /// Names the repository. Two names never share an install.
    pub repository: &'a str,
    /// Holds `commit`, and is only read.
    pub git_dir: &'a Path,
    pub commit: &'a str,
    /// A sandbox image that Docker has.
    pub image: &'a str,
    pub python_version: &'a str,
    /// Runs in place of the usual installs.
    pub setup_command: Option<&'a str>,
    pub owner: Owner,
    /// For each container that an install starts.
    pub limits: Limits,
}

impl Environments {
    /// Follows the package-manager settings of this process.
    pub fn new(cache_dir: &Path, max_bytes: u64) -> Self {
        Self {
            store: Store::new(cache_dir, max_bytes),
            settings: Settings::from_env(),
        }
    }

    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Installs what the cache lacks. A failed install is in [`Environment::installs`]; an
    /// error is the worker's own, such as Docker's or the disk's.
    ///
    /// Dropping the future ends the install and discards it.
    #[tracing::instrument(name = "environment.ensure", skip_all)]
    pub async fn ensure(
        &self,
        engine: &Engine,
        request: Request<'_>,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Environment> {
        let (git_dir, commit) = (request.git_dir.to_owned(), request.commit.to_owned());
        let source = blocking(move || Source::read(&git_dir, &commit)).await?;
        let installer = Installer {
            engine,
            store: &self.store,
            settings: &self.settings,
            request: &request,
            source: Arc::new(source),
            progress,
        };
        let environment = installer.install_all().await;
        let environment = environment.context("cannot prepare the repository's environment")?;
        if !environment.was_cached() {
            let store = self.store.clone();
            blocking(move || store.trim()).await?;
        }
        Ok(environment)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
