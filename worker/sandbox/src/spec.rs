//! What to run, and how it ended.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One command in one fresh container.
#[derive(Clone)]
pub struct Spec {
    /// An image that Docker already has. It must contain `/usr/bin/timeout`.
    pub image: String,
    pub command: Vec<String>,
    /// Added to the image's own variables. Nothing is inherited from the worker.
    pub env: Vec<(String, String)>,
    pub stdin: Vec<u8>,
    pub working_dir: String,
    pub user: User,
    pub mounts: Vec<Mount>,
    pub owner: Owner,
    pub limits: Limits,
}

/// The account that a container runs as. Writable mounts must belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

impl User {
    /// By convention `nonroot` in container images, and unused on hosts.
    const UNPRIVILEGED: u32 = 65532;

    /// The worker's own account, so that it can clean up what the container writes.
    /// Root, which can clean up anything, gets a fixed unprivileged one.
    pub fn for_this_process() -> Self {
        let unless_root = |id| if id == 0 { Self::UNPRIVILEGED } else { id };
        Self {
            uid: unless_root(rustix::process::geteuid().as_raw()),
            gid: unless_root(rustix::process::getegid().as_raw()),
        }
    }
}

/// A host file or folder, shown inside the container.
#[derive(Clone, Debug)]
pub struct Mount {
    /// An absolute path that exists and is not a symlink.
    pub source: PathBuf,
    pub target: String,
    pub writable: bool,
}

/// Whose container this is. Stored as labels, so that a reaper can tell after a crash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub installation: String,
    pub worker: String,
    pub run: String,
    pub attempt: u32,
}

impl Owner {
    pub(crate) const INSTALLATION: &str = "outrider.installation";
    const WORKER: &str = "outrider.worker";
    const RUN: &str = "outrider.run";
    const ATTEMPT: &str = "outrider.attempt";

    pub(crate) fn labels(&self) -> HashMap<String, String> {
        HashMap::from([
            (Self::INSTALLATION.into(), self.installation.clone()),
            (Self::WORKER.into(), self.worker.clone()),
            (Self::RUN.into(), self.run.clone()),
            (Self::ATTEMPT.into(), self.attempt.to_string()),
        ])
    }

    pub(crate) fn from_labels(mut labels: HashMap<String, String>) -> Option<Self> {
        Some(Self {
            installation: labels.remove(Self::INSTALLATION)?,
            worker: labels.remove(Self::WORKER)?,
            run: labels.remove(Self::RUN)?,
            attempt: labels.get(Self::ATTEMPT)?.parse().ok()?,
        })
    }
}

/// What one container may use. None of these may be zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub time: Duration,
    /// Includes the contents of `/tmp`, `/dev/shm` and the home folder. There is no swap.
    pub memory_bytes: u64,
    /// Processes and threads together.
    pub pids: u32,
    /// Lowered to the number of CPUs that the host has.
    pub cpus: f64,
    /// How much the writable mounts may grow together, and the size of any one file.
    pub disk_bytes: u64,
    /// Stdout and stderr together.
    pub output_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_hours(1),
            memory_bytes: 8 * GIB,
            pids: 4096,
            cpus: 4.0,
            disk_bytes: 20 * GIB,
            output_bytes: 256 * MIB,
        }
    }
}

/// The result of a container that ran.
#[derive(Clone, Debug)]
pub struct Exit {
    pub ending: Ending,
    /// The last 16 KiB of stderr.
    pub stderr_tail: String,
}

/// Why a container ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The command ended by itself, with this status.
    Exited(i64),
    TimedOut,
    /// The caller's `stop` future completed.
    Stopped,
    OutOfMemory,
    TooManyProcesses,
    DiskFull,
    TooMuchOutput,
}
