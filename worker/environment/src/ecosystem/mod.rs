//! What differs between package managers.

mod go;
mod node;
mod python;
mod rust;

use std::collections::HashSet;

use anyhow::Result;
use outrider_registry_proxy::{Kind, Registry};

use crate::recipe::Recipe;
use crate::source::Source;
use crate::toolchain::Wish;
use crate::{Environment, WORKSPACE};

/// In the order of installing. Python is last, as its packages may be built with the others.
const ALL: [&dyn Ecosystem; 4] = [&rust::Rust, &go::Go, &node::Node, &python::Python];
const MAX_FOLDERS: usize = 8;
/// Folders whose manifest is not the project's own.
const ASIDES: &[&str] = &[
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "demo",
    "demos",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "node_modules",
    "samples",
    "site",
    "testdata",
    "third_party",
    "vendor",
    "website",
];

/// A folder here is a prefix of paths: empty for the root, and otherwise ending in a slash.
/// `home` is where a container has the layer.
pub(crate) trait Ecosystem: Sync {
    fn name(&self) -> &'static str;

    fn registry(&self) -> Kind;

    /// Whether this file, named from a folder, makes that folder a project.
    fn marks_project(&self, path: &str) -> bool;

    /// Whether a change to this file calls for a new install.
    fn is_manifest(&self, path: &str) -> bool;

    /// Whether installing a project may compile this file of its own into the layer.
    fn is_compiled_in(&self, _path: &str) -> bool {
        false
    }

    /// The names of further files that the manifests make the install read.
    fn included_names(&self, _: &Source, _folders: &[String]) -> Result<HashSet<String>> {
        Ok(HashSet::new())
    }

    fn toolchains(&self, source: &Source, folders: &[String], python: &str) -> Result<Vec<Wish>>;

    /// Makes containers use the layer, with no network.
    fn activate(&self, home: &str, environment: &mut Environment);

    /// Points the package manager at the proxy, for this install or an operator's command.
    fn prepare(&self, site: &Site, recipe: &mut Recipe) -> Result<()>;

    /// Installs one project, whose folder is the working one.
    fn install(&self, source: &Source, folder: &str, recipe: &mut Recipe) -> Result<()>;

    /// Follows the installs, or an operator's command.
    fn finish(&self, _: &mut Recipe) {}
}

/// Where an install happens.
pub(crate) struct Site<'a> {
    source: &'a Source,
    folders: &'a [String],
    registries: &'a [Registry],
    home: &'a str,
}

/// A repository's part in one ecosystem.
#[derive(Clone)]
pub(crate) struct Project {
    pub ecosystem: &'static dyn Ecosystem,
    folders: Vec<String>,
}

/// One for each ecosystem: at the root if it is there, and otherwise in direct subfolders.
pub(crate) fn find_projects(source: &Source, notes: &mut Vec<String>) -> Vec<Project> {
    let mut find = |ecosystem: &'static dyn Ecosystem| {
        let mut folders = folders(source, ecosystem);
        if folders.len() > MAX_FOLDERS {
            let (count, name) = (folders.len(), ecosystem.name());
            notes.push(format!(
                "Only the first {MAX_FOLDERS} of {count} {name} projects are installed. \
                 A `setup-command` can choose others."
            ));
            folders.truncate(MAX_FOLDERS);
        }
        Project { ecosystem, folders }
    };
    ALL.map(&mut find).into()
}

fn folders(source: &Source, ecosystem: &dyn Ecosystem) -> Vec<String> {
    if source.paths().any(|path| ecosystem.marks_project(path)) {
        return vec![String::new()];
    }
    let mut folders: Vec<_> = source
        .paths()
        .filter_map(|path| path.split_once('/'))
        .filter(|(_, rest)| ecosystem.marks_project(rest))
        .filter(|(name, _)| !name.starts_with('.') && !ASIDES.contains(&&*name.to_lowercase()))
        .map(|(name, _)| format!("{name}/"))
        .collect();
    folders.dedup();
    folders
}

impl Project {
    pub fn is_present(&self) -> bool {
        !self.folders.is_empty()
    }

    pub fn depends_on(&self, path: &str) -> bool {
        let is_own = || self.folders.iter().any(|folder| path.starts_with(folder));
        self.ecosystem.is_manifest(path) || (self.ecosystem.is_compiled_in(path) && is_own())
    }

    pub fn included_names(&self, source: &Source) -> Result<HashSet<String>> {
        self.ecosystem.included_names(source, &self.folders)
    }

    pub fn toolchains(&self, source: &Source, python: &str) -> Result<Vec<Wish>> {
        self.ecosystem.toolchains(source, &self.folders, python)
    }

    pub fn prepare(
        &self,
        source: &Source,
        registries: &[Registry],
        home: &str,
        recipe: &mut Recipe,
    ) -> Result<()> {
        let site = Site {
            source,
            folders: &self.folders,
            registries,
            home,
        };
        self.ecosystem.prepare(&site, recipe)
    }

    pub fn install(&self, source: &Source, recipe: &mut Recipe) -> Result<()> {
        for folder in &self.folders {
            recipe.step(&["cd", &format!("{WORKSPACE}/{folder}")]);
            self.ecosystem.install(source, folder, recipe)?;
        }
        Ok(())
    }
}

/// The text of the first of `names` that has any, in `folder` or else at the root.
fn nearest(source: &Source, folder: &str, names: &[&str]) -> Result<String> {
    for place in [folder, ""] {
        for name in names {
            let text = source.manifest(&format!("{place}{name}"))?;
            if !text.trim().is_empty() {
                return Ok(text);
            }
        }
    }
    Ok(String::new())
}

/// The value at `keys`.
fn at<'a>(file: &'a toml::Value, keys: &[&str]) -> Option<&'a toml::Value> {
    keys.iter().try_fold(file, |table, key| table.get(key))
}

/// The start of a file's first line that is no comment, short enough to quote.
fn first_word(text: &str) -> Option<String> {
    let lines = text.lines().filter(|line| !line.trim().starts_with('#'));
    let word = lines.flat_map(str::split_whitespace).next()?;
    Some(word.chars().take(40).collect())
}

#[cfg(test)]
mod tests;
