//! A finished environment, and how a container gets it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use outrider_sandbox::{Mount, Spec};
use serde::{Deserialize, Serialize};

use crate::container::writable;
use crate::store::Entry;
use crate::{SCRATCH, node_modules};

/// Keeps build output out of the work tree, and out of `/tmp`, which is memory.
const IN_SCRATCH: &[(&str, &str)] = &[
    ("CARGO_TARGET_DIR", "cargo-target"),
    ("GOCACHE", "go-cache"),
    ("GOPATH", "go"),
    ("GOTMPDIR", ""),
    ("MYPY_CACHE_DIR", "mypy"),
    ("RUFF_CACHE_DIR", "ruff"),
    ("XDG_CACHE_HOME", "cache"),
];

/// The outcome of installing one ecosystem's dependencies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Install {
    /// `Python`, `Rust`, `Node`, `Go` or `Set-up command`.
    pub name: String,
    /// The end of its log, if it failed. The repository's code may have written it.
    pub failure: Option<String>,
}

/// A repository's toolchains and dependencies. The cache keeps them until this is dropped.
#[derive(Clone, Default)]
pub struct Environment {
    pub(crate) installs: Vec<Install>,
    pub(crate) notes: Vec<String>,
    pub(crate) started_a_container: bool,
    pub(crate) leases: Vec<Arc<Entry>>,
    pub(crate) mounts: Vec<Mount>,
    /// Folders of the repository, and the `node_modules` that each gets.
    pub(crate) node_modules: Vec<(String, PathBuf)>,
    pub(crate) variables: BTreeMap<String, String>,
}

impl Environment {
    /// Empty for a repository with no manifest.
    pub fn installs(&self) -> &[Install] {
        &self.installs
    }

    /// Sentences on where the environment differs from what the repository asks for. The
    /// repository's code may have written them.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether it was ready with no container started.
    pub fn was_cached(&self) -> bool {
        !self.started_a_container
    }

    /// Adds the environment, read-only, to a container that has `work_tree` at `/workspace`.
    ///
    /// `scratch` is created, and receives build output. Build tools go by file times, so work trees
    /// may share one only if each is checked out after the last has been built. The work tree gains at most
    /// empty folders, which git does not see.
    pub fn attach(&self, spec: &mut Spec, work_tree: &Path, scratch: &Path) -> Result<()> {
        let failed = || format!("cannot create {}", scratch.display());
        let scratch = writable(scratch, SCRATCH).with_context(failed)?;
        spec.mounts.push(scratch);
        spec.mounts.extend(self.mounts.iter().cloned());
        for (folder, installed) in &self.node_modules {
            spec.mounts
                .extend(node_modules::mount(installed, work_tree, folder));
        }
        let in_scratch = IN_SCRATCH
            .iter()
            .map(|(name, folder)| ((*name).to_owned(), format!("{SCRATCH}/{folder}")));
        for (name, value) in in_scratch.chain(self.variables.clone()) {
            spec.env.retain(|(given, _)| *given != name);
            spec.env.push((name, value));
        }
        Ok(())
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub(crate) fn put_on_path(&mut self, folder: &str) {
        let path = self.variables.entry("PATH".into()).or_default();
        *path = format!("{folder}:{path}");
    }
}
