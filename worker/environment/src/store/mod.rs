//! The cache on disk.
//!
//! An entry is a folder that moves from `building/` to `ready/` to `spent/`. A `flock` on the
//! folder itself follows it through these moves, and ends with its holder: a builder or an evictor
//! holds it alone, and users share it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use outrider_sandbox::tree;
use ring::digest::{self, SHA256};
use serde::{Deserialize, Serialize};

const BUILDING: &str = "building";
const READY: &str = "ready";
const SPENT: &str = "spent";
const RECORD: &str = "record.json";
const FAILURE_LIFE: Duration = Duration::from_hours(24);
const LOCK_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Store {
    root: PathBuf,
    max_bytes: u64,
}

/// What is known of an entry. It lies outside the folders that containers see.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub bytes: u64,
    /// What the entry's script reported.
    pub said: Vec<String>,
    /// The repository's folders that got a `node_modules`.
    pub node_folders: Vec<String>,
    /// Why it is incomplete. Such an entry is built again after [`FAILURE_LIFE`].
    pub failure: Option<String>,
}

/// An entry that stays while this is held. One that is not published goes with it.
pub(crate) struct Entry {
    pub record: Record,
    path: PathBuf,
    is_published: bool,
    lock: File,
    store: Store,
}

pub(crate) enum Claim {
    Cached(Entry),
    /// An empty folder, and the sole right to fill it.
    Vacant(Entry),
}

pub(crate) fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = digest::Context::new(&SHA256);
    for part in parts {
        hash.update(&part.len().to_le_bytes());
        hash.update(part.as_bytes());
    }
    hex::encode(&hash.finish().as_ref()[..16])
}

impl Store {
    pub fn new(root: &Path, max_bytes: u64) -> Self {
        Self {
            root: path::absolute(root).unwrap_or_else(|_| root.into()),
            max_bytes,
        }
    }

    /// Waits while somebody else builds the entry, and calls `on_wait` if that happens.
    pub async fn claim(&self, key: &str, on_wait: impl FnOnce()) -> Result<Claim> {
        let failed = || format!("cannot use the cache in {}", self.root.display());
        let mut on_wait = Some(on_wait);
        loop {
            if let Some(claim) = self.try_claim(key).with_context(failed)? {
                return Ok(claim);
            }
            on_wait.take().into_iter().for_each(|on_wait| on_wait());
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    fn try_claim(&self, key: &str) -> io::Result<Option<Claim>> {
        let ready = self.root.join(READY).join(key);
        if is_old_failure(&ready) {
            self.discard_unless_held(&ready)?;
        }
        if let Some(lock) = lock(&ready, File::try_lock_shared)? {
            let Some(record) = read_record(&ready) else {
                return self.discard(&ready).map(|_| None);
            };
            lock.set_modified(SystemTime::now())?;
            return Ok(Some(Claim::Cached(self.entry(ready, lock, Some(record)))));
        }
        let building = self.root.join(BUILDING).join(key);
        for folder in [&self.root.join(READY), &self.root.join(SPENT), &building] {
            // Installs hold private packages, and a socket that sends credentials.
            let mut private = DirBuilder::new();
            private.recursive(true).mode(0o700).create(folder)?;
        }
        let Some(lock) = lock(&building, File::try_lock)? else {
            return Ok(None);
        };
        // A dead builder's container may still write, so its folder is never used again.
        let is_vacant = fs::read_dir(&building)?.next().is_none() && !ready.exists();
        let entry = self.entry(building, lock, None);
        Ok(is_vacant.then_some(Claim::Vacant(entry)))
    }

    fn entry(&self, path: PathBuf, lock: File, record: Option<Record>) -> Entry {
        Entry {
            is_published: record.is_some(),
            record: record.unwrap_or_default(),
            path,
            lock,
            store: self.clone(),
        }
    }

    /// Evicts the entries that were used longest ago until the rest fit, and sweeps up after
    /// dead processes. Whatever is in use stays.
    pub fn trim(&self) -> Result<()> {
        let mut entries = Vec::new();
        for path in self.list(READY) {
            if let Ok(used) = path.metadata().and_then(|found| found.modified()) {
                entries.push((used, read_record(&path).unwrap_or_default().bytes, path));
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries {
            if total > self.max_bytes && self.discard_unless_held(&path)? {
                total -= bytes;
            }
        }
        for path in self.list(BUILDING) {
            self.discard_unless_held(&path)?;
        }
        for path in self.list(SPENT) {
            if let Some(_lock) = lock(&path, File::try_lock)? {
                remove(&path);
            }
        }
        Ok(())
    }

    fn list(&self, stage: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root.join(stage)).into_iter().flatten();
        entries.flatten().map(|entry| entry.path()).collect()
    }

    fn discard_unless_held(&self, path: &Path) -> io::Result<bool> {
        match lock(path, File::try_lock)? {
            Some(_lock) => self.discard(path).map(|_| true),
            None => Ok(false),
        }
    }

    fn discard(&self, path: &Path) -> io::Result<PathBuf> {
        let name = format!("{:032x}", rand::random::<u128>());
        let spent = self.root.join(SPENT).join(name);
        fs::rename(path, &spent).map(|()| spent)
    }
}

impl Entry {
    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Notes its size. No container may be writing to it.
    pub fn measure(&mut self) -> io::Result<()> {
        let mut bytes = 0;
        tree::walk(&self.path, |_, found| {
            let names = if found.is_dir() { 1 } else { found.nlink() };
            bytes += found.blocks() * 512 / names.max(1);
            Ok(true)
        })?;
        self.record.bytes = bytes;
        Ok(())
    }

    /// Makes a built and measured entry available to all.
    pub fn publish(mut self) -> Result<Self> {
        fs::write(self.path(RECORD), serde_json::to_vec(&self.record)?)?;
        // A power cut must not leave a ready entry with empty files.
        rustix::fs::syncfs(&self.lock)?;
        let key = self.path.file_name().unwrap_or_default();
        let ready = self.store.root.join(READY).join(key);
        fs::rename(&self.path, &ready)?;
        (self.path, self.is_published) = (ready, true);
        self.lock.lock_shared()?;
        Ok(self)
    }

    /// Keeps a half-built entry for its holder alone, and lets others try again.
    pub fn withhold(mut self) -> Result<Self> {
        self.path = self.store.discard(&self.path)?;
        Ok(self)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if !self.is_published
            && let Ok(spent) = self.store.discard(&self.path)
        {
            // What this leaves, the next trim removes.
            std::thread::spawn(move || remove(&spent));
        }
    }
}

/// `None` if the folder is missing, is held against this kind of lock, or moved meanwhile.
fn lock(path: &Path, take: fn(&File) -> Result<(), TryLockError>) -> io::Result<Option<File>> {
    let folder = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    match take(&folder) {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(error),
    }
    let inode = folder.metadata()?.ino();
    let is_in_place = path.metadata().is_ok_and(|found| found.ino() == inode);
    Ok(is_in_place.then_some(folder))
}

fn read_record(entry: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(entry.join(RECORD)).ok()?).ok()
}

fn is_old_failure(entry: &Path) -> bool {
    let age = || {
        entry
            .join(RECORD)
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .ok()
    };
    age() > Some(FAILURE_LIFE) && read_record(entry).is_some_and(|record| record.failure.is_some())
}

fn remove(path: &Path) {
    if let Err(error) = tree::remove(path) {
        tracing::debug!(%error, ?path, "a spent environment is left for the next sweep");
    }
}

#[cfg(test)]
mod tests;
