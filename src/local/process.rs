//! One background process of the local stack.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::Home;

const POLL: Duration = Duration::from_millis(2);
const PATIENCE: Duration = Duration::from_mins(1);
const MAX_LOG_BYTES: u64 = 10 << 20;

/// What a role says about itself once it is ready.
#[derive(Default, Serialize, Deserialize)]
pub struct Ready {
    pub address: Option<SocketAddr>,
    pub holds_keys: bool,
}

impl Ready {
    pub fn write(&self, file: Option<&Path>) -> Result<()> {
        file.map_or(Ok(()), |file| {
            Ok(fs::write(file, serde_json::to_vec(self)?)?)
        })
    }
}

/// It is running exactly while its pid file is locked, so a recycled pid is never taken for it.
pub struct Process {
    name: &'static str,
    pid_file: PathBuf,
    pub ready_file: PathBuf,
    log: PathBuf,
}

impl Process {
    pub fn new(home: &Home, name: &'static str) -> Self {
        let file = |folder: &str, extension: &str| {
            home.path().join(format!("{folder}/{name}.{extension}"))
        };
        Self {
            name,
            pid_file: file("run", "pid"),
            ready_file: file("run", "ready"),
            log: file("logs", "log"),
        }
    }

    pub fn is_running(&self) -> bool {
        File::open(&self.pid_file).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn pid(&self) -> Option<i32> {
        fs::read_to_string(&self.pid_file)
            .ok()
            .filter(|_| self.is_running())?
            .parse()
            .ok()
    }

    pub fn ready(&self) -> Option<Ready> {
        serde_json::from_slice(
            &fs::read(&self.ready_file)
                .ok()
                .filter(|_| self.is_running())?,
        )
        .ok()
    }

    /// Starts `command` apart from this terminal.
    pub fn spawn(&self, command: &mut Command) -> Result<()> {
        fs::write(&self.ready_file, "")?;
        if self
            .log
            .metadata()
            .is_ok_and(|log| log.len() > MAX_LOG_BYTES)
        {
            fs::rename(&self.log, self.log.with_extension("log.1"))?;
        }
        let log = File::options().create(true).append(true).open(&self.log)?;
        let lock = File::create(&self.pid_file)?;
        lock.lock()?;
        // As its stdin, the locked file stays open for as long as the process lives.
        let spawned = command
            .stdin(lock)
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn();
        let child = spawned.with_context(|| format!("cannot start the local {}", self.name));
        // The command holds a copy of the lock until it is given another stdin.
        command.stdin(std::process::Stdio::null());
        Ok(fs::write(&self.pid_file, child?.id().to_string())?)
    }

    pub async fn wait_for<T>(&self, is_ready: impl Fn() -> Option<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            if let Some(ready) = is_ready() {
                return Ok(ready);
            }
            if !self.is_running() || started.elapsed() > PATIENCE {
                let log = fs::read_to_string(&self.log).unwrap_or_default();
                let last = log
                    .lines()
                    .rfind(|line| !line.trim().is_empty())
                    .unwrap_or("nothing");
                bail!(
                    "The local {} did not start. {} ends with: {last}",
                    self.name,
                    self.log.display()
                );
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Returns whether it was running.
    pub async fn stop(&self) -> Result<bool> {
        let Some(pid) = self.pid().and_then(Pid::from_raw) else {
            return Ok(false);
        };
        for signal in [Signal::TERM, Signal::KILL] {
            kill_process(pid, signal).ok();
            let asked = Instant::now();
            while asked.elapsed() < PATIENCE {
                if !self.is_running() {
                    return Ok(true);
                }
                tokio::time::sleep(POLL).await;
            }
        }
        bail!("The local {} (process {pid}) does not stop.", self.name)
    }
}
