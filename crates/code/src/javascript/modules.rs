//! Imports and exports, as ES modules and CommonJS write them.

use tree_sitter::Node;

use super::definitions::{declare, declare_exported, method};
use super::syntax::{function_body, is_function, pattern_parts, unwrapped};
use crate::model::{Bound, Form, Glob, Path, split_path};
use crate::paths::listed;
use crate::syntax::{Context, Reader, child_of_kind, children, field, search};

pub const DEFAULT: &str = "default";

pub fn string_value<'a>(reader: &Reader<'a>, node: Node<'a>) -> Option<&'a str> {
    listed("string template_string", node.kind())
        .then(|| reader.text(node).trim_matches(['"', '\'', '`']))
}

fn one(name: &str) -> Path {
    vec![name.to_owned()]
}

pub fn import<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let statement = child_of_kind(node, "import_require_clause").unwrap_or(node);
    let Some(source) = field(statement, "source").and_then(|source| string_value(reader, source))
    else {
        return;
    };
    let at = Context {
        in_annotation: child_of_kind(node, "type").is_some(),
        ..at
    };
    reader.import(Some(source), Path::new(), at);
    let is_item = |node: Node| listed("identifier namespace_import import_specifier", node.kind());
    for item in search(node, is_item, children) {
        let (name, path) = match item.kind() {
            "identifier" if statement == node => (Some(item), one(DEFAULT)),
            "identifier" => (Some(item), Path::new()),
            "namespace_import" => (item.named_child(0), Path::new()),
            _ => (
                field(item, "alias").or(field(item, "name")),
                one(reader.field_text(item, "name")),
            ),
        };
        let import = reader.import(Some(source), path, at);
        reader.bind(
            at.scope,
            name.map_or("", |name| reader.text(name)),
            Bound::Import(import),
            false,
        );
    }
}

pub fn export<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    if !at.is_top_level() {
        return reader.queue(field(node, "declaration"), at);
    }
    let source = field(node, "source").and_then(|source| string_value(reader, source));
    if let Some(declaration) = field(node, "declaration") {
        let declarators = children(declaration)
            .into_iter()
            .filter(|child| child.kind() == "variable_declarator");
        let variables = declarators
            .filter_map(|declarator| field(declarator, "name"))
            .flat_map(|name| pattern_parts(name).0);
        let is_default = child_of_kind(node, DEFAULT).is_some();
        for name in field(declaration, "name").into_iter().chain(variables) {
            let name = reader.text(name);
            export_as(
                reader,
                if is_default { DEFAULT } else { name },
                None,
                one(name),
                at,
            );
        }
        match declaration.kind().ends_with("class_declaration") {
            true => declare_exported(reader, node, declaration, at),
            false => reader.queue([declaration], at),
        }
    } else if let Some(clause) = child_of_kind(node, "export_clause") {
        let only_types = child_of_kind(node, "type").is_some();
        for item in children(clause) {
            let at = Context {
                in_annotation: only_types || child_of_kind(item, "type").is_some(),
                ..at
            };
            let name = reader.field_text(item, "name");
            let alias = field(item, "alias").map_or(name, |alias| reader.text(alias));
            export_as(reader, alias, source, one(name), at);
        }
    } else if let Some(name) =
        child_of_kind(node, "namespace_export").and_then(|clause| clause.named_child(0))
    {
        export_as(reader, reader.text(name), source, Path::new(), at);
    } else if let Some(source) = source {
        export_all(reader, source, at);
    } else if let Some(value) = children(node).pop() {
        export_value(reader, DEFAULT, value, at);
    }
}

fn export_as(reader: &mut Reader, name: &str, source: Option<&str>, path: Path, at: Context) {
    let import = reader.import(source, path, at);
    reader.bind(reader.module.exports, name, Bound::Import(import), true);
}

fn export_all(reader: &mut Reader, source: &str, at: Context) {
    let import = reader.import(Some(source), Path::new(), at);
    let exports = reader.module.exports;
    reader.module.scopes[exports].globs.push(Glob {
        import,
        public: true,
    });
}

fn export_value<'a>(reader: &mut Reader<'a>, name: &str, value: Node<'a>, at: Context) {
    let value = unwrapped(value);
    if let Some((source, path)) = required(reader, value) {
        export_as(reader, name, Some(source), path, at);
    } else if let Some(path) = reader.path_of(value) {
        export_as(reader, name, None, path, at);
    } else {
        let own_name = field(value, "name")
            .filter(|_| name == DEFAULT)
            .map_or(name, |own| reader.text(own));
        declare(reader, own_name, value, at);
        export_as(reader, name, None, one(own_name), at);
    }
}

pub fn assignment<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let (Some(left), Some(right)) = (field(node, "left"), field(node, "right")) else {
        return;
    };
    let target = reader
        .path_of(left)
        .filter(|_| at.is_top_level())
        .unwrap_or_default();
    match target.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["module", "exports"] => export_whole(reader, unwrapped(right), at),
        ["exports", name] | ["module", "exports", name] => export_value(reader, name, right, at),
        [owner, "prototype", name] if is_function(right) => {
            let inside = reader.define(method(reader, owner, name, right), right, at);
            function_body(reader, right, inside);
        }
        // Setting `Card.displayName` is no use of `Card`.
        [_, _] if string_value(reader, right).is_some() => {}
        _ => {
            let object = if left.kind() == "member_expression" {
                field(left, "object")
            } else {
                Some(left)
            };
            reader.queue(object.into_iter().chain([right]), at);
        }
    }
}

/// Reads the right side of `module.exports = …`.
fn export_whole<'a>(reader: &mut Reader<'a>, value: Node<'a>, at: Context) {
    if value.kind() != "object" {
        return export_value(reader, DEFAULT, value, at);
    }
    for member in children(value) {
        let spread = member
            .named_child(0)
            .filter(|_| member.kind() == "spread_element");
        if let Some((source, _)) = spread.and_then(|spread| required(reader, spread)) {
            export_all(reader, source, at);
        } else if spread.is_some() {
            reader.queue(spread, at);
        } else {
            let name = reader.text(
                field(member, "key")
                    .or(field(member, "name"))
                    .unwrap_or(member),
            );
            export_value(
                reader,
                name.trim_matches(['"', '\'']),
                field(member, "value").unwrap_or(member),
                at,
            );
        }
    }
}

/// The module and the members that `require("m").a.b` or `await import("m")` names.
pub fn required<'a>(reader: &Reader<'a>, node: Node<'a>) -> Option<(&'a str, Path)> {
    let (call, members) = reader.chain(unwrapped(node));
    let call = unwrapped(call);
    let argument = field(call, "arguments")?.named_child(0)?;
    listed("require import", reader.field_text(call, "function"))
        .then_some((string_value(reader, argument)?, members))
}

/// Reads `const PATTERN = require(…)`; false if `value` is something else.
pub fn bind_required<'a>(
    reader: &mut Reader<'a>,
    pattern: Node<'a>,
    value: Node<'a>,
    at: Context,
) -> bool {
    let Some((source, members)) = required(reader, value) else {
        return false;
    };
    let parts = if pattern.kind() == "object_pattern" {
        children(pattern)
    } else {
        vec![pattern]
    };
    for part in parts {
        let mut path = members.clone();
        if part != pattern {
            path.extend(
                split_path(reader.text(field(part, "key").unwrap_or(part)), "=")
                    .into_iter()
                    .take(1),
            );
        }
        let import = reader.import(Some(source), path, at);
        for name in pattern_parts(part).0 {
            reader.bind(at.scope, reader.text(name), Bound::Import(import), false);
        }
    }
    true
}

/// Records that a whole module is used as a value.
pub fn refer_to_module(reader: &mut Reader, source: &str, node: Node, at: Context) {
    let import = reader.import(Some(source), Path::new(), at);
    let alias = format!("import {source}");
    reader.bind(at.scope, &alias, Bound::Import(import), false);
    reader.refer(vec![alias], Form::Scoped, node, at);
}
