//! One git command.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;

use anyhow::Context;
use outrider_proto::text::one_line;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::halt::Halt;

/// What git prints when the fault is the network's or the server's, and may pass.
const PASSING_FAULTS: &[&str] = &[
    "returned error: 5",
    "returned error: 429",
    "HTTP 5",
    "HTTP 429",
    "Could not resolve",
    "Failed to connect",
    "Connection reset",
    "Empty reply",
    "early EOF",
    "Operation too slow",
    "timed out",
    "RPC failed; curl",
];

pub struct Git {
    command: Command,
    subcommand: &'static str,
    input: Vec<u8>,
}

#[derive(Debug)]
pub struct Failure {
    subcommand: &'static str,
    said: String,
}

impl Git {
    pub fn new(git_dir: &Path, settings: &[&str], subcommand: &'static str) -> Self {
        let mut command = Command::from(outrider_git::command(git_dir));
        command
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .arg(subcommand);
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        Self {
            command,
            subcommand,
            input: Vec::new(),
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn with(mut self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        configure(&mut self.command);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = input.into();
        self
    }

    #[tracing::instrument(name = "git", skip_all, fields(command = self.subcommand))]
    pub async fn bytes(mut self) -> Result<Vec<u8>, Failure> {
        let failure = |said| Failure {
            subcommand: self.subcommand,
            said,
        };
        let ran = async {
            let mut child = self
                .command
                .spawn()
                .context("it cannot be started; install git")?;
            let stdin = child.stdin.take();
            // If git stops reading, its exit status says why.
            let feed = async { stdin?.write_all(&self.input).await.ok() };
            anyhow::Ok(tokio::join!(feed, child.wait_with_output()).1?)
        };
        let output = ran.await.map_err(|error| failure(format!("{error:#}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(failure(String::from_utf8_lossy(&output.stderr).into()))
    }

    pub async fn text(self) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.bytes().await?)
            .trim_end()
            .into())
    }

    pub async fn run(self) -> Result<(), Failure> {
        self.bytes().await.map(drop)
    }
}

impl Failure {
    pub fn says(&self, words: &str) -> bool {
        self.said.contains(words)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "`git {}` failed: {}",
            self.subcommand,
            one_line(&self.said, 1500)
        )
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        if PASSING_FAULTS.iter().any(|fault| failure.says(fault)) {
            Halt::unavailable(failure)
        } else {
            anyhow::anyhow!("{failure}").into()
        }
    }
}
