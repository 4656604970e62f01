//! Variables, patterns and scopes.

use tree_sitter::Node;

use super::definitions::declare;
use super::{calls, modules};
use crate::adapter::Syntax;
use crate::model::*;
use crate::paths::{contains_any, extension, listed, starts_with_any, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field};

const WRAPPERS: &str = "parenthesized_expression as_expression satisfies_expression non_null_expression await_expression";

pub static SYNTAX: Syntax = Syntax {
    // Only without JSX can `<T>value` be a cast.
    grammar: |path| match listed("ts mts cts", extension(path)) {
        true => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        false => tree_sitter_typescript::LANGUAGE_TSX.into(),
    },
    visit,
    selectors: &[
        ["member_expression", "object", "property"],
        ["nested_identifier", "object", "property"],
        ["nested_type_identifier", "module", "name"],
        ["generic_type", "name", "none"],
    ],
    hint,
    respell,
    outruns_grammar: |line| {
        // An ampersand in JSX text or in an attribute, with no entity after it.
        let has_bare_ampersand = line.replace("&&", "").contains('&');
        has_bare_ampersand
            || [
                "export type *",
                "<in ",
                "<out ",
                ", out ",
                ", in ",
                " with {",
                "import defer ",
            ]
            .iter()
            .any(|syntax| line.contains(syntax))
            || (line.contains("import(") && contains_any(line, "< typeof"))
            || words(line).any(|word| listed("accessor using", word))
    },
};

/// With no semicolon before it, the grammar takes `<T>(a: T): T` as part of the line above.
fn respell(text: &str) -> Option<String> {
    let (mut respelled, mut previous) = (String::new(), "");
    for line in text.split_inclusive('\n') {
        let code = line.trim();
        let opens_signature =
            code == "<" || (code.starts_with('<') && contains_any(code, ">( extends"));
        if opens_signature
            && !previous.ends_with(['{', '(', ',', '=', ';', '|', '&', ':', '?'])
            && !previous.ends_with("=>")
        {
            respelled.push(';');
        }
        respelled += line;
        previous = if code.is_empty() || code.starts_with(['/', '*']) {
            previous
        } else {
            code
        };
    }
    (respelled.len() > text.len()).then_some(respelled)
}

fn visit<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    match node.kind() {
        "member_expression" if at.in_test && calls::expectation(reader, node, &[], at) => {}
        "identifier"
        | "shorthand_property_identifier"
        | "type_identifier"
        | "member_expression"
        | "nested_identifier"
        | "nested_type_identifier" => reader.refer_to(node, at),
        "program" => {
            reader.module.exports = reader.module.scopes.len();
            reader.module.scopes.push(Scope::default());
            reader.queue_children(node, at);
        }
        "import_statement" => modules::import(reader, node, at),
        "export_statement" => modules::export(reader, node, at),
        "assignment_expression" => modules::assignment(reader, node, at),
        "expression_statement" => reader.queue_statement(node, at),
        // `void name` only silences a warning.
        "unary_expression"
            if reader.field_text(node, "operator") == "void"
                && field(node, "argument").is_some_and(|name| reader.path_of(name).is_some()) => {}
        "as_expression" | "satisfies_expression" => {
            let annotation = Context {
                in_annotation: true,
                ..at
            };
            reader.queue(node.named_child(0), at);
            reader.queue(children(node).into_iter().skip(1), annotation);
        }
        "variable_declarator" => variable(reader, node, at),
        "function_declaration"
        | "generator_function_declaration"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration"
        | "internal_module" => {
            declare(reader, reader.field_text(node, "name"), node, at);
        }
        "arrow_function" | "function_expression" | "generator_function" | "method_definition" => {
            function_body(reader, node, at)
        }
        "statement_block" | "for_statement" | "for_in_statement" | "catch_clause" => {
            let inside = reader.open_scope(at);
            let declared =
                field(node, "parameter").or(field(node, "kind").and(field(node, "left")));
            bind_pattern(reader, declared, Hint::Unknown, inside);
            reader.queue_except(node, &["parameter", "left"], inside);
        }
        "if_statement" => reader.queue_conditional(node, at),
        "call_expression" | "new_expression" => calls::call(reader, node, at),
        "type_annotation" | "type_arguments" | "implements_clause" => reader.queue_children(
            node,
            Context {
                in_annotation: true,
                ..at
            },
        ),
        "jsx_opening_element" | "jsx_self_closing_element" => {
            let tag = reader.field_text(node, "name");
            let is_html = tag.starts_with(char::is_lowercase) && !tag.contains('.');
            reader.queue_except(node, if is_html { &["name"] } else { &[] }, at);
        }
        "string" | "jsx_closing_element" | "function_signature" | "ambient_declaration" => {}
        _ => reader.queue_children(node, at),
    }
}

pub fn unwrapped(mut node: Node) -> Node {
    while let Some(inner) = node
        .named_child(0)
        .filter(|_| listed(WRAPPERS, node.kind()))
    {
        node = inner;
    }
    node
}

pub fn is_function(node: Node) -> bool {
    let kinds = "arrow_function function_expression generator_function method_definition function_declaration generator_function_declaration";
    listed(kinds, node.kind())
}

fn variable<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let (Some(pattern), value) = (field(node, "name"), field(node, "value")) else {
        return;
    };
    if value.is_some_and(|value| modules::bind_required(reader, pattern, value, at)) {
        return;
    }
    reader.queue(field(node, "type"), at);
    if at.is_top_level() && pattern.kind() == "identifier" {
        return declare(
            reader,
            reader.text(pattern),
            value.map_or(pattern, unwrapped),
            at,
        );
    }
    if let Some(function) = value.filter(|value| is_function(*value)) {
        reader.note_local_function(reader.text(pattern), function, at);
    }
    bind_pattern(
        reader,
        Some(pattern),
        reader.hint(node, &["type", "value"]),
        at,
    );
    // `const { a } = b` is `b.a`.
    match value
        .and_then(|value| reader.path_of(value))
        .filter(|_| pattern.kind() == "object_pattern")
    {
        Some(object) => {
            for property in children(pattern) {
                let key = reader.text(
                    field(property, "key")
                        .or(field(property, "left"))
                        .unwrap_or(property),
                );
                reader.refer(
                    [&object[..], &[key.to_owned()]].concat(),
                    Form::Scoped,
                    property,
                    at,
                );
            }
        }
        None => reader.queue(value, at),
    }
}

pub fn function_body<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let inside = reader.open_function(at);
    bind_pattern(reader, field(node, "parameter"), Hint::Unknown, inside);
    for parameter in field(node, "parameters").map(children).unwrap_or_default() {
        bind_pattern(
            reader,
            field(parameter, "pattern"),
            reader.hint(parameter, &["type"]),
            inside,
        );
        // A framework injects what a constructor's parameter names as its type.
        let is_injected = child_of_kind(parameter, "accessibility_modifier").is_some();
        reader.queue(
            field(parameter, "type")
                .filter(|_| is_injected)
                .and_then(|annotation| annotation.named_child(0)),
            inside,
        );
        reader.queue_except(parameter, &["pattern"], inside);
    }
    reader.queue_except(node, &["name", "parameter", "parameters"], inside);
}

/// The names that a pattern binds, and the default values in it.
pub fn pattern_parts(pattern: Node) -> (Vec<Node>, Vec<Node>) {
    let (mut names, mut defaults, mut pending) = (Vec::new(), Vec::new(), vec![pattern]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => names.push(node),
            "assignment_pattern" | "object_assignment_pattern" => {
                pending.extend(field(node, "left"));
                defaults.extend(field(node, "right"));
            }
            _ => pending.extend(children(node)),
        }
    }
    (names, defaults)
}

fn bind_pattern<'a>(reader: &mut Reader<'a>, pattern: Option<Node<'a>>, hint: Hint, at: Context) {
    let Some(pattern) = pattern else { return };
    let (names, defaults) = pattern_parts(pattern);
    reader.bind_locals(
        &names,
        if pattern.kind() == "identifier" {
            hint
        } else {
            Hint::Unknown
        },
        0,
        at,
    );
    reader.queue(defaults, at);
}

fn hint<'a>(reader: &Reader<'a>, node: Node<'a>) -> Hint {
    let is_annotation = node.kind() == "type_annotation";
    let node = node
        .named_child(0)
        .filter(|_| is_annotation)
        .unwrap_or(node);
    let named = match node.kind() {
        "string" | "template_string" | "array" | "number" | "regex" | "array_type" => {
            return Hint::Builtin;
        }
        "predefined_type" if listed("string number boolean", reader.text(node)) => {
            return Hint::Builtin;
        }
        "new_expression" => field(node, "constructor"),
        _ => Some(node).filter(|_| is_annotation),
    };
    match named.and_then(|named| reader.path_of(named)) {
        Some(path)
            if listed(
                "Map Set WeakMap Array Promise Date URL URLSearchParams RegExp Headers",
                last(&path),
            ) =>
        {
            Hint::Builtin
        }
        Some(path) if !starts_with_any(last(&path), "Readonly Partial Pick Omit") => {
            Hint::Type(path)
        }
        _ => Hint::Unknown,
    }
}
