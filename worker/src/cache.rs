//! Small things on the worker's disk that can be fetched again. Trouble here is only a miss.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct Shelf(PathBuf);

impl Shelf {
    pub fn new(home: &Path, name: &str) -> Self {
        Self(home.join("cache").join(name))
    }

    /// Each release has its own entries, so none needs to read another's.
    fn file(&self, key: &str) -> PathBuf {
        let key = format!("{} {key}", env!("CARGO_PKG_VERSION"));
        self.0.join(hex::encode(digest(&SHA256, key.as_bytes())))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_reader(BufReader::new(File::open(self.file(key)).ok()?)).ok()
    }

    pub fn put(&self, key: &str, value: &impl Serialize) {
        let write = || {
            fs::create_dir_all(&self.0)?;
            self.remove_old()?;
            let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(&self.0)?);
            serde_json::to_writer(&mut file, value)?;
            file.into_inner()?.persist(self.file(key))?;
            io::Result::Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!(%error, "cannot write to the cache");
        }
    }

    fn remove_old(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)?.flatten() {
            let written = entry.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                // Another run may have been first.
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }
}
