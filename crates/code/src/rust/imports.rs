//! `mod` and `use` declarations.

use crate::model::*;
use crate::paths::join;
use crate::syntax::{Context, Reader, children, field};
use tree_sitter::Node;

const MAX_USE_NAMES: usize = 32;

/// Records `mod name;`. Its source is a path with no extension, or the `file` of a `#[path]`.
pub fn declare_module(
    reader: &mut Reader,
    name: &str,
    file: Option<&str>,
    public: bool,
    at: Context,
) {
    let source = join(
        reader.module.inline_path(at.scope),
        file.unwrap_or(name.trim_start_matches("r#")),
    );
    let import = reader.import(Some(&source), Path::new(), at);
    reader.bind(at.scope, name, Bound::Import(import), public);
}

pub fn import<'a>(reader: &mut Reader<'a>, declaration: Node<'a>, public: bool, at: Context) {
    let mut pending: Vec<_> = field(declaration, "argument")
        .map(|tree| (tree, Path::new()))
        .into_iter()
        .collect();
    while let Some((node, mut path)) = pending.pop() {
        let own = match node.kind() {
            "use_list" => None,
            "use_wildcard" => node.named_child(0),
            "scoped_use_list" | "use_as_clause" => field(node, "path"),
            _ => Some(node),
        };
        let names = own
            .into_iter()
            .flat_map(|own| split_path(reader.text(own), "::"));
        path.extend(names.filter(|name| !name.is_empty()));
        path.truncate(MAX_USE_NAMES);
        if path.len() > 1 && last(&path) == "self" {
            path.pop();
        }
        match node.kind() {
            "use_list" => pending.extend(
                children(node)
                    .into_iter()
                    .map(|child| (child, path.clone())),
            ),
            "scoped_use_list" => pending.extend(field(node, "list").map(|list| (list, path))),
            "use_wildcard" => {
                let import = reader.import(None, path, at);
                reader.module.scopes[at.scope]
                    .globs
                    .push(Glob { import, public });
            }
            _ => {
                let name = field(node, "alias")
                    .map_or(last(&path), |alias| reader.text(alias))
                    .to_owned();
                let import = reader.import(None, path, at);
                reader.bind(at.scope, &name, Bound::Import(import), public);
            }
        }
    }
}
