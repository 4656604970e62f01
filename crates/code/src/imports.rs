//! One file's place in the graph of imports.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::Edit;
use crate::paths::folder_of;
use crate::project::Project;
use crate::resolve::{Resolver, Target};
use crate::tree::{Store, Tree};

const MAX_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Default, PartialEq)]
pub struct Imports {
    /// Files and packages of the repository.
    pub imported: BTreeSet<String>,
    pub importers: Vec<String>,
}

/// What `path` imports in the head tree, and which of `suspects` import it.
pub fn imports_around(store: &dyn Store, path: &str, suspects: &[String]) -> Imports {
    let tree = Tree::new(store);
    // An edit tells the linkers which package of a monorepo matters.
    let edits = [Edit {
        path: path.into(),
        in_base: true,
        in_head: true,
    }];
    let project = Project::new(&tree, &edits, Instant::now() + MAX_TIME);
    let is_importer = |suspect: &&String| {
        let imported = imported_by(&project, suspect);
        imported.contains(path) || imported.contains(folder_of(path))
    };
    Imports {
        imported: imported_by(&project, path),
        importers: suspects.iter().filter(is_importer).cloned().collect(),
    }
}

fn imported_by(project: &Project, path: &str) -> BTreeSet<String> {
    let Some(file) = project.open(path) else {
        return BTreeSet::new();
    };
    let imports = 0..file.module.imports.len();
    let targets = imports.flat_map(|index| Resolver::new(project).import(&file, index));
    let places = targets.filter_map(|target| match target {
        Target::Folder(folder) => Some(folder),
        target => target.file_path().map(String::from),
    });
    places.filter(|place| place != path).collect()
}
