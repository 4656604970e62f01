//! Crates and their trees of modules.

use std::rc::Rc;

use toml::{Table, Value};

use super::items::is_test_only;
use crate::adapter::{Entry, Linker};
use crate::model::TOP;
use crate::paths::*;
use crate::project::{File, Project};
use crate::resolve::Target;

const MANIFEST: &str = "Cargo.toml";

pub struct Crates;

/// What a `Cargo.toml` says.
#[derive(Default)]
struct Package {
    /// The name under which code imports the library.
    name: String,
    library: String,
    /// The programs whose paths it gives.
    programs: Vec<String>,
    /// Dependencies that are imported under another name than their own.
    renamed: Vec<(String, String)>,
}

impl Linker for Crates {
    fn locate(&self, project: &Project, file: &str, source: &str) -> Option<Target> {
        let base = join(&children_folder(project, file), source);
        let candidates = match source.ends_with(".rs") {
            true => [join(folder_of(file), source), base],
            false => [format!("{base}.rs"), join(&base, "mod.rs")],
        };
        candidates
            .into_iter()
            .find(|path| project.tree.is_file(path))
            .map(Target::file)
    }

    fn unbound(&self, project: &Project, file: &File, scope: usize, name: &str) -> Vec<Target> {
        let here = Target::Module {
            path: file.path.clone(),
            scope: Some(file.module.top_of(scope)),
        };
        match name {
            "self" => vec![here],
            "super" => self.implied_member(project, &here, name),
            "crate" | "$crate" => roots(project, &file.path)
                .into_iter()
                .map(Target::file)
                .collect(),
            _ => {
                let own = package(
                    project,
                    project.nearest(&file.path, MANIFEST).unwrap_or_default(),
                );
                let real = own
                    .renamed
                    .iter()
                    .find(|(alias, _)| alias == name)
                    .map_or(name, |(_, real)| real);
                let packages = project
                    .packages_near(&file.path, MANIFEST)
                    .into_iter()
                    .map(|folder| package(project, &folder));
                packages
                    .filter(|package| package.name == real)
                    .map(|package| Target::file(package.library.clone()))
                    .collect()
            }
        }
    }

    fn implied_member(&self, project: &Project, parent: &Target, name: &str) -> Vec<Target> {
        match (parent, name) {
            (
                Target::Module {
                    path,
                    scope: None | Some(TOP),
                },
                "super",
            ) => parents(project, path)
                .into_iter()
                .map(Target::file)
                .collect(),
            (
                Target::Module {
                    path,
                    scope: Some(scope),
                },
                "super",
            ) => {
                let outer = project
                    .open(path)
                    .and_then(|file| Some(file.module.top_of(file.module.scopes[*scope].parent?)));
                vec![Target::Module {
                    path: path.clone(),
                    scope: outer,
                }]
            }
            _ => Vec::new(),
        }
    }

    fn entries(&self, project: &Project, file: &File) -> Vec<(String, Entry)> {
        let folder = project.nearest(&file.path, MANIFEST).unwrap_or_default();
        let library = package(project, folder).library.clone();
        let mut entries = Vec::new();
        if file.path != library && is_root(project, &file.path) {
            entries.push((file.path.clone(), Entry::Run));
        }
        // A new crate of a workspace is there to be used by the others.
        let is_established = folder.is_empty() || project.tree.base_has(&join(folder, MANIFEST));
        if is_established && project.tree.is_file(&library) {
            entries.push((library, Entry::Public));
        }
        entries
    }
}

/// Whether the file's parent declares it under `#[cfg(test)]`.
pub fn is_test_module(project: &Project, path: &str) -> bool {
    let declaration = format!("mod {};", module_name(path));
    parents(project, path)
        .iter()
        .filter_map(|parent| project.tree.text(parent))
        .any(|text| {
            let before = text
                .split_once(&declaration)
                .map_or("", |(before, _)| before);
            let attributes = before.rsplit([';', '}']).next().unwrap_or_default();
            attributes
                .lines()
                .any(|line| line.trim().starts_with("#[") && is_test_only(line))
        })
}

fn package(project: &Project, folder: &str) -> Rc<Package> {
    project.remember("cargo", folder, || {
        let manifest = project
            .tree
            .text(&join(folder, MANIFEST))
            .and_then(|text| text.parse::<Table>().ok());
        let manifest = Value::Table(manifest.unwrap_or_default());
        let text = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
        let crate_name = |name: &str| name.replace('-', "_");
        let programs = ["bin", "example", "test", "bench"]
            .into_iter()
            .filter_map(|kind| manifest.get(kind)?.as_array());
        let programs = programs
            .flatten()
            .filter_map(|program| program.get("path")?.as_str());
        let dependencies = manifest
            .get("dependencies")
            .and_then(Value::as_table)
            .into_iter()
            .flatten();
        Package {
            name: crate_name(
                text("lib", "name")
                    .or(text("package", "name"))
                    .unwrap_or_default(),
            ),
            library: join(folder, text("lib", "path").unwrap_or("src/lib.rs")),
            programs: programs
                .chain(text("package", "build"))
                .map(|path| join(folder, path))
                .collect(),
            renamed: dependencies
                .filter_map(|(alias, dependency)| {
                    Some((
                        crate_name(alias),
                        crate_name(dependency.get("package")?.as_str()?),
                    ))
                })
                .collect(),
        }
    })
}

fn is_root(project: &Project, path: &str) -> bool {
    let folder = project.nearest(path, MANIFEST).unwrap_or_default();
    let package = package(project, folder);
    let names: Vec<_> = below(folder, path).split('/').collect();
    path == package.library
        || package.programs.iter().any(|program| program == path)
        || matches!(
            names[..],
            ["build.rs" | "main.rs"]
                | ["src", "main.rs"]
                | ["src", "bin", _]
                | ["src", "bin", _, "main.rs"]
                | ["tests" | "examples" | "benches", _]
                | ["tests" | "examples" | "benches", _, "main.rs"]
        )
}

/// The folder in which the `mod` declarations of `path` look.
fn children_folder(project: &Project, path: &str) -> String {
    match name_of(path) == "mod.rs" || is_root(project, path) {
        true => folder_of(path).to_owned(),
        false => without_extension(path).to_owned(),
    }
}

/// The files that may declare `path`. There are two when a library and a program share a folder.
fn parents(project: &Project, path: &str) -> Vec<String> {
    if is_root(project, path) {
        return Vec::new();
    }
    let package = package(project, project.nearest(path, MANIFEST).unwrap_or_default());
    let candidates = |folder: &str| {
        let usual = ["mod.rs", "lib.rs", "main.rs"].map(|name| join(folder, name));
        let given = package
            .programs
            .iter()
            .chain([&package.library])
            .filter(|root| folder_of(root) == folder && !usual.contains(root));
        let all = given
            .cloned()
            .chain(usual.clone())
            .chain([format!("{folder}.rs")]);
        all.filter(|parent| parent != path && project.tree.is_file(parent))
            .collect::<Vec<_>>()
    };
    let folders = folders_above(path).skip(usize::from(name_of(path) == "mod.rs"));
    folders
        .map(candidates)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// The roots of the crates that may hold `path`.
fn roots(project: &Project, path: &str) -> Vec<String> {
    let mut level = vec![path.to_owned()];
    for _ in 0..=path.split('/').count() {
        match parents(project, &level[0]) {
            above if above.is_empty() => break,
            above => level = above,
        }
    }
    level
}
