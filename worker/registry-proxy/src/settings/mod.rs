//! Finds the registries in the settings of this machine's package managers.

mod cargo;
mod conda;
mod go;
mod netrc;
mod npm;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow};

use crate::registry::Transport;
use crate::{Kind, Registry};

/// Variables, and through them the files of package managers. Files are read at each call.
#[derive(Clone)]
pub struct Settings {
    variables: BTreeMap<String, String>,
    etc: PathBuf,
}

impl Settings {
    /// This process's variables, and the system's files.
    pub fn from_env() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self {
            variables: env::vars_os().filter_map(text).collect(),
            etc: "/etc".into(),
        }
    }

    /// Nothing but the files in `home`, and the system's in its `etc` folder.
    pub fn in_home(home: &Path) -> Self {
        Self {
            variables: [("HOME".into(), home.display().to_string())].into(),
            etc: home.join("etc"),
        }
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.insert(variable.into(), value.into());
        self
    }

    /// The registries of one kind, the default one first.
    pub fn registries(&self, kind: Kind) -> Result<Vec<Registry>> {
        let read = || {
            let (mut registries, transport) = match kind {
                Kind::Pypi => python::read(self),
                Kind::Cargo => cargo::read(self),
                Kind::Npm => npm::read(self),
                Kind::Go => go::read(self),
                Kind::Conda => conda::read(self),
            }?;
            for (position, registry) in registries.iter_mut().enumerate() {
                registry.position = position;
                registry.transport = transport.clone();
                if matches!(kind, Kind::Pypi | Kind::Go | Kind::Conda) {
                    netrc::log_in(self, registry)?;
                }
            }
            anyhow::Ok(registries)
        };
        read().with_context(|| format!("cannot follow the worker's {kind} registry settings"))
    }

    fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?;
        (!value.is_empty()).then(|| value.clone())
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.variable(variable).map(PathBuf::from)
    }

    fn at_home(&self, name: &str) -> Option<PathBuf> {
        Some(self.path("HOME")?.join(name))
    }

    fn in_config_home(&self, name: &str) -> Option<PathBuf> {
        let folder = self.path("XDG_CONFIG_HOME");
        Some(folder.or_else(|| self.at_home(".config"))?.join(name))
    }

    fn in_etc(&self, name: &str) -> Option<PathBuf> {
        Some(self.etc.join(name))
    }

    /// Replaces each `${NAME}` by that variable.
    fn expand(&self, text: &str) -> String {
        let mut pieces = text.split("${");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |done, piece| match piece.split_once('}') {
            Some((name, rest)) => done + &self.variable(name).unwrap_or_default() + rest,
            None => done + "${" + piece,
        })
    }
}

/// What one package manager's settings say.
type Found = Result<(Vec<Registry>, Transport)>;

/// Parses those of `paths` that exist. A parser's own message could quote a credential.
fn parse_files<T>(
    paths: impl IntoIterator<Item = Option<PathBuf>>,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>> {
    let mut parsed = Vec::new();
    for path in paths.into_iter().flatten() {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let file = parse(text.trim_start_matches('\u{feff}'));
        parsed.push(file.ok_or_else(|| anyhow!("{} has a syntax error", path.display()))?);
    }
    Ok(parsed)
}

fn parse_toml(text: &str) -> Option<toml::Value> {
    toml::from_str(text).ok()
}

/// The value at `keys` in the first file that has one.
fn first_in<'a>(files: &'a [toml::Value], keys: &[&str]) -> Option<&'a toml::Value> {
    files
        .iter()
        .find_map(|file| keys.iter().try_fold(file, |table, key| table.get(key)))
}

fn text_in(files: &[toml::Value], keys: &[&str]) -> Option<String> {
    Some(first_in(files, keys)?.as_str()?.to_owned())
}

/// The `key=value` lines of a file, without its comments.
fn assignments(text: &str) -> Option<BTreeMap<String, String>> {
    let lines = text.lines().map(str::trim);
    let pairs = lines.filter(|line| !line.starts_with(['#', ';']));
    let pairs = pairs.filter_map(|line| line.split_once('='));
    let tidy = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    Some(pairs.map(|(key, value)| (tidy(key), tidy(value))).collect())
}

/// A name as it appears in a variable's.
fn shouted(name: &str) -> String {
    name.to_uppercase().replace(['-', '.'], "_")
}
