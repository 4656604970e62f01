//! The paper store as this scheduler sees it: through an index, which catches up before each use.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use outrider_paper::{ArxivId, Paper};
use outrider_proto::store::PaperLog;
use outrider_ranking::Index;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::merge::merged;

/// A rebuild holds about this many in memory.
const PAPERS_PER_COMMIT: usize = 5_000;

#[derive(Clone)]
pub struct Library {
    shelf: Arc<Mutex<Shelf>>,
    cores: Arc<Semaphore>,
}

/// Its methods block, so a caller that goes away cannot stop one halfway.
struct Shelf {
    log: PaperLog,
    folder: PathBuf,
    runtime: Handle,
    open: Option<Open>,
}

struct Open {
    index: Arc<Index>,
    /// The log that the index is of, and the last batch in it.
    identity: String,
    position: u64,
    _lock: File,
}

#[derive(Default)]
pub struct Counts {
    pub added: u32,
    pub updated: u32,
    pub unchanged: u32,
}

impl Library {
    pub fn new(log: PaperLog, folder: PathBuf) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let shelf = Shelf {
            log,
            folder,
            runtime: Handle::current(),
            open: None,
        };
        Self {
            shelf: Arc::new(Mutex::new(shelf)),
            cores: Arc::new(Semaphore::new(cores)),
        }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Index) -> outrider_ranking::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_a_core(move |mut shelf| {
            let index = shelf.caught_up()?.index.clone();
            drop(shelf);
            Ok(read(&index)?)
        })
        .await
    }

    /// In the order asked, each once.
    pub async fn get(&self, mut ids: Vec<ArxivId>) -> Result<Vec<Paper>> {
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        self.read(move |index| {
            ids.iter()
                .filter_map(|id| index.get(id).transpose())
                .collect()
        })
        .await
    }

    pub async fn missing(&self, ids: Vec<ArxivId>) -> Result<Vec<ArxivId>> {
        let mut missing = BTreeSet::from_iter(ids.clone());
        for paper in self.get(ids).await? {
            missing.remove(&paper.id);
        }
        Ok(missing.into_iter().collect())
    }

    /// Writes only what is news.
    pub async fn store(&self, papers: Vec<Paper>) -> Result<Counts> {
        self.on_a_core(move |mut shelf| shelf.store(&papers)).await
    }

    async fn on_a_core<T: Send + 'static>(
        &self,
        work: impl FnOnce(MutexGuard<Shelf>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (core, shelf) = (
            self.cores.clone().acquire_owned().await?,
            self.shelf.clone(),
        );
        let working = tokio::task::spawn_blocking(move || {
            let _core = core;
            work(shelf.lock().unwrap_or_else(PoisonError::into_inner))
        });
        working.await?
    }
}

impl Shelf {
    fn caught_up(&mut self) -> Result<&mut Open> {
        let end = self.runtime.block_on(self.log.end())?;
        // The folder may have been deleted, or NATS restored from a backup.
        let is_sound = |open: &Open| {
            open.index.position() == Some(mark(&end.identity, open.position))
                && open.position <= end.position
        };
        let open = match self.open.take().filter(is_sound) {
            Some(open) => open,
            None => Open::new(&self.folder, end.identity, end.position)?,
        };
        let open = self.open.insert(open);
        let mut papers = Vec::new();
        for position in open.position + 1..=end.position {
            papers.extend(self.runtime.block_on(self.log.read(position))?);
            if papers.len() >= PAPERS_PER_COMMIT || position == end.position {
                open.apply(std::mem::take(&mut papers), position)?;
            }
        }
        Ok(open)
    }

    fn store(&mut self, papers: &[Paper]) -> Result<Counts> {
        let (log, runtime) = (self.log.clone(), self.runtime.clone());
        loop {
            let open = self.caught_up()?;
            let (news, counts) = news(&open.index, papers)?;
            if news.is_empty() {
                return Ok(counts);
            }
            if let Some(position) = runtime.block_on(log.append(&news, open.position))? {
                open.apply(news, position)?;
                return Ok(counts);
            }
        }
    }
}

impl Open {
    fn new(folder: &Path, identity: String, end: u64) -> Result<Self> {
        let (lock, folder) = free_slot(folder)
            .with_context(|| format!("cannot keep the paper index in {}", folder.display()))?;
        let index = Index::open(folder)?;
        let kept = index.position().and_then(|mark| {
            let position = mark.strip_prefix(&identity)?.trim().parse().ok();
            position.filter(|position| *position <= end)
        });
        if kept.is_none() {
            index.clear()?;
            index.apply([], &mark(&identity, 0))?;
        }
        Ok(Self {
            index: Arc::new(index),
            identity,
            position: kept.unwrap_or(0),
            _lock: lock,
        })
    }

    fn apply(&mut self, papers: Vec<Paper>, position: u64) -> Result<()> {
        self.index.apply(papers, &mark(&self.identity, position))?;
        self.position = position;
        Ok(())
    }
}

fn mark(identity: &str, position: u64) -> String {
    format!("{identity} {position}")
}

/// Schedulers that share a home each have an index of their own.
fn free_slot(folder: &Path) -> std::io::Result<(File, PathBuf)> {
    fs::create_dir_all(folder)?;
    let mut slot = 0;
    loop {
        let lock = File::create(folder.join(format!("{slot}.lock")))?;
        match lock.try_lock() {
            Ok(()) => return Ok((lock, folder.join(slot.to_string()))),
            Err(TryLockError::WouldBlock) => slot += 1,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// The papers as they should be stored, where that differs from how they are.
fn news(index: &Index, papers: &[Paper]) -> Result<(Vec<Paper>, Counts)> {
    let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for paper in papers {
        by_id.entry(&paper.id).or_default().push(paper.clone());
    }
    let (mut news, mut counts) = (Vec::new(), Counts::default());
    for (id, records) in by_id {
        let stored = index.get(id)?;
        let all = stored.clone().into_iter().chain(records);
        let paper = all.reduce(|known, given| merged(&known, given));
        match stored {
            None => counts.added += 1,
            Some(_) if stored == paper => {
                counts.unchanged += 1;
                continue;
            }
            Some(_) => counts.updated += 1,
        }
        news.extend(paper);
    }
    Ok((news, counts))
}
