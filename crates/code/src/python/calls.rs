//! Calls and strings that mean more than they say: dynamic imports, registries and test checks.

use tree_sitter::Node;

use crate::model::{Bound, Form, Path, last, split_path};
use crate::paths::{is_identifier, listed, starts_with_any, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field, search};

const MAX_NAME_BYTES: usize = 300;
const MAX_DECORATOR_BYTES: usize = 4000;
const SKIPS: &str = "skip skipif skipIf skipUnless skipTest SkipTest xfail expectedFailure importorskip \
    __test__ collect_ignore";
/// Functions whose strings are only shown.
const DISPLAYS: &str = "print getLogger debug info warn warning error exception critical echo";

pub fn call<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(function) = field(node, "function") else {
        return;
    };
    let name = reader.text(field(function, "attribute").unwrap_or(function));
    let list = field(node, "arguments");
    let mut arguments = match list.filter(|list| list.kind() == "argument_list") {
        Some(list) => children(list),
        None => list.into_iter().collect(),
    };
    let string_at = |index: usize| {
        arguments
            .get(index)
            .and_then(|argument| content(reader, *argument))
    };
    match name {
        "getattr" => {
            let leftmost = arguments
                .get(1)
                .map(|name| field(*name, "left").unwrap_or(*name));
            if let Some(member) = leftmost
                .and_then(|name| content(reader, name))
                .filter(|member| is_identifier(member))
            {
                let object = reader.path_of(arguments[0]);
                match object.filter(|_| !member.ends_with('_')) {
                    Some(object) => reader.refer(
                        [object, vec![member.to_owned()]].concat(),
                        Form::Scoped,
                        node,
                        at,
                    ),
                    None => reader.refer(vec![member.to_owned()], Form::Dispatch, node, at),
                }
            }
        }
        "import_module" | "__import__" => {
            if let Some(source) = string_at(0).filter(|source| !source.ends_with('.')) {
                let import = reader.import(Some(source), Path::new(), at);
                let alias = format!("import {source}");
                reader.bind(at.scope, &alias, Bound::Import(import), false);
                reader.refer(vec![alias], Form::Scoped, node, at);
            }
        }
        _ if reader.text(function).starts_with("__all__.") => list_exports(reader, list),
        _ if listed(DISPLAYS, name) => {
            arguments.retain(|argument| {
                argument.kind() != "string" || child_of_kind(*argument, "interpolation").is_some()
            });
        }
        _ if starts_with_any(
            name,
            "append add insert setdefault setattr regist subscribe connect update",
        ) =>
        {
            note_stored(reader, &arguments, at);
        }
        _ => {}
    }
    if at.in_test {
        let operands: Vec<_> = arguments
            .iter()
            .map(|argument| reader.text(*argument))
            .collect();
        if listed(SKIPS, name) {
            // A mark that is only built skips nothing until it is applied.
            if !reader.text(function).contains("mark.") {
                reader.mark_test(name, node, at);
            }
        } else if listed("raises warns fail", name) {
            reader.assert(name, &operands, at);
        } else {
            reader.assert_if_check(name, &operands, at);
        }
    }
    let at = Context {
        in_annotation: false,
        ..at
    };
    reader.queue([function], at);
    reader.queue(arguments, at);
}

/// Notes that the enclosing function keeps something callable that it was given.
pub fn note_stored<'a>(reader: &mut Reader<'a>, values: &[Node<'a>], at: Context) {
    let Some(owner) = at.owner.filter(|_| at.in_function) else {
        return;
    };
    let inside =
        |node: Node<'a>| match listed("tuple list dictionary pair keyword_argument", node.kind()) {
            true => children(node),
            false => Vec::new(),
        };
    let mut names = values
        .iter()
        .flat_map(|value| search(*value, |node| node.kind() == "identifier", inside));
    let Some(before) = values
        .first()
        .map(|value| &reader.source[..value.start_byte()])
    else {
        return;
    };
    let before =
        &before[before.floor_char_boundary(before.len().saturating_sub(MAX_DECORATOR_BYTES))..];
    // The first parameter of the nearest function, or a wrapper that was just defined.
    let is_callable = |name: &str| {
        before.rsplit("def ").take(2).any(|function| {
            let mut header = words(function.lines().next().unwrap_or_default());
            let (own, first) = (header.next(), header.find(|word| *word != "self"));
            own == Some(name)
                || (first == Some(name) && !own.is_some_and(|own| own.contains("wrap")))
        })
    };
    if names.any(|name| is_callable(reader.text(name))) {
        reader.module.definitions[owner].stores_argument = true;
    }
}

pub fn mark_if_skipping(reader: &mut Reader, node: Node, at: Context) {
    if let Some(marker) = words(reader.text(node)).find(|word| listed(SKIPS, word)) {
        reader.mark_test(marker, node, at);
    }
}

pub fn list_exports<'a>(reader: &mut Reader<'a>, list: Option<Node<'a>>) {
    let strings = list.map(|list| search(list, |node| node.kind() == "string", children));
    let names: Vec<_> = strings
        .into_iter()
        .flatten()
        .filter_map(|string| content(reader, string))
        .collect();
    reader
        .module
        .listed
        .get_or_insert_default()
        .extend(names.into_iter().map(str::to_owned));
}

/// A string that is nothing but `package.module:name` refers to it, as in a setting.
pub fn string<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let mut holes = children(node);
    holes.retain(|part| part.kind() == "interpolation");
    if !holes.is_empty() {
        return reader.queue(holes, at);
    }
    let Some(text) = content(reader, node).filter(|text| text.len() < MAX_NAME_BYTES) else {
        return;
    };
    let text = match text.split_once('=') {
        Some((_, entry_point)) if reader.path.ends_with("setup.py") => entry_point.trim(),
        _ => text,
    };
    if !text.split(['.', ':']).all(is_identifier) {
        return;
    }
    let path = split_path(&text.replace(':', "."), ".");
    if at.in_annotation {
        reader.refer(path, Form::Scoped, node, at);
    } else if path.len() > 1 {
        reader.refer(path, Form::Absolute, node, at);
    } else if reader.path.ends_with("__init__.py") && !last(&path).starts_with('_') {
        reader.refer(path, Form::Global, node, Context { owner: None, ..at });
    }
}

fn content<'a>(reader: &Reader<'a>, string: Node<'a>) -> Option<&'a str> {
    child_of_kind(string, "string_content").map(|content| reader.text(content))
}
