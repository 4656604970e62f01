//! The insides of macros and attributes, which the grammar leaves as loose tokens.

use tree_sitter::{Node, Point, Range};

use super::imports::declare_module;
use crate::model::{Form, Hint, last, split_path};
use crate::paths::{is_identifier, listed, words};
use crate::syntax::{self, Context, Reader, child_of_kind, children, field};

pub fn invocation<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let path = split_path(reader.field_text(node, "macro"), "::");
    let Some(arguments) = child_of_kind(node, "token_tree") else {
        return;
    };
    if at.in_test {
        reader.assert_if_check(last(&path), &operands(reader, arguments), at);
    }
    if last(&path) == "include" {
        let file = reader.text(arguments).split('"').nth(1);
        declare_module(reader, "include!", file, false, at);
    }
    let is_quoted = listed("stringify cfg", last(&path));
    // `#[macro_use]` puts a macro in scope with no import.
    reader.refer(vec![format!("{}!", last(&path))], Form::Global, node, at);
    if !is_quoted && !read_as_items(reader, arguments, at) {
        scan(reader, arguments, false, at);
    }
}

fn operands<'a>(reader: &Reader<'a>, arguments: Node<'a>) -> Vec<&'a str> {
    let mut start = arguments.start_byte() + 1;
    let mut operands = Vec::new();
    for token in arguments.children(&mut arguments.walk()) {
        if token.kind() == "," || token.end_byte() == arguments.end_byte() {
            operands.extend(reader.source.get(start..token.start_byte()));
            start = token.end_byte();
        }
    }
    operands
}

/// Reads a macro that only wraps items, as `cfg_unix! { pub mod pipe; }` does.
fn read_as_items(reader: &mut Reader, arguments: Node, at: Context) -> bool {
    let text = reader.text(arguments);
    if !at.is_top_level()
        || at.in_macro
        || !text.ends_with('}')
        || !words(text).any(|word| listed("mod use fn", word))
    {
        return false;
    }
    let (start, end) = (arguments.start_position(), arguments.end_position());
    let inside = Range {
        start_byte: arguments.start_byte() + 1,
        end_byte: arguments.end_byte() - 1,
        start_point: Point::new(start.row, start.column + 1),
        end_point: Point::new(end.row, end.column.saturating_sub(1)),
    };
    let tree = syntax::tree(reader.syntax, reader.path, reader.source, Some(inside));
    let Some(tree) = tree.filter(|tree| !tree.root_node().has_error()) else {
        return false;
    };
    Reader::new(reader.syntax, reader.path, reader.source, reader.module).read(
        tree.root_node(),
        Context {
            in_macro: true,
            ..at
        },
    );
    true
}

pub fn attribute<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(attribute) = node.named_child(0) else {
        return;
    };
    let name = attribute
        .named_child(0)
        .map_or("", |name| reader.text(name));
    if listed(
        "cfg doc allow expect warn deny deprecated path inline",
        name,
    ) {
        return;
    }
    reader.refer(split_path(name, "::"), Form::Qualified, node, at);
    if let Some(arguments) = field(attribute, "arguments") {
        scan(reader, arguments, true, at);
    }
}

/// Finds the paths and method calls among tokens.
pub fn scan<'a>(reader: &mut Reader<'a>, tree: Node<'a>, in_attribute: bool, at: Context) {
    let tokens: Vec<_> = tree
        .children(&mut tree.walk())
        .filter(|token| !token.is_extra())
        .collect();
    let source = reader.source;
    let text = |index: usize| {
        tokens
            .get(index)
            .and_then(|token| source.get(token.byte_range()))
            .unwrap_or_default()
    };
    let before = |index: usize, distance: usize| index.checked_sub(distance).map_or("", text);
    let is_name = |index: usize| {
        tokens
            .get(index)
            .is_some_and(|token| token.child_count() == 0)
            && is_identifier(text(index))
    };
    let mut index = 0;
    while let Some(&token) = tokens.get(index) {
        let first = index;
        index += 1;
        if listed("token_tree token_repetition", token.kind()) {
            reader.queue([token], at);
        } else if token.kind() == "string_literal" && in_attribute {
            // As in `#[serde(default = "one")]`.
            let key = before(first, 2);
            let names_code = key.ends_with("with")
                || listed(
                    "default skip_serializing_if from into try_from getter function",
                    key,
                );
            if let Some(content) = children(token).first().filter(|_| names_code) {
                let path = split_path(reader.text(*content), "::");
                for member in ["serialize", "deserialize"]
                    .into_iter()
                    .filter(|_| key == "with")
                {
                    reader.refer(
                        [&path[..], &[member.to_owned()]].concat(),
                        Form::Qualified,
                        token,
                        at,
                    );
                }
                reader.refer(path, Form::Qualified, token, at);
            }
        } else if token.kind() == "string_literal" {
            // A format string may show a constant, as in "{LIMIT}".
            let holes = text(first).split('{').skip(1);
            let names = holes.filter_map(|hole| Some(hole.split_once(['}', ':'])?.0));
            for name in
                names.filter(|name| is_identifier(name) && !name.contains(char::is_lowercase))
            {
                reader.refer(vec![name.to_owned()], Form::Scoped, token, at);
            }
        } else if is_name(first) {
            let mut path = vec![text(first).to_owned()];
            while text(index) == "::" && is_name(index + 1) {
                path.push(text(index + 1).to_owned());
                index += 2;
            }
            let form = match (before(first, 1), text(index)) {
                ("mod", ";") => {
                    declare_module(reader, text(first), None, before(first, 2) == "pub", at);
                    continue;
                }
                (".", next) if !next.starts_with(['(', ':']) => continue,
                (".", _) if first > 2 && is_name(first - 2) && before(first, 3) != "." => {
                    path.insert(0, before(first, 2).to_owned());
                    Form::Scoped
                }
                (".", _) => {
                    path.insert(0, String::new());
                    Form::Member(Hint::Unknown)
                }
                ("fn" | "let" | "struct" | "use", _) | (_, ":" | "=") => continue,
                (_, "!") => {
                    path = vec![format!("{}!", last(&path))];
                    Form::Global
                }
                _ if path.len() > 1 => Form::Qualified,
                _ => Form::Scoped,
            };
            reader.refer(path, form, token, at);
        }
    }
}
