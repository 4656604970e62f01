//! Calls that load modules, declare tests or assert.

use tree_sitter::Node;

use super::modules::{refer_to_module, required, string_value};
use super::syntax::is_function;
use crate::model::{Path, last};
use crate::paths::{listed, starts_with_any, words};
use crate::syntax::{Context, Reader, children, field};

const TESTS: &str = "it test specify xit xtest xspecify fit";
const SUITES: &str = "describe suite context xdescribe xcontext fdescribe";
const MARKERS: &str = "skip only todo skipIf runIf failing fails fixme ignore xit xtest xspecify fit xdescribe xcontext fdescribe";

pub fn call<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(callee) = field(node, "function").or(field(node, "constructor")) else {
        return;
    };
    let arguments = field(node, "arguments").map(children).unwrap_or_default();
    if let Some((source, _)) = required(reader, node) {
        let rest_of_line = reader.source[node.end_byte()..].trim_start_matches([' ', ';', '\r']);
        let before = reader.source[..node.start_byte()].trim_end_matches([' ', '\t']);
        let is_statement = (before.is_empty() || before.ends_with(['\n', ';']))
            && (rest_of_line.is_empty() || rest_of_line.starts_with('\n'));
        match is_statement {
            true => drop(reader.import(Some(source), Path::new(), at)),
            false => refer_to_module(reader, source, node, at),
        }
        return;
    }
    if listed("URL Worker SharedWorker fork", reader.text(callee)) {
        let file = arguments
            .first()
            .and_then(|first| string_value(reader, *first));
        if let Some(file) = file.filter(|file| file.starts_with('.')) {
            refer_to_module(reader, file, node, at);
        }
    }
    if at.in_test && expectation(reader, callee, &arguments, at) {
        return;
    }
    let inside = if at.in_test {
        test_call(reader, node, callee, &arguments, at)
    } else {
        at
    };
    reader.queue_children(
        node,
        Context {
            in_annotation: false,
            ..inside
        },
    );
}

/// Reads `expect(value).matcher(arguments)`; false if `matcher` is something else.
pub fn expectation<'a>(
    reader: &mut Reader<'a>,
    matcher: Node<'a>,
    arguments: &[Node<'a>],
    at: Context,
) -> bool {
    let (root, names) = reader.chain(matcher);
    if names.is_empty()
        || !listed(
            "expect expect.soft expectTypeOf",
            reader.field_text(root, "function"),
        )
    {
        return false;
    }
    let mut operands = field(root, "arguments").map(children).unwrap_or_default();
    operands.extend(arguments);
    let texts: Vec<_> = operands
        .iter()
        .map(|operand| reader.text(*operand))
        .collect();
    reader.assert(&names.concat(), &texts, at);
    reader.queue(operands, at);
    true
}

/// Returns the context for the call's arguments.
fn test_call<'a>(
    reader: &mut Reader<'a>,
    node: Node<'a>,
    callee: Node<'a>,
    arguments: &[Node<'a>],
    at: Context,
) -> Context {
    // As in `it.each(table)(name, body)`.
    let path = reader
        .path_of(field(callee, "function").unwrap_or(callee))
        .unwrap_or_default();
    let root = path
        .iter()
        .find(|name| *name != "Deno")
        .map_or("", String::as_str);
    let body = arguments
        .iter()
        .copied()
        .rfind(|argument| is_function(*argument));
    let title = arguments.first().filter(|first| !is_function(**first));
    let is_titled =
        title.is_some_and(|title| body.is_some() || string_value(reader, *title).is_some());
    let is_declaration = (listed(TESTS, root) || listed(SUITES, root))
        && !starts_with_any(last(&path), "before after step use extend");
    let Some(title) = title.filter(|_| is_declaration && is_titled) else {
        let operands: Vec<_> = arguments
            .iter()
            .map(|argument| reader.text(*argument))
            .collect();
        match (root, last(&path)) {
            ("this" | "t" | "ctx" | "context" | "test", marker @ ("skip" | "fixme" | "todo")) => {
                reader.mark_test(marker, node, at)
            }
            ("assert", name) => reader.assert(name, &operands, at),
            ("t", name) if starts_with_any(name, "is not deep equal same true false ok throws") => {
                reader.assert(name, &operands, at)
            }
            (_, name) => reader.assert_if_check(name, &operands, at),
        }
        return at;
    };
    let name = string_value(reader, *title).unwrap_or(reader.text(*title));
    let name = &name[..name.floor_char_boundary(1000)];
    let inside = reader.open_test(
        name,
        path.iter().any(|part| listed(SUITES, part)),
        body.unwrap_or(node),
        at,
    );
    let options = arguments
        .iter()
        .filter(|argument| argument.kind() == "object")
        .flat_map(|options| children(*options));
    let options: Vec<_> = options
        .filter(|option| reader.field_text(*option, "value") != "false")
        .filter_map(|option| words(reader.text(option)).next())
        .collect();
    for marker in path
        .iter()
        .map(String::as_str)
        .chain(options)
        .filter(|word| listed(MARKERS, word))
    {
        reader.mark_test(marker, node, inside);
    }
    let statements = body.and_then(|body| field(body, "body")).map(children);
    reader.mark_early_return(&statements.unwrap_or_default(), inside);
    inside
}
