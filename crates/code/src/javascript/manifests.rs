//! What `package.json` and `tsconfig.json` say about where modules are.

use std::rc::Rc;

use serde_json::Value;

use crate::paths::*;
use crate::project::Project;

pub const PACKAGE: &str = "package.json";
const CONFIGS: [&str; 4] = [
    "tsconfig.json",
    "tsconfig.app.json",
    "tsconfig.base.json",
    "jsconfig.json",
];
const MAX_EXTENDS: usize = 8;
const BUILD_FOLDERS: &str = "dist build out lib esm cjs es types typings";

pub fn json(project: &Project, path: &str) -> Rc<Value> {
    project.remember("json", path, || {
        let text = project.tree.text(path).unwrap_or_default();
        jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default()
    })
}

/// Every string in `value`, which JSON's parser has limited in depth.
pub fn strings(value: &Value) -> Vec<&str> {
    let (mut found, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => found.push(text.as_str()),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values()),
            _ => {}
        }
    }
    found
}

/// What the `*` of `pattern` stands for in `text`.
pub fn wildcard<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((before, after)) => text.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == text).then_some(""),
    }
}

/// The targets for `name` in a table such as `paths`, `imports` or `exports`.
pub fn mapped(table: &Value, name: &str) -> Vec<String> {
    let matches = table
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(pattern, targets)| Some((wildcard(pattern, name)?, targets)));
    matches
        .flat_map(|(filled, targets)| {
            strings(targets)
                .into_iter()
                .map(move |target| target.replace('*', filled))
        })
        .collect()
}

/// Where the `paths` and `baseUrl` of the configurations above `file` put `source`.
pub fn aliased(project: &Project, file: &str, source: &str) -> Vec<String> {
    let configs = folders_above(file).flat_map(|folder| CONFIGS.map(|name| join(folder, name)));
    let mut found = Vec::new();
    for mut path in configs.filter(|path| project.tree.is_file(path)) {
        for _ in 0..MAX_EXTENDS {
            let config = json(project, &path);
            let options = &config["compilerOptions"];
            let base = join(
                folder_of(&path),
                options["baseUrl"].as_str().unwrap_or_default(),
            );
            found.extend(
                mapped(&options["paths"], source)
                    .iter()
                    .map(|target| join(&base, target)),
            );
            found.extend(options["baseUrl"].is_string().then(|| join(&base, source)));
            let Some(parent) = strings(&config["extends"])
                .into_iter()
                .find(|parent| parent.starts_with('.'))
            else {
                break;
            };
            path = format!(
                "{}.json",
                join(folder_of(&path), parent).trim_end_matches(".json")
            );
        }
    }
    found
}

/// The paths, with no extension, of the sources from which a package may build `output`.
pub fn sources_of(folder: &str, output: &str) -> Vec<String> {
    let output = join("", output);
    let output = match crate::files::Language::of(&output) {
        Some(_) => without_extension(&output).trim_end_matches(".d"),
        None => &output,
    };
    let names: Vec<_> = output.split('/').collect();
    let built = names[..names.len() - 1]
        .iter()
        .take_while(|name| listed(BUILD_FOLDERS, name))
        .count();
    let rest = names[built..].join("/");
    let mut sources = vec![join(folder, output), join(folder, &format!("src/{rest}"))];
    if built > 0 {
        sources.extend(["", "source", "lib"].map(|root| join(folder, &format!("{root}/{rest}"))));
    }
    sources
}

/// The files that a package offers as itself.
pub fn main_outputs(manifest: &Value) -> Vec<&str> {
    let fields = ["main", "module", "browser", "types", "source"].into_iter();
    fields
        .flat_map(|name| strings(&manifest[name]))
        .chain(["index", "mod"])
        .collect()
}
