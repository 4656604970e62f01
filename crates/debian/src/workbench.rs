use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

const SCRATCH_PREFIX: &str = "scratch-";
const LOCK_RETRY: Duration = Duration::from_millis(100);

/// The sole right to install one thing, with a private scratch folder to do it in.
///
/// The kernel releases the lock when its holder dies, and the next holder sweeps up.
pub struct Workbench {
    place: PathBuf,
    // Declared before the lock, so that it is deleted before the lock is released.
    scratch: TempDir,
    _lock: File,
}

impl Workbench {
    /// Locks the folder `place`, and calls `on_wait` first if somebody else holds it.
    pub async fn claim(place: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let claim = async {
            let place = path::absolute(place)?;
            fs::create_dir_all(&place)?;
            let lock = lock(&place.join("lock"), on_wait).await?;
            sweep(&place)?;
            let scratch = tempfile::Builder::new()
                .prefix(SCRATCH_PREFIX)
                // Mirror credentials pass through here.
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(&place)?;
            anyhow::Ok(Self {
                place,
                scratch,
                _lock: lock,
            })
        };
        let failed = || format!("cannot work in {}", place.display());
        claim.await.with_context(failed)
    }

    /// The locked folder, as an absolute path.
    pub fn place(&self) -> &Path {
        &self.place
    }

    /// A folder that starts empty and is deleted with the workbench.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

/// Polls, because a thread blocked on the lock could not be cancelled.
async fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    let file = File::create(path)?;
    let mut on_wait = Some(on_wait);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                if let Some(on_wait) = on_wait.take() {
                    on_wait();
                }
                tokio::time::sleep(LOCK_RETRY).await;
            }
        }
    }
}

fn sweep(place: &Path) -> Result<()> {
    for entry in fs::read_dir(place)? {
        let entry = entry?;
        // A killed holder's child may still be writing. That costs only space.
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(SCRATCH_PREFIX)
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::warn!(%error, path = ?entry.path(), "cannot delete an old scratch folder");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_second_claim_waits_for_the_first() {
        let place = tempfile::tempdir().unwrap();
        let first = Workbench::claim(place.path(), || panic!("it is free"))
            .await
            .unwrap();
        let first_scratch = first.scratch().to_owned();
        let mut waited = false;
        let release = || {
            waited = true;
            drop(first);
        };
        let second = Workbench::claim(place.path(), release).await.unwrap();
        assert!(waited);
        assert!(!first_scratch.exists());
        assert!(second.scratch().exists());
    }

    #[tokio::test]
    async fn a_dead_holders_scratch_is_swept() {
        let place = tempfile::tempdir().unwrap();
        let leftover = place.path().join("scratch-dead");
        fs::create_dir_all(leftover.join("half")).unwrap();
        Workbench::claim(place.path(), || ()).await.unwrap();
        assert!(!leftover.exists());
    }
}
