//! Packages, and the files that frameworks find by name.

use std::collections::HashSet;

use crate::adapter::{Entry, Linker};
use crate::paths::*;
use crate::project::{File, Project};
use crate::resolve::Target;

const INIT: &str = "__init__.py";
/// Files that a tool reads wherever they are.
const TOOL_FILES: &str = "setup.py noxfile.py fabfile.py hatch_build.py sitecustomize.py gunicorn.conf.py \
    manage.py wsgi.py asgi.py";
const DISCOVERED_FOLDERS: &[&str] = &[
    "management/commands",
    "migrations",
    "migrations/versions",
    "alembic/versions",
    "templatetags",
    "dags",
];

pub struct Packages;

impl Linker for Packages {
    fn locate(&self, project: &Project, file: &str, source: &str) -> Option<Target> {
        let name = source.trim_start_matches('.');
        let relative = name.replace('.', "/");
        if let Some(levels_up) = (source.len() - name.len()).checked_sub(1) {
            return module_at(
                project,
                &join(folders_above(file).nth(levels_up)?, &relative),
            );
        }
        let own = folders_above(file).filter(|folder| !is_package(project, folder));
        let changed = project.remember("python roots", "", || changed_roots(project));
        let roots = own
            .chain(["src", "lib"])
            .chain(changed.iter().map(String::as_str));
        // A folder with no `__init__.py` is a package only when nothing else has the name.
        let mut namespace = None;
        for root in roots {
            match module_at(project, &join(root, &relative)) {
                Some(Target::Folder(folder)) => {
                    namespace = namespace.or(Some(Target::Folder(folder)))
                }
                Some(module) => return Some(module),
                None => {}
            }
        }
        namespace
    }

    fn implied_member(&self, project: &Project, parent: &Target, name: &str) -> Vec<Target> {
        let folder = match parent {
            Target::Folder(folder) => folder,
            Target::Module { path, .. } if name_of(path) == INIT => folder_of(path),
            _ => return Vec::new(),
        };
        module_at(project, &join(folder, name))
            .into_iter()
            .collect()
    }

    fn loaded_with(&self, _: &Project, target: &Target) -> Vec<String> {
        let Some(path) = target.file_path() else {
            return Vec::new();
        };
        folders_above(path)
            .map(|folder| join(folder, INIT))
            .chain([path.to_owned()])
            .collect()
    }

    fn entries(&self, project: &Project, file: &File) -> Vec<(String, Entry)> {
        let (path, folder) = (&file.path, folder_of(&file.path));
        let mut entries = Vec::new();
        let is_private = |name: &str| name.starts_with('_') && name != INIT;
        let is_public = |path: &str| !path.split('/').any(is_private);
        let is_in = |known: &&str| folder == *known || folder.ends_with(&format!("/{known}"));
        let is_django_hook = listed("admin.py apps.py", name_of(path))
            && project.tree.base_has(&join(folder, "models.py"));
        if (name_of(path) == "__main__.py" && project.tree.base_has(folder))
            || (listed(TOOL_FILES, name_of(path)) && !file.is_new)
        {
            entries.push((path.clone(), Entry::Run));
        } else if is_django_hook
            || (listed(TOOL_FILES, name_of(path)) && !is_package(project, folder))
            || (DISCOVERED_FOLDERS.iter().any(is_in) && is_public(name_of(path)))
        {
            entries.push((path.clone(), Entry::Convention));
        } else if !file.is_new && is_public(path) {
            entries.push((path.clone(), Entry::Listed));
        }
        let packages = folders_above(path).map(|folder| join(folder, INIT));
        let packages = packages.filter(|init| is_public(init) && project.tree.base_has(init));
        entries.extend(packages.map(|init| (init, Entry::Public)));
        entries
    }

    fn discovers(&self, project: &Project, path: &str, text: &str, found: &str) -> bool {
        let folder = match name_of(found) {
            INIT => folder_of(folder_of(found)),
            _ => folder_of(found),
        };
        let lists_modules = contains_any(text, "iter_modules( walk_packages(")
            || (contains_any(text, "import_module( __import__( spec_from_file_location(")
                && contains_any(text, "glob( listdir( iterdir( scandir("));
        let lists_own_folder =
            folder_of(path) == folder && contains_any(text, "(__path__ __file__");
        let name = name_of(folder);
        let names_folder = || {
            contains_any(
                text,
                &format!("{name}.__path__ {name}.__file__ {name}\" {name}' {name}/"),
            )
        };
        (lists_modules && (lists_own_folder || names_folder()))
            || imports_by_name(project, text, found)
    }
}

/// Whether `text` has a call such as `import_module("shop.commands." + name)` that can find the file
/// `found`. If it spells the names of other modules there, it must spell this one's too.
fn imports_by_name(project: &Project, text: &str, found: &str) -> bool {
    let calls = text.split("import_module(").skip(1);
    let mut prefixes =
        calls.filter_map(|rest| rest.split(['"', '\'', '{']).nth(1)?.strip_suffix('.'));
    let folder = prefixes.find_map(|prefix| {
        let ending = format!("/{}", prefix.trim_start_matches('.').replace('.', "/"));
        folders_above(found)
            .find(|folder| ending.len() > 1 && format!("/{folder}").ends_with(&ending))
    });
    let Some(folder) = folder else { return false };
    let spelling = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "");
    let strings = text
        .lines()
        .flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    let spelled: HashSet<_> = strings
        .map(spelling)
        .filter(|name| !name.is_empty())
        .collect();
    let is_spelled = |path: &str| {
        spelled.contains(&spelling(without_extension(
            below(folder, path).trim_end_matches(INIT),
        )))
    };
    is_spelled(found)
        || !project
            .tree
            .files_in(folder)
            .iter()
            .any(|other| is_spelled(other))
}

fn is_package(project: &Project, folder: &str) -> bool {
    !folder.is_empty() && project.tree.is_file(&join(folder, INIT))
}

/// The folders that hold the changed packages, which another part of a monorepo may import.
fn changed_roots(project: &Project) -> Vec<String> {
    let folders = project
        .changed_folders()
        .filter(|folder| is_package(project, folder));
    let roots = folders
        .filter_map(|folder| folders_above(folder).find(|above| !is_package(project, above)));
    crate::project::few_distinct(roots.map(str::to_owned))
}

fn module_at(project: &Project, path: &str) -> Option<Target> {
    let file = [join(path, INIT), format!("{path}.py")]
        .into_iter()
        .find(|file| project.tree.is_file(file));
    file.map(Target::file).or_else(|| {
        project
            .tree
            .is_folder(path)
            .then(|| Target::Folder(path.to_owned()))
    })
}
