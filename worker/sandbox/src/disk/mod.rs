//! The watchdog for disk space, which Docker cannot limit on a bind mount.

mod scan;

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use self::scan::Usage;
use crate::{Ending, Error, Mount};

const MIN_INTERVAL: Duration = Duration::from_millis(250);
const MAX_INTERVAL: Duration = Duration::from_secs(5);
/// Resting this many times as long as a scan took keeps big trees cheap.
const REST_PER_SCAN: u32 = 10;

/// Empty files use up inodes, so each file counts as a block against the limit.
const BYTES_PER_FILE: u64 = 4096;
const MAX_NEW_FILES: u64 = 1_000_000;

/// A file that is deleted but still open takes space that no scan sees. As a last resort,
/// a container may not run the file system down below this.
const RESERVE_BYTES: u64 = 512 << 20;

/// How far the writable mounts may grow.
pub(crate) struct DiskQuota {
    roots: Vec<PathBuf>,
    ceiling: Usage,
    min_free_bytes: u64,
}

impl DiskQuota {
    pub async fn starting_now(mounts: &[Mount], growth_bytes: u64) -> Result<Self, Error> {
        let roots = writable_roots(mounts);
        let start = scan::measure(roots.clone(), Usage::MAX).await?;
        // A tree that is too deep already gets no credit, and is over at the first look.
        let usage = start.usage.unwrap_or_default();
        let new_files = growth_bytes.div_ceil(BYTES_PER_FILE).min(MAX_NEW_FILES);
        Ok(Self {
            roots,
            ceiling: Usage {
                allocated_bytes: usage.allocated_bytes.saturating_add(growth_bytes),
                apparent_bytes: usage.apparent_bytes.saturating_add(growth_bytes),
                files: usage.files + new_files,
            },
            // On a disk that was nearly full to begin with, small jobs still run.
            min_free_bytes: RESERVE_BYTES.min(start.free_bytes / 2),
        })
    }

    pub async fn is_spent(&self) -> Result<bool, Error> {
        let now = scan::measure(self.roots.clone(), self.ceiling).await?;
        Ok(now.usage.is_none() || now.free_bytes < self.min_free_bytes)
    }

    /// Completes when the quota is spent.
    pub async fn watch(&self) -> Result<Ending, Error> {
        let mut interval = MIN_INTERVAL;
        loop {
            sleep(interval).await;
            let started = Instant::now();
            if self.is_spent().await? {
                return Ok(Ending::DiskFull);
            }
            interval = (started.elapsed() * REST_PER_SCAN).clamp(MIN_INTERVAL, MAX_INTERVAL);
        }
    }
}

/// Leaves out a source inside another, which would be counted twice.
fn writable_roots(mounts: &[Mount]) -> Vec<PathBuf> {
    let writable = mounts.iter().filter(|mount| mount.writable);
    let mut roots: Vec<_> = writable.map(|mount| mount.source.clone()).collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    use super::*;

    const LIMIT: usize = 100_000;

    async fn quota(sources: &[&Path]) -> DiskQuota {
        let mount = |source: &&Path| Mount {
            source: source.into(),
            target: String::new(),
            writable: true,
        };
        let mounts: Vec<_> = sources.iter().map(mount).collect();
        DiskQuota::starting_now(&mounts, LIMIT as u64)
            .await
            .unwrap()
    }

    async fn is_spent_by(change: impl FnOnce(&Path)) -> bool {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("old"), [1; 3 * LIMIT]).unwrap();
        File::create(dir.path().join("old-sparse"))
            .unwrap()
            .set_len(1 << 30)
            .unwrap();
        fs::create_dir(dir.path().join("sub")).unwrap();
        let quota = quota(&[&dir.path().join("sub"), dir.path()]).await;
        change(dir.path());
        quota.is_spent().await.unwrap()
    }

    #[tokio::test]
    async fn only_growth_counts_and_only_once() {
        let write =
            |bytes| move |dir: &Path| fs::write(dir.join("sub/new"), vec![1; bytes]).unwrap();
        assert!(!is_spent_by(write(LIMIT * 3 / 4)).await);
        assert!(is_spent_by(write(LIMIT + 1)).await);
        assert!(
            !is_spent_by(|dir| fs::hard_link(dir.join("old"), dir.join("twin")).unwrap()).await
        );
    }

    #[tokio::test]
    async fn symlinks_are_not_followed() {
        let outside = tempfile::tempdir().unwrap();
        fs::write(outside.path().join("big"), [1; 2 * LIMIT]).unwrap();
        assert!(!is_spent_by(|dir| symlink(outside.path(), dir.join("link")).unwrap()).await);
    }

    #[tokio::test]
    async fn sparse_files_count_when_made_and_when_filled() {
        let make = |dir: &Path| {
            File::create(dir.join("new"))
                .unwrap()
                .set_len(1 << 30)
                .unwrap()
        };
        assert!(is_spent_by(make).await);
        let fill = |dir: &Path| fs::write(dir.join("old-sparse"), [1; 2 * LIMIT]).unwrap();
        assert!(is_spent_by(fill).await);
    }

    #[tokio::test]
    async fn empty_files_count() {
        let litter =
            |dir: &Path| (0..50).for_each(|n| fs::write(dir.join(n.to_string()), "").unwrap());
        assert!(is_spent_by(litter).await);
    }

    #[tokio::test]
    async fn an_unreadable_folder_is_measured_and_left_as_it_was() {
        let dir = tempfile::tempdir().unwrap();
        let quota = quota(&[dir.path()]).await;
        let hidden = dir.path().join("hidden");
        fs::create_dir(&hidden).unwrap();
        fs::write(hidden.join("big"), [1; 2 * LIMIT]).unwrap();
        fs::set_permissions(&hidden, Permissions::from_mode(0o000)).unwrap();

        assert!(quota.is_spent().await.unwrap());
        assert_eq!(hidden.metadata().unwrap().permissions().mode() & 0o777, 0);
        fs::set_permissions(&hidden, Permissions::from_mode(0o700)).unwrap();
    }

    #[tokio::test]
    async fn nesting_too_deep_to_measure_counts_as_full() {
        let dir = tempfile::tempdir().unwrap();
        let mut quota = quota(&[dir.path()]).await;
        quota.ceiling = Usage::MAX;
        fs::create_dir_all(dir.path().join("d/".repeat(scan::MAX_DEPTH))).unwrap();
        assert!(!quota.is_spent().await.unwrap());
        fs::create_dir_all(dir.path().join("d/".repeat(scan::MAX_DEPTH + 1))).unwrap();
        assert!(quota.is_spent().await.unwrap());
    }

    #[tokio::test]
    async fn eating_into_the_reserve_counts_as_full() {
        let dir = tempfile::tempdir().unwrap();
        let mut quota = quota(&[dir.path()]).await;
        assert!(!quota.is_spent().await.unwrap());
        quota.min_free_bytes = u64::MAX;
        assert!(quota.is_spent().await.unwrap());
    }
}
