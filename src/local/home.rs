use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use outrider_proto::RunId;
use outrider_proto::credentials::read_or_create_secret;

/// Each is private, even if the user chose a home that others can list.
const FOLDERS: [&str; 6] = ["cache", "logs", "nats", "results", "run", "workers"];

/// `OUTRIDER_HOME`: all that Outrider keeps on this machine.
#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn open() -> Result<Self> {
        let variable = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let state = || {
            variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        };
        let path = variable("OUTRIDER_HOME").or_else(|| Some(state()?.join("outrider")));
        Self::at(&path.context("There is no home folder. Set OUTRIDER_HOME")?)
    }

    pub(super) fn at(path: &Path) -> Result<Self> {
        let created = FOLDERS.iter().try_for_each(|name| {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(path.join(name))
        });
        let real = created.and_then(|()| path.canonicalize());
        Ok(Self(real.with_context(|| {
            format!(
                "{} cannot be used. Set OUTRIDER_HOME to a folder of your own",
                path.display()
            )
        })?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn api_token(&self) -> Result<String> {
        self.token("api.token")
    }

    pub(super) fn token(&self, file: &str) -> Result<String> {
        let fresh: String = (0..4).map(|_| RunId::random().to_string()).collect();
        let stored = read_or_create_secret(&self.0.join(file), fresh.as_bytes())?;
        Ok(String::from_utf8_lossy(&stored).trim().into())
    }
}
