//! Expressions, patterns and scopes.

use tree_sitter::Node;

use super::{items, tokens};
use crate::adapter::Syntax;
use crate::model::{Form, Hint, Path, last};
use crate::paths::{listed, words};
use crate::syntax::{Context, Reader, children, field, search};

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    visit,
    selectors: &[
        ["field_expression", "value", "field"],
        ["scoped_identifier", "path", "name"],
        ["scoped_type_identifier", "path", "name"],
        ["generic_type", "type", "name"],
        ["generic_type_with_turbofish", "type", "name"],
    ],
    hint,
    respell: |_| None,
    outruns_grammar: |line| {
        // The grammar takes attributes in fewer places than the language does.
        let is_unbalanced =
            line.ends_with(']') && line.matches('(').count() != line.matches(')').count();
        (line.starts_with("#[") && !is_unbalanced)
            || ["unsafe extern ", "safe fn ", "safe static ", "try!("]
                .iter()
                .any(|syntax| line.contains(syntax))
            || words(line).any(|word| listed("raw gen", word))
    },
};

fn visit<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    match node.kind() {
        "identifier" | "type_identifier" => reader.refer_to(node, at),
        "scoped_identifier" | "scoped_type_identifier" => qualified(reader, node, at),
        "source_file" | "declaration_list" => items::list(reader, node, None, at),
        "block" => {
            let inside = reader.open_scope(at);
            items::list(
                reader,
                node,
                None,
                Context {
                    in_function: true,
                    ..inside
                },
            );
        }
        "call_expression" => call(reader, node, at),
        "let_declaration" if reader.only_discards(node, "pattern", "value") => {}
        "let_declaration" | "let_condition" => {
            bind_pattern(
                reader,
                node,
                reader.hint(node, &["type", "value"]),
                node.end_byte(),
                at,
            );
            reader.queue_except(node, &["pattern"], at);
        }
        "for_expression" | "match_arm" => {
            let inside = reader.open_scope(at);
            let from = field(node, "body").unwrap_or(node).start_byte();
            bind_pattern(reader, node, Hint::Unknown, from, inside);
            reader.queue_except(node, &["pattern"], inside);
        }
        "if_expression" | "while_expression" => {
            let inside = reader.open_scope(at);
            reader.queue_conditional(node, inside);
        }
        "closure_expression" => function_body(reader, node, at),
        "enum_variant" => reader.queue_except(node, &["name"], at),
        "macro_invocation" => tokens::invocation(reader, node, at),
        "token_tree" | "token_repetition" => tokens::scan(reader, node, false, at),
        "attribute_item" => tokens::attribute(reader, node, at),
        "string_literal"
        | "raw_string_literal"
        | "lifetime"
        | "label"
        | "token_tree_pattern"
        | "visibility_modifier" => {}
        _ => reader.queue_children(node, at),
    }
}

fn qualified<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    match reader.path_of(node) {
        Some(path) => reader.refer(path, Form::Qualified, node, at),
        None => reader.refer_to(node, at),
    }
    let generic = field(node, "path").and_then(|path| field(path, "type_arguments"));
    reader.queue(generic, at);
}

fn call<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(callee) = field(node, "function") else {
        return;
    };
    let function = field(callee, "function")
        .filter(|_| callee.kind() == "generic_function")
        .unwrap_or(callee);
    if at.in_test {
        let name = reader.text(
            field(function, "field")
                .or(field(function, "name"))
                .unwrap_or(function),
        );
        reader.assert_if_check(name, &[reader.field_text(node, "arguments")], at);
    }
    // Only here is `a.b` a method, and not a field.
    match function.kind() {
        "field_expression" => reader.refer_to(function, at),
        _ => reader.queue([function], at),
    }
    reader.queue(
        field(callee, "type_arguments")
            .into_iter()
            .chain(field(node, "arguments")),
        at,
    );
}

pub fn function_body<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let inside = reader.open_function(at);
    for parameter in field(node, "parameters").map(children).unwrap_or_default() {
        bind_pattern(
            reader,
            parameter,
            reader.hint(parameter, &["type"]),
            0,
            inside,
        );
        reader.queue(
            field(parameter, "type").filter(|_| parameter.kind() == "parameter"),
            at,
        );
    }
    reader.queue_except(node, &["name", "parameters"], inside);
}

/// Binds the variables in the pattern of `node`, and refers to the types and variants in it.
fn bind_pattern<'a>(reader: &mut Reader<'a>, node: Node<'a>, hint: Hint, from: usize, at: Context) {
    let pattern = field(node, "pattern").unwrap_or(node);
    let guard = field(pattern, "condition");
    let is_leaf = |node: Node| {
        node.kind().ends_with("identifier")
            || node.kind() == "macro_invocation"
            || Some(node) == guard
    };
    let (variables, others): (Vec<_>, Vec<_>) = search(pattern, is_leaf, children)
        .into_iter()
        .partition(|leaf| {
            listed("identifier shorthand_field_identifier", leaf.kind())
                && Some(*leaf) != guard
                && !reader.text(*leaf).starts_with(char::is_uppercase)
        });
    let hint = if pattern.kind() == "identifier" {
        hint
    } else {
        Hint::Unknown
    };
    reader.bind_locals(&variables, hint, from, at);
    reader.queue(others, at);
}

/// The name of a type, whether it is borrowed or has arguments.
pub fn type_path<'a>(reader: &Reader<'a>, mut node: Node<'a>) -> Option<Path> {
    while node.kind() == "reference_type" {
        node = field(node, "type")?;
    }
    reader.path_of(node)
}

fn hint<'a>(reader: &Reader<'a>, node: Node<'a>) -> Hint {
    let path = match node.kind() {
        "string_literal" | "integer_literal" | "array_expression" => return Hint::Builtin,
        "macro_invocation" if listed("vec format", reader.field_text(node, "macro")) => {
            return Hint::Builtin;
        }
        "struct_expression" => field(node, "name")
            .and_then(|name| reader.path_of(name))
            .filter(|path| path.len() == 1),
        "call_expression" => {
            let constructor = field(node, "function").filter(|function| {
                listed("new default from", reader.field_text(*function, "name"))
            });
            constructor.and_then(|constructor| reader.path_of(field(constructor, "path")?))
        }
        "reference_type" if listed("&str &[u8]", reader.text(node)) => return Hint::Builtin,
        kind if kind.contains("type") => type_path(reader, node),
        _ => None,
    };
    match path {
        Some(path)
            if listed(
                "String Vec Option Result HashMap HashSet BTreeMap BTreeSet",
                last(&path),
            ) =>
        {
            Hint::Builtin
        }
        // These hand their methods on, or stand for any type.
        Some(path)
            if listed("Box Rc Arc Cow Pin Default State Data", last(&path))
                || last(&path).len() == 1 =>
        {
            Hint::Unknown
        }
        path => path.map_or(Hint::Unknown, Hint::Type),
    }
}
