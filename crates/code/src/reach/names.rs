//! The names by which new code could be meant. A reference that uses none is not resolved.

use std::collections::HashSet;

use crate::model::{Bound, Import, Kind, last};
use crate::paths::{module_name, without_extension, words};
use crate::project::{File, Place, Project};
use crate::resolve::Target;

/// How many renamings in a row are followed.
const ALIAS_ROUNDS: usize = 4;

#[derive(Default)]
pub struct Names {
    /// New definitions, the types of new methods, changed modules, and their aliases.
    near: HashSet<String>,
    /// The folders on the way to changed files.
    folders: HashSet<String>,
    with_methods: HashSet<(*const File, String)>,
}

impl Names {
    pub fn of(project: &Project) -> Self {
        let mut names = Self::default();
        for file in project.changed_files() {
            let mut added = file
                .added_definitions()
                .filter(|place| !place.in_test)
                .peekable();
            if file.is_new || added.peek().is_some() {
                names.near.insert(module_name(&file.path).to_owned());
                names.learn_way_to(&file.path);
            }
            for place in added {
                match place.kind {
                    Kind::Method => {
                        names
                            .with_methods
                            .insert((place.id().0, place.owner_name().to_owned()));
                        names.folders.insert(place.owner_name().to_owned());
                    }
                    _ => drop(names.near.insert(place.name.clone())),
                }
            }
        }
        for _ in 0..ALIAS_ROUNDS {
            let before = names.near.len();
            project
                .changed_files()
                .for_each(|file| names.learn_aliases(file));
            if names.near.len() == before {
                break;
            }
        }
        names
    }

    pub fn learn_way_to(&mut self, path: &str) {
        let names = without_extension(path).split('/');
        self.folders
            .extend(names.map(|name| name.replace('-', "_")));
    }

    pub fn learn_aliases(&mut self, file: &File) {
        for (name, bindings) in file.module.scopes.iter().flat_map(|scope| &scope.names) {
            for binding in bindings.iter().filter(|_| name != "Self") {
                let Bound::Import(index) = binding.to else {
                    continue;
                };
                let import = &file.module.imports[index];
                let source = import.source.as_deref().unwrap_or_default();
                let leads_near = match last(&import.path) {
                    "" => [
                        module_name(source),
                        words(source).last().unwrap_or_default(),
                        crate::paths::name_of(source),
                    ]
                    .iter()
                    .any(|word| self.near.contains(*word)),
                    member => self.near.contains(member),
                };
                if leads_near {
                    self.near.insert(name.clone());
                } else if self.folders.contains(last(&import.path)) {
                    self.folders.insert(name.clone());
                }
            }
        }
    }

    pub fn are_in(&self, path: &[String]) -> bool {
        path.iter().any(|name| self.near.contains(name))
    }

    /// Whether an export of this name could expose new code.
    pub fn may_lead_on(&self, name: &str) -> bool {
        self.near.contains(name) || self.folders.contains(name)
    }

    pub fn has_methods(&self, place: &Place) -> bool {
        place.kind == Kind::Type
            && self
                .with_methods
                .contains(&(place.id().0, place.name.clone()))
    }
}

/// The files that an import runs. It parses none of them.
pub fn files_loaded_by(project: &Project, file: &File, import: &Import) -> Vec<String> {
    let linker = file.language.linker();
    let Some(module) = import
        .source
        .as_ref()
        .and_then(|source| linker.locate(project, &file.path, source))
    else {
        return Vec::new();
    };
    let submodule = import
        .path
        .first()
        .filter(|_| file.language == crate::files::Language::Python);
    let mut modules: Vec<Target> = submodule
        .map(|name| linker.implied_member(project, &module, name))
        .unwrap_or_default();
    modules.push(module);
    modules
        .iter()
        .flat_map(|module| linker.loaded_with(project, module))
        .collect()
}
