//! Modules and packages.

use crate::adapter::{Entry, Linker};
use crate::model::{Bound, TOP};
use crate::paths::*;
use crate::project::{File, Place, Project};
use crate::resolve::Target;

pub struct Packages;

impl Linker for Packages {
    fn locate(&self, project: &Project, file: &str, source: &str) -> Option<Target> {
        project
            .packages_near(file, "go.mod")
            .into_iter()
            .find_map(|root| {
                let manifest = project.tree.text(&join(&root, "go.mod"))?;
                let line = manifest
                    .lines()
                    .find_map(|line| line.trim().strip_prefix("module"))?;
                let rest =
                    source.strip_prefix(line.split_whitespace().next()?.trim_matches('"'))?;
                let folder = join(&root, rest);
                ((rest.is_empty() || rest.starts_with('/')) && project.tree.is_folder(&folder))
                    .then_some(Target::Folder(folder))
            })
    }

    fn unbound(&self, project: &Project, file: &File, _: usize, name: &str) -> Vec<Target> {
        let siblings = declared(project, folder_of(&file.path), name);
        if !siblings.is_empty() {
            return siblings;
        }
        // A package need not be called as its folder is.
        let imported = file
            .module
            .imports
            .iter()
            .filter_map(|import| self.locate(project, &file.path, import.source.as_ref()?));
        let clause = format!("package {name}");
        let is_called_so = |path: &String| {
            project
                .changed(path)
                .is_some_and(|file| file.text.lines().any(|line| line.trim_end() == clause))
        };
        imported
            .filter(|package| self.loaded_with(project, package).iter().any(is_called_so))
            .collect()
    }

    fn implied_member(&self, project: &Project, parent: &Target, name: &str) -> Vec<Target> {
        match parent {
            Target::Folder(folder) => declared(project, folder, name),
            _ => Vec::new(),
        }
    }

    fn loaded_with(&self, project: &Project, target: &Target) -> Vec<String> {
        match target {
            Target::Folder(folder) => sources(project, folder),
            _ => Vec::new(),
        }
    }

    fn entries(&self, project: &Project, file: &File) -> Vec<(String, Entry)> {
        let folder = folder_of(&file.path);
        let existed = project.remember("go package existed", folder, || {
            sources(project, folder)
                .iter()
                .any(|path| project.tree.base_has(path))
        });
        let root = project.nearest(&file.path, "go.mod").unwrap_or_default();
        let is_application = ["main.go", "cmd"]
            .iter()
            .any(|name| project.tree.base_has(&join(root, name)));
        let is_importable = !file.module.is_program && !has_folder(&file.path, "internal");
        // In an application, a new package is there to be imported by the application.
        let is_public = is_importable && (*existed || !is_application);
        let entries = [
            (*existed || file.module.is_program, Entry::Run),
            (is_public, Entry::Public),
        ];
        entries
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, entry)| (file.path.clone(), entry))
            .collect()
    }
}

fn sources(project: &Project, folder: &str) -> Vec<String> {
    let mut files = project.tree.files_in(folder);
    files.retain(|path| path.ends_with(".go") && !path.ends_with("_test.go"));
    files
}

/// The declarations of `name` in a package. Those in changed files hide the others.
fn declared(project: &Project, folder: &str, name: &str) -> Vec<Target> {
    let in_file = |file: std::rc::Rc<File>| {
        let bindings = file.module.scopes[TOP]
            .names
            .get(name)
            .into_iter()
            .flatten();
        let found = bindings.filter_map(|binding| match binding.to {
            Bound::Definition(index) => Some(Target::Definition(Place(file.clone(), index))),
            _ => None,
        });
        found.collect::<Vec<_>>()
    };
    let changed: Vec<_> = project
        .changed_defining(folder, name)
        .flat_map(in_file)
        .collect();
    if !changed.is_empty() {
        return changed;
    }
    let unchanged = project.remember("go sources", folder, || {
        sources(project, folder)
            .into_iter()
            .filter(|path| project.changed(path).is_none())
            .collect::<Vec<_>>()
    });
    let candidates = unchanged.iter().filter(|path| {
        project
            .tree
            .text(path)
            .is_some_and(|text| text.contains(name))
    });
    candidates
        .filter_map(|path| project.open(path))
        .map(in_file)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}
