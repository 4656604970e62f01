//! Whether new modules meet the old ones, in the product or in a test.

use std::collections::HashSet;
use std::rc::Rc;

use crate::adapter::Entry;
use crate::files::Role;
use crate::project::{File, Project};
use crate::reach::{Names, files_loaded_by};
use crate::resolve::{Resolver, Target};

/// The new modules, unless an existing module imports one or a new test uses existing code.
pub fn isolated(project: &Project) -> Vec<Rc<File>> {
    let is_module = |file: &&Rc<File>| {
        let stands_alone = |(path, entry): &(String, Entry)| {
            *path == file.path && matches!(entry, Entry::Run | Entry::Convention)
        };
        file.is_new
            && file.role == Role::Product
            && !file
                .language
                .linker()
                .entries(project, file)
                .iter()
                .any(stands_alone)
    };
    let mut modules: Vec<_> = project.changed_files().filter(is_module).cloned().collect();
    let paths: HashSet<_> = modules.iter().map(|file| file.path.clone()).collect();
    modules.retain(|file| file.added_definitions().any(|place| !place.in_test));
    if modules.is_empty() {
        return modules;
    }
    let others = || {
        project
            .changed_files()
            .filter(|file| file.role == Role::Product && !paths.contains(&file.path))
    };
    let is_connected = others().any(|file| imports_one(project, file, &paths))
        || project
            .changed_files()
            .any(|file| tests_existing_code(project, file))
        || {
            let names = Names::of(project);
            others().any(|file| names_one(project, file, &names, &paths))
        };
    if is_connected { Vec::new() } else { modules }
}

fn imports_one(project: &Project, file: &File, paths: &HashSet<String>) -> bool {
    let mut imports = file.module.imports.iter().filter(|import| !import.in_test);
    imports.any(|import| {
        files_loaded_by(project, file, import)
            .iter()
            .any(|path| paths.contains(path))
    })
}

/// Rust uses another crate with no import of its file.
fn names_one(project: &Project, file: &Rc<File>, names: &Names, paths: &HashSet<String>) -> bool {
    let is_new = |target: &Target| target.file_path().is_some_and(|path| paths.contains(path));
    let mut imports = file
        .module
        .imports
        .iter()
        .enumerate()
        .filter(|(_, import)| !import.in_test && names.are_in(&import.path));
    let mut references = file.module.references.iter().filter(|reference| {
        !reference.in_test && names.are_in(&reference.path) && !project.is_out_of_time()
    });
    imports.any(|(index, _)| {
        Resolver::new(project)
            .import(file, index)
            .iter()
            .any(is_new)
    }) || references.any(|reference| {
        Resolver::new(project)
            .steps(file, reference)
            .iter()
            .flatten()
            .any(is_new)
    })
}

fn tests_existing_code(project: &Project, file: &Rc<File>) -> bool {
    let is_existing = |target: &Target| {
        target
            .file_path()
            .and_then(|path| project.open(path))
            .is_some_and(|file| !file.is_new && file.role == Role::Product)
            && target.place().is_none_or(|place| !place.in_test)
    };
    let mut references = file.module.references.iter().filter(|reference| {
        reference.in_test && file.is_fresh(reference.line) && !project.is_out_of_time()
    });
    references.any(|reference| {
        let steps = Resolver::new(project).steps(file, reference);
        // In `shop.promo.discount`, the package is only the way there.
        let meant = steps
            .iter()
            .rfind(|step| step.iter().any(|target| target.file_path().is_some()));
        steps.iter().all(|step| !step.is_empty())
            && meant.is_some_and(|meant| meant.iter().any(is_existing))
    })
}
