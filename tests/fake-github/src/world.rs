//! All that the server knows.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use url::Url;

use crate::access::Access;
use crate::faults::{LoggedRequest, Rule};
use crate::repository::Repository;

pub(crate) struct World {
    pub(crate) url: Url,
    pub(crate) hooks_dir: PathBuf,
    pub(crate) access: Access,
    pub(crate) repos: Vec<Repository>,
    pub(crate) faults: Vec<Rule>,
    pub(crate) requests: Vec<LoggedRequest>,
}

impl World {
    pub(crate) fn new(url: Url, hooks_dir: PathBuf) -> Self {
        Self {
            url,
            hooks_dir,
            access: Access::new(),
            repos: Vec::new(),
            faults: Vec::new(),
            requests: Vec::new(),
        }
    }

    /// Where the repository with this name is or, failing that, one that used to have it.
    pub(crate) fn position(&self, full_name: &str) -> Option<usize> {
        let current = self.repos.iter().position(|repo| repo.is_named(full_name));
        current.or_else(|| self.repos.iter().position(|repo| repo.was_named(full_name)))
    }

    pub(crate) fn find(&mut self, full_name: &str) -> Option<&mut Repository> {
        let index = self.position(full_name)?;
        self.repos.get_mut(index)
    }

    pub(crate) fn named(&mut self, full_name: &str) -> &mut Repository {
        self.find(full_name)
            .unwrap_or_else(|| panic!("{full_name} was never added; call add_repo first"))
    }
}

#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub(crate) fn new(world: World) -> Self {
        Self(Arc::new(Mutex::new(world)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
