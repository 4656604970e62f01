//! Statements, imports and scopes.

use tree_sitter::Node;

use super::calls;
use super::definitions::{definition, function_body};
use crate::adapter::Syntax;
use crate::model::*;
use crate::paths::{folder_of, listed, name_of, starts_with_any, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field, fields, line_of, search};

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    visit,
    selectors: &[["attribute", "object", "attribute"]],
    hint,
    respell: |_| None,
    outruns_grammar: |line| {
        let parameters = line.split('(').next().and_then(|head| head.split_once('['));
        let has_default = parameters.is_some_and(|(_, rest)| {
            rest.split(']')
                .next()
                .is_some_and(|list| list.contains('='))
        });
        (listed(
            "def async class type",
            words(line).next().unwrap_or_default(),
        ) && has_default)
            || line.contains("[*")
    },
};

fn visit<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    match node.kind() {
        "identifier" | "attribute" => reader.refer_to(node, at),
        "dotted_name" => reader.refer(split_path(reader.text(node), "."), Form::Scoped, node, at),
        "module" | "block" => block(reader, node, at),
        "decorated_definition" | "function_definition" | "class_definition" => {
            definition(reader, node, at)
        }
        "import_statement" | "import_from_statement" => import(reader, node, at),
        "expression_statement" => reader.queue_statement(node, at),
        "assignment" if reader.only_discards(node, "left", "right") => {}
        "assignment" | "augmented_assignment" => assignment(reader, node, at),
        "for_statement" | "for_in_clause" => {
            bind_target(reader, field(node, "left"), Hint::Unknown, at);
            reader.queue_except(node, &["left"], at);
        }
        "as_pattern_target" => bind_target(reader, node.named_child(0), Hint::Unknown, at),
        "named_expression" => {
            bind_target(
                reader,
                field(node, "name"),
                reader.hint(node, &["value"]),
                at,
            );
            reader.queue(field(node, "value"), at);
        }
        "lambda" => function_body(reader, node, Path::new(), at),
        "list_comprehension"
        | "set_comprehension"
        | "dictionary_comprehension"
        | "generator_expression" => {
            let inside = reader.open_scope(at);
            reader.queue_children(node, inside);
        }
        "keyword_argument" => reader.queue(field(node, "value"), at),
        "if_statement" => conditional(reader, node, at),
        "call" => calls::call(reader, node, at),
        "string" => calls::string(reader, node, at),
        "assert_statement" => {
            let condition = node
                .named_child(0)
                .map_or("", |condition| reader.text(condition));
            reader.assert("assert", &[condition], at);
            reader.queue_children(node, at);
        }
        // The grammar also takes Python 2.
        "print_statement" | "exec_statement" if child_of_kind(node, "chevron").is_none() => {
            reader.module.errors.push(line_of(node));
        }
        _ => reader.queue_children(node, at),
    }
}

/// The grammar forgives an empty block and a stray indent, which Python does not.
fn block<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let statements = children(node);
    if statements.is_empty() && node.kind() == "block" {
        reader.module.errors.push(line_of(node));
    }
    let strays = statements.windows(2).filter(|pair| {
        let start = pair[1].start_position();
        let before = &reader.source[pair[1].start_byte() - start.column..pair[1].start_byte()];
        start.row > pair[0].end_position().row
            && start.column != statements[0].start_position().column
            && before.bytes().all(|byte| byte == b' ')
    });
    let strays: Vec<_> = strays.map(|pair| line_of(pair[1])).collect();
    reader.module.errors.extend(strays);
    reader.queue(statements, at);
}

fn conditional<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let condition = reader.field_text(node, "condition");
    if !(at.is_top_level() && condition.contains("__name__") && condition.contains(MAIN_GUARD)) {
        return reader.queue_conditional(node, at);
    }
    reader.module.is_program = true;
    let guard = Definition {
        name: MAIN_GUARD.to_owned(),
        ..Definition::default()
    };
    let inside = reader.define(guard, node, at);
    reader.queue(field(node, "consequence"), inside);
    reader.queue(fields(node, "alternative"), at);
}

fn import<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let from = field(node, "module_name").map(|module| reader.text(module));
    if child_of_kind(node, "wildcard_import").is_some() {
        let import = reader.import(from, Path::new(), at);
        reader.module.scopes[at.scope].globs.push(Glob {
            import,
            public: true,
        });
    }
    for item in fields(node, "name") {
        let name = reader.text(field(item, "name").unwrap_or(item));
        let alias = field(item, "alias").map(|alias| reader.text(alias));
        let package = name.split('.').next().unwrap_or(name);
        let import = match (from, alias) {
            (Some(_), _) => reader.import(from, vec![name.to_owned()], at),
            (None, Some(_)) => reader.import(Some(name), Path::new(), at),
            (None, None) => {
                reader.import(Some(name), Path::new(), at);
                reader.import(Some(package), Path::new(), at)
            }
        };
        let bound = alias.unwrap_or(package);
        reader.bind(
            at.scope,
            bound,
            Bound::Import(import),
            !bound.starts_with('_'),
        );
    }
}

fn assignment<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(left) = field(node, "left") else {
        return;
    };
    let name = reader.text(left);
    let mut inside = at;
    match name {
        "__all__" => calls::list_exports(reader, field(node, "right")),
        "pytestmark" | "__test__" | "collect_ignore" => {
            calls::mark_if_skipping(reader, node, at);
            return reader.queue(
                field(node, "right"),
                Context {
                    test: 0,
                    in_function: true,
                    ..at
                },
            );
        }
        _ if left.kind() == "subscript" => {
            calls::note_stored(reader, field(node, "right").as_slice(), at)
        }
        _ => {}
    }
    if node.kind() == "augmented_assignment" {
        reader.queue([left], at);
    } else if left.kind() == "identifier" && at.is_top_level() && name != "_" {
        let value = Definition {
            name: name.to_owned(),
            implicit: reader.is_registration(field(node, "right")) || is_setting(reader.path, name),
            is_container: reader.is_container(field(node, "right")),
            public: !name.starts_with('_'),
            ..Definition::default()
        };
        inside = reader.define(value, node, at);
    } else if left.kind() == "identifier" && at.in_class {
        // Until a class has set a name, it sees the module's.
        reader.bind_locals(&[left], Hint::Unknown, node.end_byte(), at);
    } else {
        bind_target(
            reader,
            Some(left),
            reader.hint(node, &["type", "right"]),
            at,
        );
    }
    // A library may build a class's fields from their annotations.
    reader.queue(
        field(node, "type"),
        Context {
            in_annotation: at.in_function,
            ..inside
        },
    );
    reader.queue(field(node, "right"), inside);
}

/// Whether a framework reads the variable `name` of the file at `path`.
fn is_setting(path: &str, name: &str) -> bool {
    let in_settings = name_of(path) == "settings.py" || name_of(folder_of(path)) == "settings";
    (in_settings && name.starts_with(char::is_uppercase))
        || (name_of(path) == "urls.py" && starts_with_any(name, "urlpatterns handler"))
}

pub fn bind_target<'a>(reader: &mut Reader<'a>, target: Option<Node<'a>>, hint: Hint, at: Context) {
    let is_leaf = |node: Node| listed("identifier attribute subscript", node.kind());
    for leaf in target
        .map(|target| search(target, is_leaf, children))
        .unwrap_or_default()
    {
        match leaf.kind() {
            "identifier" if Some(leaf) == target => {
                reader.bind_locals(&[leaf], hint.clone(), 0, at)
            }
            "identifier" => reader.bind_locals(&[leaf], Hint::Unknown, 0, at),
            "attribute" => reader.queue(field(leaf, "object"), at),
            _ => reader.queue([leaf], at),
        }
    }
}

fn hint<'a>(reader: &Reader<'a>, node: Node<'a>) -> Hint {
    let named = match node.kind() {
        "string"
        | "list"
        | "dictionary"
        | "set"
        | "tuple"
        | "integer"
        | "float"
        | "list_comprehension"
        | "set_comprehension"
        | "dictionary_comprehension" => return Hint::Builtin,
        "call" => field(node, "function"),
        "type" => node.named_child(0).and_then(|inner| match inner.kind() {
            "generic_type" | "subscript" => inner.named_child(0),
            _ => Some(inner),
        }),
        _ => None,
    };
    match named.and_then(|named| reader.path_of(named)) {
        Some(path)
            if listed(
                "str bytes int float list dict set tuple open List Dict Set",
                last(&path),
            ) =>
        {
            Hint::Builtin
        }
        Some(path) if listed("Any Optional Union Annotated Self Type", last(&path)) => {
            Hint::Unknown
        }
        Some(path)
            if last(&path)
                .trim_start_matches('_')
                .starts_with(char::is_uppercase) =>
        {
            Hint::Type(path)
        }
        _ => Hint::Unknown,
    }
}
