//! Functions, classes and their members.

use super::syntax::{function_body, is_function, unwrapped};
use crate::model::*;
use crate::paths::{listed, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field, fields, search};
use tree_sitter::Node;

/// Methods that the language calls.
const IMPLICIT_METHODS: &str = "constructor toString toJSON valueOf then";

/// Defines `name` as `node`, which is a declaration or a value.
pub fn declare<'a>(reader: &mut Reader<'a>, name: &str, node: Node<'a>, at: Context) {
    let kind = match node.kind() {
        _ if is_function(node) => Kind::Function,
        "class" | "class_declaration" | "abstract_class_declaration" => Kind::Type,
        "interface_declaration" | "type_alias_declaration" | "enum_declaration" => Kind::Shape,
        _ => Kind::Value,
    };
    let mut inside = at;
    if at.is_top_level() {
        let heritage =
            child_of_kind(node, "class_heritage").or(child_of_kind(node, "extends_type_clause"));
        let bases = heritage
            .map(|heritage| search(heritage, |base| reader.path_of(base).is_some(), children));
        let definition = Definition {
            name: name.to_owned(),
            kind,
            body: body(reader, name, node),
            bases: bases
                .into_iter()
                .flatten()
                .filter_map(|base| reader.path_of(base))
                .collect(),
            decorators: decorators(reader, &children(node)),
            implicit: reader.is_registration(Some(node)),
            is_container: reader.is_container(Some(node)),
            ..Definition::default()
        };
        inside = reader.define(definition, node, at);
    } else {
        reader.bind_locals(field(node, "name").as_slice(), Hint::Unknown, 0, at);
        if kind == Kind::Function {
            reader.note_local_function(name, node, at);
        }
    }
    inside.in_annotation |= kind == Kind::Shape && node.kind() != "enum_declaration";
    let holder = field(node, "body").unwrap_or(node);
    if kind == Kind::Function {
        function_body(reader, node, inside);
    } else if at.is_top_level() && listed("class_body interface_body object", holder.kind()) {
        if holder != node {
            reader.queue_except(node, &["name", "body"], inside);
        }
        members(reader, name, holder, inside);
    } else if node.kind().ends_with("_declaration") || node.kind() == "internal_module" {
        reader.queue_except(node, &["name"], inside);
    } else if reader.text(node) != name {
        reader.queue([node], inside);
    }
}

/// Defines the `class` of an `export` statement, which holds the decorators written before it.
pub fn declare_exported<'a>(
    reader: &mut Reader<'a>,
    export: Node<'a>,
    class: Node<'a>,
    at: Context,
) {
    let index = reader.module.definitions.len();
    declare(reader, reader.field_text(class, "name"), class, at);
    let applied = fields(export, "decorator");
    let paths = decorators(reader, &applied);
    reader.module.definitions[index].decorators.extend(paths);
    reader.queue(
        applied,
        Context {
            owner: Some(index),
            ..at
        },
    );
}

fn decorators<'a>(reader: &Reader<'a>, nodes: &[Node<'a>]) -> Vec<Path> {
    let applied = nodes
        .iter()
        .filter(|node| node.kind() == "decorator")
        .filter_map(|node| node.named_child(0));
    applied
        .filter_map(|applied| reader.path_of(field(applied, "function").unwrap_or(applied)))
        .collect()
}

fn members<'a>(reader: &mut Reader<'a>, owner: &str, holder: Node<'a>, at: Context) {
    let inside = reader.open_scope(at);
    reader.bind_receiver("this", vec![owner.to_owned()], inside);
    let mut before = Vec::new();
    for member in children(holder) {
        let function = field(member, "value").map_or(member, unwrapped);
        if member.kind() == "decorator" {
            before.push(member);
        } else if is_function(function) || member.kind().ends_with("method_signature") {
            let name = field(member, "name")
                .or(field(member, "key"))
                .map_or("", |name| reader.text(name));
            let mut method = method(reader, owner, name, function);
            method.decorators = decorators(reader, &before);
            method.public &= child_of_kind(member, "accessibility_modifier")
                .is_none_or(|modifier| reader.text(modifier) == "public");
            method.implicit |=
                child_of_kind(member, "override_modifier").is_some() || holder.kind() == "object";
            if let Some(holder) = at.owner {
                reader.module.definitions[holder].holds_code |= method.body != Body::Absent;
            }
            let inside = reader.define(method, function, inside);
            reader.queue(std::mem::take(&mut before), inside);
            function_body(reader, function, inside);
        } else {
            reader.queue(
                std::mem::take(&mut before).into_iter().chain([member]),
                inside,
            );
        }
    }
}

pub fn method<'a>(reader: &Reader<'a>, owner: &str, name: &str, function: Node<'a>) -> Definition {
    Definition {
        name: name.to_owned(),
        kind: Kind::Method,
        owner: vec![owner.to_owned()],
        body: body(reader, name, function),
        public: !name.starts_with(['_', '#']),
        implicit: listed(IMPLICIT_METHODS, name)
            || name.starts_with("[Symbol.")
            || reader.text(function).contains(&format!("super.{name}(")),
        ..Definition::default()
    }
}

fn body<'a>(reader: &Reader<'a>, name: &str, function: Node<'a>) -> Body {
    let Some(body) = field(function, "body").filter(|_| is_function(function)) else {
        return Body::Absent;
    };
    let statements = if body.kind() == "statement_block" {
        children(body)
    } else {
        vec![body]
    };
    if name == "constructor" && statements.is_empty() {
        let mut header = words(&reader.source[function.start_byte()..body.start_byte()]);
        let does_work = header.any(|word| listed("private protected public readonly", word));
        return if does_work { Body::Real } else { Body::Absent };
    }
    reader.judge_body(name, function, &statements)
}
