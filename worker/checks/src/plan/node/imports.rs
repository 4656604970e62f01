//! How JavaScript and TypeScript files refer to each other.

use super::EXTENSIONS;
use crate::path;
use crate::text::regex;

/// A compiled file is known by its source, so extensions and build folders are left out.
fn module(file: &str) -> String {
    let has_extension = EXTENSIONS.contains(&path::extension(file)) || file.ends_with(".json");
    let file = if has_extension {
        path::without_extension(file)
    } else {
        file
    };
    let parts = file
        .split('/')
        .filter(|it| !matches!(*it, "" | "src" | "lib" | "dist" | "build" | "index"));
    format!("/{}", parts.collect::<Vec<_>>().join("/"))
}

/// `package` is the name and the folder of the package that `file` is in.
pub fn names(file: &str, package: Option<(&str, &str)>) -> Vec<String> {
    let mut names = vec![module(file)];
    if let Some((name, dir)) = package {
        names.extend(path::below(dir, file).map(|local| module(&path::join(name, local))));
    }
    if let Some(test) = path::name(file).strip_suffix(".snap") {
        names.push(format!(
            "test {}",
            path::join(path::parent(path::parent(file)), test)
        ));
    }
    names
}

pub fn uses(file: &str, text: &str, package_dir: &str) -> Vec<String> {
    let import =
        regex!(r#"\b(?:from|import|require|mock|resolve)\s*\(?\s*["'`]([^"'`\n]{1,500})["'`]"#);
    let resolve = |specifier: &str| match specifier.strip_prefix(['@', '~']) {
        // The usual aliases for a package's own sources.
        Some(aliased) if aliased.starts_with('/') => path::join(package_dir, aliased),
        _ if specifier.starts_with('.') => path::join(path::parent(file), specifier),
        _ => specifier.into(),
    };
    let modules = import
        .captures_iter(text)
        .map(|found| module(&resolve(&found[1])));
    modules.chain([format!("test {file}")]).collect()
}
