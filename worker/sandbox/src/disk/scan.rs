//! Measures trees that a hostile process is changing at the same time.
//!
//! Every step is relative to an open folder and follows no symlink, so swapping a folder
//! for a link cannot lead the scan, or its `chmod`, out of the tree.

use std::collections::HashSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use rustix::path::Arg;

use crate::Error;

/// Each level holds two file descriptors.
pub(super) const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// What the files take on disk.
    pub allocated_bytes: u64,
    /// What reading them would yield, which for a sparse file is far more.
    pub apparent_bytes: u64,
    pub files: u64,
}

impl Usage {
    pub const MAX: Self = Self {
        allocated_bytes: u64::MAX,
        apparent_bytes: u64::MAX,
        files: u64::MAX,
    };

    fn exceeds(&self, ceiling: &Self) -> bool {
        self.allocated_bytes > ceiling.allocated_bytes
            || self.apparent_bytes > ceiling.apparent_bytes
            || self.files > ceiling.files
    }
}

pub(super) struct Measurement {
    /// `None` if the trees are over the ceiling, or nested deeper than [`MAX_DEPTH`].
    pub usage: Option<Usage>,
    /// On the fullest of the roots' file systems.
    pub free_bytes: u64,
}

/// Stops early once past `ceiling`.
pub(super) async fn measure(roots: Vec<PathBuf>, ceiling: Usage) -> Result<Measurement, Error> {
    tokio::task::spawn_blocking(move || measure_blocking(&roots, ceiling))
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

fn measure_blocking(roots: &[PathBuf], ceiling: Usage) -> Result<Measurement, Error> {
    let mut scan = Scan {
        usage: Usage::default(),
        ceiling,
        seen: HashSet::new(),
    };
    let mut free_bytes = u64::MAX;
    for root in roots {
        let failed = |errno: Errno| Error::Mount {
            path: root.clone(),
            source: errno.into(),
        };
        let space = fs::statvfs(root).map_err(failed)?;
        free_bytes = free_bytes.min(space.f_bavail.saturating_mul(space.f_frsize));
        match scan.visit(CWD, root.as_path(), 0) {
            Ok(()) => {}
            Err(Halt::Over) => {
                return Ok(Measurement {
                    usage: None,
                    free_bytes,
                });
            }
            Err(Halt::Failed(errno)) => return Err(failed(errno)),
        }
    }
    Ok(Measurement {
        usage: Some(scan.usage),
        free_bytes,
    })
}

enum Halt {
    Over,
    Failed(Errno),
}

impl From<Errno> for Halt {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno)
    }
}

struct Scan {
    usage: Usage,
    ceiling: Usage,
    /// Files with several names, whose bytes count once.
    seen: HashSet<(u64, u64)>,
}

impl Scan {
    fn visit(
        &mut self,
        parent: BorrowedFd<'_>,
        name: impl Arg + Copy,
        depth: usize,
    ) -> Result<(), Halt> {
        let mut visit = || {
            let stat = fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?;
            self.count(&stat);
            if self.usage.exceeds(&self.ceiling) || depth > MAX_DEPTH {
                return Err(Halt::Over);
            }
            if FileType::from_raw_mode(stat.st_mode).is_dir() {
                let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                let folder = fs::openat(parent, name, flags, Mode::empty())?;
                with_access(folder.as_fd(), || {
                    self.visit_children(folder.as_fd(), depth)
                })?;
            }
            Ok(())
        };
        match visit() {
            // Deleted or replaced since it was listed.
            Err(Halt::Failed(Errno::NOENT | Errno::NOTDIR)) => Ok(()),
            other => other,
        }
    }

    fn visit_children(&mut self, folder: BorrowedFd<'_>, depth: usize) -> Result<(), Halt> {
        let listing = fs::openat(
            folder,
            c".",
            OFlags::RDONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        for entry in Dir::new(listing)? {
            let entry = entry?;
            if ![c".", c".."].contains(&entry.file_name()) {
                self.visit(folder, entry.file_name(), depth + 1)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, stat: &Stat) {
        let usage = &mut self.usage;
        usage.files += 1;
        if stat.st_nlink == 1 || self.seen.insert((stat.st_dev, stat.st_ino)) {
            usage.allocated_bytes += stat.st_blocks.unsigned_abs() * 512;
            usage.apparent_bytes = usage
                .apparent_bytes
                .saturating_add(stat.st_size.unsigned_abs());
        }
    }
}

/// Runs `read` with the folder readable. A container that shares the worker's uid can
/// lock a folder against it, and the worker, as the owner, can unlock it for a moment.
fn with_access(
    folder: BorrowedFd<'_>,
    read: impl FnOnce() -> Result<(), Halt>,
) -> Result<(), Halt> {
    let needed = Mode::RUSR | Mode::XUSR;
    let stat = fs::fstat(folder)?;
    let mode = Mode::from_raw_mode(stat.st_mode);
    if mode.contains(needed) || stat.st_uid != rustix::process::geteuid().as_raw() {
        return read();
    }
    // `fchmod` does not take an O_PATH descriptor.
    let path = format!("/proc/self/fd/{}", folder.as_raw_fd());
    fs::chmod(&path, mode | needed)?;
    let result = read();
    fs::chmod(&path, mode)?;
    result
}
