//! Keys and the endpoints that go with them: read from the environment, and sealed for a worker.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use crypto_box::aead::OsRng;
use secrecy::{ExposeSecret, SecretString};

use crate::{BadInput, RunId, bad_input};

/// Each may also be given as `NAME_FILE`, the path of a file that holds it.
pub const SECRET_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ZAI_API_KEY",
    "MOONSHOT_API_KEY",
    "OPENROUTER_API_KEY",
    "OUTRIDER_GITHUB_TOKEN",
    "GITHUB_APP_PRIVATE_KEY",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "REMYX_API_KEY",
    "REMYXAI_API_KEY",
];

/// These travel with the keys, because they say where a key may be sent.
const SETTING_VARIABLES: &[&str] = &[
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_MODEL",
    "GITHUB_API_URL",
    "GITHUB_APP_ID",
    "REMYX_API_BASE",
];

const MAX_KEY_FILE_BYTES: u64 = 16_384;

#[derive(Debug, Clone, Default)]
pub struct Credentials(BTreeMap<String, SecretString>);

impl Credentials {
    /// Every variable that [`Self::from_env`] reads.
    pub fn variable_names() -> impl Iterator<Item = String> {
        let files = SECRET_VARIABLES.iter().map(|name| format!("{name}_FILE"));
        let plain = SECRET_VARIABLES.iter().chain(SETTING_VARIABLES);
        plain.map(|name| name.to_string()).chain(files)
    }

    pub fn from_env() -> Result<Self, BadInput> {
        let mut credentials = Self::default();
        for name in SECRET_VARIABLES.iter().chain(SETTING_VARIABLES) {
            credentials.set(name, &std::env::var(name).unwrap_or_default());
        }
        for name in SECRET_VARIABLES {
            if let Some(file) =
                std::env::var_os(format!("{name}_FILE")).filter(|file| !file.is_empty())
            {
                credentials.set_from_file(name, file.as_ref())?;
            }
        }
        Ok(credentials)
    }

    /// A blank value leaves `name` as it was.
    pub fn set(&mut self, name: &str, value: &str) {
        if !value.trim().is_empty() {
            self.0.insert(name.into(), value.trim().into());
        }
    }

    pub fn set_from_file(&mut self, name: &str, file: &Path) -> Result<(), BadInput> {
        // The path is not quoted: people paste the key itself here by mistake.
        let value = crate::text::read_file(file, MAX_KEY_FILE_BYTES).map_err(|error| {
            bad_input!("The file given for {name} cannot be read: {error}. Check its path.")
        })?;
        self.set(name, &value);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(ExposeSecret::expose_secret)
    }

    /// The values that must never appear in anything that leaves.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        SECRET_VARIABLES
            .iter()
            .filter_map(|name| self.get(name))
            .map(String::from)
    }
}

/// The key pair of the workers under one home folder.
pub struct WorkerKey(crypto_box::SecretKey);

impl WorkerKey {
    pub fn load_or_create(home: &Path) -> anyhow::Result<Self> {
        let path = home.join("worker.key");
        let bytes = read_or_create_secret(
            &path,
            &crypto_box::SecretKey::generate(&mut OsRng).to_bytes(),
        )?;
        let key = crypto_box::SecretKey::from_slice(&bytes).map_err(|_| {
            anyhow!(
                "{} is damaged. Delete it, and a new one is made.",
                path.display()
            )
        })?;
        Ok(Self(key))
    }

    /// Key material for deriving values that nobody else can predict.
    pub fn secret_bytes(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    /// A libsodium sealed box. It names the run, so that it is of no use in another.
    pub fn seal(&self, run: &RunId, credentials: &Credentials) -> anyhow::Result<String> {
        let values: BTreeMap<_, _> = credentials
            .0
            .iter()
            .map(|(name, value)| (name, value.expose_secret()))
            .collect();
        let sealed = self
            .0
            .public_key()
            .seal(&mut OsRng, &serde_json::to_vec(&(run, values))?);
        Ok(BASE64_STANDARD.encode(sealed.map_err(|_| anyhow!("cannot seal the run's keys"))?))
    }

    pub fn unseal(&self, run: &RunId, sealed: &str) -> Result<Credentials, BadInput> {
        let open = || {
            let plain = self.0.unseal(&BASE64_STANDARD.decode(sealed).ok()?).ok()?;
            let (sealed_for, values): (RunId, BTreeMap<String, String>) =
                serde_json::from_slice(&plain).ok()?;
            let values = values.into_iter().map(|(name, value)| (name, value.into()));
            (sealed_for == *run).then(|| Credentials(values.collect()))
        };
        open().ok_or_else(|| {
            bad_input!("This run's keys were not sealed for this run and worker. Submit it again.")
        })
    }
}

/// Reads a file that only this user can read, making it from `fresh` first if it is absent.
pub fn read_or_create_secret(path: &Path, fresh: &[u8]) -> anyhow::Result<Vec<u8>> {
    let create = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(fresh)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(raced) if raced.error.kind() != io::ErrorKind::AlreadyExists => Err(raced.error),
            _ => Ok(()),
        }
    };
    if !path.exists() {
        create().with_context(|| format!("cannot create {}", path.display()))?;
    }
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealed_keys_open_only_for_their_run_and_worker() {
        let (home, other_home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let key = |home: &tempfile::TempDir| WorkerKey::load_or_create(home.path()).unwrap();
        let mut credentials = Credentials::default();
        credentials.set("GH_TOKEN", " opensesame\n");
        let run = RunId::random();
        let sealed = key(&home).seal(&run, &credentials).unwrap();

        let opened = key(&home).unseal(&run, &sealed).unwrap();
        assert_eq!(opened.get("GH_TOKEN"), Some("opensesame"));
        assert!(!format!("{opened:?}").contains("opensesame"));
        assert!(key(&home).unseal(&RunId::random(), &sealed).is_err());
        assert!(key(&other_home).unseal(&run, &sealed).is_err());
    }
}
