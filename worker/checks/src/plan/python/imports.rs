//! How Python files refer to each other.

use crate::git::Tree;
use crate::path;
use crate::text::regex;

const MAX_DEPTH: usize = 32;

fn dotted(module_path: &str) -> String {
    module_path.replace('/', ".")
}

/// The names under which `file` can be imported: one from each folder above it that is no package.
pub fn names(tree: &Tree, file: &str, is_changed: bool) -> Vec<String> {
    let (dir, name) = (path::parent(file), path::name(file));
    let module = match name {
        "__init__.py" | "__main__.py" => dir,
        _ => path::without_extension(file),
    };
    let roots = path::upwards(path::parent(module)).take(MAX_DEPTH);
    let roots = roots.filter(|root| root.is_empty() || !tree.has(root, "__init__.py"));
    let mut names: Vec<_> = roots
        .filter_map(|root| path::below(root, module))
        .map(dotted)
        .collect();
    if name == "__init__.py" && is_changed {
        names.extend(names.clone().iter().map(|package| format!("{package}.*")));
    }
    if name == "conftest.py" {
        names.push(below(dir));
    }
    names
}

/// The name that every test below `dir` uses.
pub fn below(dir: &str) -> String {
    format!("{dir}/")
}

/// The names that `file` imports. Importing `a.b` also runs `a`, which is written `a.*`.
pub fn uses(file: &str, text: &str, is_test: bool) -> Vec<String> {
    let statement = regex!(
        r"(?m)^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*|(?:\\\r?\n|[^\n;\#])*)"
    );
    let mut modules = Vec::new();
    for found in statement.captures_iter(text) {
        let from = found.get(2).map_or("", |module| module.as_str());
        let package = match found.get(1).map_or(0, |dots| dots.len()) {
            0 => String::new(),
            dots => dotted(path::upwards(file).nth(dots).unwrap_or("")),
        };
        let from = format!("{package}.{from}").trim_matches('.').to_owned();
        if from.len() > 500 {
            continue;
        }
        let list = regex!(r"#.*").replace_all(&found[3], "");
        let imported = list
            .split(',')
            .filter_map(|item| regex!(r"[\w.]+").find(item));
        modules.extend(imported.map(|name| {
            let full = format!("{from}.{}", name.as_str());
            full.trim_matches('.').to_owned()
        }));
        modules.push(from);
    }
    if is_test {
        // As in `mock.patch("a.b.c")`, `import_module("a.b")` and `python -m a`.
        let quoted = regex!(r#"["']((?:\w+\.)+\w+)["']|["']-m["'],\s*["'](\w+)["']"#);
        for found in quoted.captures_iter(text) {
            let [name] = found.extract().1;
            modules.extend([name, name.rsplit_once('.').map_or("", |it| it.0)].map(String::from));
        }
    }
    let packages = modules.iter().flat_map(|module| {
        let ends = module.match_indices('.').take(MAX_DEPTH);
        ends.map(|(end, _)| format!("{}.*", &module[..end]))
    });
    let mut uses: Vec<_> = packages.collect();
    uses.extend(modules.into_iter().filter(|module| !module.is_empty()));
    uses.sort_unstable();
    uses.dedup();
    uses
}
