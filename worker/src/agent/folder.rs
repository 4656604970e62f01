//! What a session leaves on the worker's disk.

use std::fs;
use std::path::PathBuf;

use outrider_gateway::Usage;
use serde::{Deserialize, Serialize};

use super::SessionEnd;
use crate::workspace::Workspace;

const RESULT_FILE: &str = "result.json";
const TRANSCRIPT_FILE: &str = "transcript.jsonl";

/// Written to the worker's disk the moment a session ends, so that a crash before the stage's
/// result reaches NATS does not pay for the session again.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub(super) end: SessionEnd,
    pub usage: Usage,
}

pub struct SessionFolder(PathBuf);

impl SessionFolder {
    pub fn of(workspace: &Workspace, name: &str) -> Self {
        Self(workspace.sessions().join(name))
    }

    pub fn all(workspace: &Workspace) -> impl Iterator<Item = Self> {
        fs::read_dir(workspace.sessions())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| Self(entry.path()))
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().display().to_string()
    }

    /// The folder for the gateway's socket.
    pub(super) fn door(&self) -> PathBuf {
        self.0.join("door")
    }

    pub fn has_begun(&self) -> bool {
        self.transcript().exists()
    }

    pub fn transcript(&self) -> PathBuf {
        self.0.join(TRANSCRIPT_FILE)
    }

    /// The name that the transcript has among the run's artifacts.
    pub fn artifact_name(&self) -> String {
        format!("{}-{TRANSCRIPT_FILE}", self.name())
    }

    pub fn receipt(&self) -> Option<Receipt> {
        serde_json::from_slice(&fs::read(self.0.join(RESULT_FILE)).ok()?).ok()
    }

    pub(super) fn write_receipt(&self, end: SessionEnd, usage: Usage) -> std::io::Result<()> {
        let unfinished = self.0.join("result.tmp");
        fs::write(&unfinished, serde_json::to_vec(&Receipt { end, usage })?)?;
        fs::rename(unfinished, self.0.join(RESULT_FILE))
    }

    pub fn remove(&self) -> std::io::Result<()> {
        outrider_sandbox::tree::remove(&self.0)
    }
}
