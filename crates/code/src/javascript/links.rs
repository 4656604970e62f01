//! Module resolution, and the files that packages and frameworks expose.

use super::manifests::{
    PACKAGE, aliased, json, main_outputs, mapped, sources_of, strings, wildcard,
};
use super::modules::DEFAULT;
use crate::adapter::{Entry, Linker};
use crate::paths::*;
use crate::project::{File, Project};
use crate::resolve::Target;

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts"];
/// Frameworks that route by path, each with the folders in which it looks.
const ROUTERS: [(&str, &str); 8] = [
    ("next", "pages"),
    ("nuxt", "server composables utils middleware plugins"),
    ("astro", "pages"),
    ("gatsby", "pages"),
    ("expo-router", "app"),
    ("@remix-run/react", "app/routes"),
    ("@tanstack/react-router", "routes"),
    ("@fastify/autoload", "routes plugins"),
];
const NEXT_FILES: &str =
    "page layout route loading error not-found template default sitemap robots";

pub struct Packages;

impl Linker for Packages {
    fn locate(&self, project: &Project, file: &str, source: &str) -> Option<Target> {
        let source = source.split('?').next().unwrap_or(source);
        if source.starts_with('.') {
            return module_at(project, &join(folder_of(file), source)).map(Target::file);
        }
        let found = project.remember(
            "javascript import",
            &format!("{}\0{source}", folder_of(file)),
            || {
                let candidates = aliased(project, file, source)
                    .into_iter()
                    .chain(in_packages(project, file, source));
                candidates
                    .into_iter()
                    .find_map(|path| module_at(project, &path))
            },
        );
        (*found).clone().map(Target::file)
    }

    fn implied_member(&self, project: &Project, parent: &Target, name: &str) -> Vec<Target> {
        // CommonJS does not tell a module from its default export.
        let file = parent.file_path().and_then(|path| project.open(path));
        let has_default = file.is_some_and(|file| {
            file.module.scopes[file.module.exports]
                .names
                .contains_key(DEFAULT)
        });
        Some(parent.clone())
            .filter(|_| !project.is_sliced && (name == DEFAULT || has_default))
            .into_iter()
            .collect()
    }

    fn entries(&self, project: &Project, file: &File) -> Vec<(String, Entry)> {
        let folder = project.nearest(&file.path, PACKAGE).unwrap_or_default();
        let manifest = json(project, &join(folder, PACKAGE));
        let own = without_extension(&file.path);
        let mut entries = Vec::new();
        let commands = strings(&manifest["scripts"])
            .into_iter()
            .flat_map(str::split_whitespace)
            .filter(|word| extension(word).ends_with('s'));
        let mut programs = strings(&manifest["bin"])
            .into_iter()
            .chain(commands)
            .flat_map(|output| sources_of(folder, output));
        if programs.any(|source| source == own) {
            entries.push((file.path.clone(), Entry::Run));
        }
        let uses = |name: &str| {
            ["dependencies", "devDependencies"]
                .iter()
                .any(|table| manifest[*table].get(name).is_some())
        };
        if is_found_by_convention(below(folder, own), uses) {
            entries.push((file.path.clone(), Entry::Convention));
        }
        // A new package of a workspace is there to be used by the others.
        if folder.is_empty() || project.tree.base_has(&join(folder, PACKAGE)) {
            let offered = project.remember("javascript exports", folder, || {
                let outputs = main_outputs(&manifest)
                    .into_iter()
                    .chain(strings(&manifest["exports"]));
                let sources =
                    crate::project::distinct(outputs.flat_map(|output| sources_of(folder, output)));
                let (patterns, plain): (Vec<_>, Vec<_>) =
                    sources.into_iter().partition(|source| source.contains('*'));
                (
                    patterns,
                    crate::project::distinct(
                        plain.iter().filter_map(|source| module_at(project, source)),
                    ),
                )
            });
            let (patterns, files) = &*offered;
            let is_matched = patterns
                .iter()
                .any(|pattern| wildcard(pattern, own).is_some());
            entries.extend(
                files
                    .iter()
                    .chain(is_matched.then_some(&file.path))
                    .map(|path| (path.clone(), Entry::Public)),
            );
        }
        entries
    }

    fn discovers(&self, _: &Project, path: &str, text: &str, found: &str) -> bool {
        let folder = folder_of(found);
        let names_folder = |line: &str| match folder_of(path) == folder {
            true => contains_any(line, "__dirname) ./* ./${"),
            false => words(line).any(|word| word == name_of(folder)),
        };
        let globs = |line: &str| {
            contains_any(line, "import.meta.glob require.context(")
                || (contains_any(line, "import(` require(`") && line.contains("${"))
        };
        let loads_listing = text.contains("readdir")
            && contains_any(
                text,
                "import( require(path. require(file require(` require(join(",
            );
        text.lines().any(|line| {
            names_folder(line)
                && (globs(line) || (loads_listing && contains_any(line, "readdir __dirname")))
        })
    }
}

/// `path` is the file's path in its package, with no extension.
fn is_found_by_convention(path: &str, uses: impl Fn(&str) -> bool) -> bool {
    // Tools look for their settings beside the manifest.
    let is_tool_setting = path.ends_with(".config") && !path.contains('/');
    let (name, path) = (name_of(path), path.strip_prefix("src/").unwrap_or(path));
    let is_in = |folders: &str| {
        folders
            .split(' ')
            .any(|folder| path.starts_with(&format!("{folder}/")))
    };
    is_tool_setting
        || name.ends_with(".stories")
        || path.starts_with('.')
        || has_folder(path, "migrations")
        || ROUTERS
            .iter()
            .any(|(framework, folders)| uses(framework) && is_in(folders))
        || (uses("next")
            && (listed("middleware proxy instrumentation", path)
                || (is_in("app") && listed(NEXT_FILES, name))))
        || (uses("@sveltejs/kit") && starts_with_any(name, "+ hooks."))
}

/// Where `source` may be if it names a package of this repository, or uses a customary alias.
fn in_packages(project: &Project, file: &str, source: &str) -> Vec<String> {
    let own = project.nearest(file, PACKAGE).unwrap_or_default();
    let mut outputs: Vec<_> = mapped(&json(project, &join(own, PACKAGE))["imports"], source)
        .into_iter()
        .map(|output| (own.to_owned(), output))
        .collect();
    let aliases = [("@/", ""), ("~/", ""), ("$lib/", "src/lib/")];
    outputs.extend(aliases.iter().filter_map(|(alias, root)| {
        Some((
            own.to_owned(),
            format!("{root}{}", source.strip_prefix(alias)?),
        ))
    }));
    for folder in project.packages_near(file, PACKAGE) {
        let manifest = json(project, &join(&folder, PACKAGE));
        let rest = manifest["name"]
            .as_str()
            .and_then(|name| source.strip_prefix(name));
        let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with('/')) else {
            continue;
        };
        let mut found = mapped(&manifest["exports"], &format!(".{rest}"));
        match rest {
            "" => found.extend(
                manifest["exports"]
                    .as_str()
                    .into_iter()
                    .chain(main_outputs(&manifest))
                    .map(str::to_owned),
            ),
            _ => found.push(rest.to_owned()),
        }
        outputs.extend(found.into_iter().map(|output| (folder.clone(), output)));
    }
    outputs
        .iter()
        .flat_map(|(folder, output)| sources_of(folder, output))
        .collect()
}

fn module_at(project: &Project, path: &str) -> Option<String> {
    // TypeScript imports `a.ts` as `a.js`.
    let stem = if EXTENSIONS.contains(&extension(path)) {
        without_extension(path)
    } else {
        path
    };
    let stems = [stem.to_owned(), join(path, "index")];
    let spellings = stems
        .iter()
        .flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
    (stem != path)
        .then(|| path.to_owned())
        .into_iter()
        .chain(spellings)
        .find(|path| project.tree.is_file(path))
}
