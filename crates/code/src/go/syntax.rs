//! Declarations, imports, scopes and tests.

use tree_sitter::Node;

use crate::adapter::Syntax;
use crate::model::*;
use crate::paths::{listed, starts_with_any, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field, fields, search};

/// Methods that the standard library and common encoders look for.
const STANDARD_METHODS: &str = "String GoString Format Error Unwrap Is As ServeHTTP RoundTrip Len Less Swap \
    Scan Value LogValue WriteTo ReadFrom IsZero";

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    visit,
    selectors: &[
        ["selector_expression", "operand", "field"],
        ["qualified_type", "package", "name"],
    ],
    hint,
    respell: |_| None,
    outruns_grammar: |line| line.contains("new("),
};

fn visit<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    match node.kind() {
        "identifier" | "type_identifier" | "selector_expression" | "qualified_type" => {
            reader.refer_to(node, at)
        }
        "assignment_statement" if reader.only_discards(node, "left", "right") => {}
        "package_clause" => package(reader, node, at),
        "import_spec" => import(reader, node, at),
        "function_declaration" | "method_declaration" => function(reader, node, at),
        "func_literal" => function_body(reader, node, at),
        "type_spec" | "type_alias" if !at.in_function => named_type(reader, node, at),
        "var_spec" | "const_spec" | "type_spec" | "type_alias" => value(reader, node, at),
        "short_var_declaration" | "range_clause" | "receive_statement" => {
            if child_of_kind(node, ":=").is_some() {
                let names = field(node, "left").map(children).unwrap_or_default();
                let hint = if node.kind() == "range_clause" {
                    Hint::Unknown
                } else {
                    reader.hint(node, &["right"])
                };
                reader.bind_locals(&names, hint, node.end_byte(), at);
            }
            reader.queue(field(node, "right"), at);
        }
        "block"
        | "for_statement"
        | "if_statement"
        | "expression_switch_statement"
        | "type_switch_statement"
        | "expression_case"
        | "type_case"
        | "default_case"
        | "communication_case" => {
            let inside = reader.open_scope(at);
            let aliases = field(node, "alias").map(children).unwrap_or_default();
            reader.bind_locals(&aliases, Hint::Unknown, node.start_byte(), inside);
            reader.queue_conditional(node, inside);
        }
        "parameter_declaration" | "variadic_parameter_declaration" => {
            reader.queue(field(node, "type"), at)
        }
        // A bare key is nearly always the name of a field.
        "keyed_element" if crate::paths::is_identifier(reader.field_text(node, "key")) => {
            reader.queue(field(node, "value"), at)
        }
        "method_elem" => {
            reader.refer(
                vec![reader.field_text(node, "name").to_owned()],
                Form::Dispatch,
                node,
                at,
            );
            reader.queue_children(node, at);
        }
        "call_expression" if at.in_test => test_call(reader, node, at),
        _ => reader.queue_children(node, at),
    }
}

fn package<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    reader.module.is_program = node
        .named_child(0)
        .is_some_and(|name| reader.text(name) == "main");
    let mut header = reader.source[..node.start_byte()].lines();
    if let Some(constraint) = header.find(|line| line.starts_with("//go:build ")) {
        reader.module.is_excluded = words(constraint).any(|tag| tag == "ignore");
        reader.mark_test("//go:build", node, at);
    }
}

fn import<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let source = reader.field_text(node, "path").trim_matches(['"', '`']);
    let import = reader.import(Some(source), Path::new(), at);
    let is_version = |name: &&str| {
        name.strip_prefix('v')
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    match reader.field_text(node, "name") {
        "_" => {}
        "." => reader.module.scopes[TOP].globs.push(Glob {
            import,
            public: false,
        }),
        "" => {
            let name = source
                .rsplit('/')
                .find(|name| !is_version(name))
                .unwrap_or(source);
            reader.bind(TOP, name, Bound::Import(import), false);
        }
        alias => reader.bind(TOP, alias, Bound::Import(import), false),
    }
}

fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn named(name: &str, kind: Kind) -> Definition {
    Definition {
        name: name.to_owned(),
        kind,
        public: is_exported(name),
        ..Definition::default()
    }
}

fn function<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let name = reader.field_text(node, "name");
    let receiver = field(node, "receiver").and_then(|list| list.named_child(0));
    let owner = receiver.and_then(|receiver| type_path(reader, field(receiver, "type")?));
    let statements = statements_of(node);
    // An empty method with no parameters marks its type as a member of a closed set.
    let is_marker = owner.is_some()
        && reader.field_text(node, "body") == "{}"
        && reader.field_text(node, "parameters") == "()"
        && (!is_exported(name) || name.starts_with("Is"));
    let comment = reader.source[..node.start_byte()]
        .trim_end()
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    let definition = Definition {
        body: match field(node, "body").filter(|_| !is_marker) {
            Some(_) => reader.judge_body(name, node, &statements),
            None => Body::Absent,
        },
        implicit: match owner {
            Some(_) => listed(STANDARD_METHODS, name) || starts_with_any(name, "Marshal Unmarshal"),
            None => {
                name == "init"
                    || (name == "main" && reader.module.is_program)
                    || comment.starts_with("//export ")
            }
        },
        owner: owner.clone().unwrap_or_default(),
        ..named(
            name,
            if owner.is_some() {
                Kind::Method
            } else {
                Kind::Function
            },
        )
    };
    let full_name = definition.full_name();
    let mut inside = reader.define(definition, node, at);
    if let (Some(owner), Some(method)) = (owner, inside.owner) {
        // The type may be in another file of the package.
        reader.bind(
            TOP,
            &full_name,
            Bound::Definition(method),
            is_exported(name) && is_exported(last(&owner)),
        );
        inside = reader.open_scope(inside);
        let variable = receiver.map_or("", |receiver| reader.field_text(receiver, "name"));
        reader.bind_receiver(variable, owner, inside);
    }
    if reader.path.ends_with("_test.go") && starts_with_any(name, "Test Fuzz Example") {
        inside = reader.open_test(name, name == "TestMain", node, inside);
        reader.mark_early_return(&statements, inside);
    }
    function_body(reader, node, inside);
}

fn statements_of(function: Node) -> Vec<Node> {
    let list = field(function, "body").and_then(|body| child_of_kind(body, "statement_list"));
    list.map(children).unwrap_or_default()
}

fn function_body<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let inside = reader.open_function(at);
    let lists = ["parameters", "result"]
        .into_iter()
        .filter_map(|list| field(node, list));
    for parameter in lists
        .filter(|list| list.kind() == "parameter_list")
        .flat_map(children)
    {
        reader.bind_locals(
            &fields(parameter, "name"),
            reader.hint(parameter, &["type"]),
            0,
            inside,
        );
    }
    reader.queue_except(node, &["name", "receiver", "body"], at);
    reader.queue(field(node, "body"), inside);
}

fn named_type<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let Some(shape) = field(node, "type") else {
        return;
    };
    let members = search(shape, |node| node.kind() == "field_declaration", children);
    let embedded = members
        .into_iter()
        .filter(|member| field(*member, "name").is_none());
    let kind = if shape.kind() == "interface_type" {
        Kind::Interface
    } else {
        Kind::Type
    };
    let definition = Definition {
        bases: embedded
            .filter_map(|member| type_path(reader, field(member, "type")?))
            .collect(),
        ..named(reader.field_text(node, "name"), kind)
    };
    let inside = reader.define(definition, node, at);
    reader.queue([shape], inside);
}

fn value<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let names = fields(node, "name");
    let mut inside = at;
    if at.in_function {
        reader.bind_locals(
            &names,
            reader.hint(node, &["type", "value"]),
            node.end_byte(),
            at,
        );
    } else {
        // `var _ = register(x)` runs, while `var _ I = T{}` only checks a type.
        let text = reader.field_text(node, "value");
        let first = field(node, "value").and_then(|values| values.named_child(0));
        let runs = (reader.field_text(node, "name") == "_"
            && field(node, "type").is_none()
            && text.ends_with(')')
            && !text.trim_end_matches(')').ends_with(")(nil"))
            || reader.is_registration(first);
        let function = first.filter(|first| first.kind() == "func_literal");
        for name in names {
            let value = Definition {
                implicit: runs,
                body: function.map_or(Body::Absent, |function| {
                    reader.judge_body(reader.text(name), function, &statements_of(function))
                }),
                ..named(reader.text(name), Kind::Value)
            };
            inside = reader.define(value, name, at);
        }
    }
    reader.queue(
        field(node, "type").into_iter().chain(field(node, "value")),
        inside,
    );
}

fn test_call<'a>(reader: &mut Reader<'a>, node: Node<'a>, at: Context) {
    let path = field(node, "function")
        .and_then(|function| reader.path_of(function))
        .unwrap_or_default();
    let name = last(&path);
    let arguments = field(node, "arguments").map(children).unwrap_or_default();
    let operands: Vec<_> = arguments
        .iter()
        .map(|argument| reader.text(*argument))
        .skip_while(|text| *text == "t")
        .collect();
    match path.first().map_or("", String::as_str) {
        "assert" | "require" => reader.assert(name, &operands, at),
        _ if listed("Skip Skipf SkipNow", name) => reader.mark_test(name, node, at),
        "t" | "tb" | "b" | "f" if starts_with_any(name, "Error Fatal Fail") => {
            reader.assert("fail", &operands, at)
        }
        "s" | "suite" if starts_with_any(name, "Equal True False Nil No Contains Len Error") => {
            reader.assert(name, &operands, at)
        }
        _ => reader.assert_if_check(name, &operands, at),
    }
    reader.queue_children(node, at);
}

/// The name of a type, whether it is pointed to or has arguments.
fn type_path<'a>(reader: &Reader<'a>, mut node: Node<'a>) -> Option<Path> {
    while listed("pointer_type generic_type parenthesized_type", node.kind()) {
        node = node.named_child(0)?;
    }
    reader
        .path_of(node)
        .filter(|_| node.kind() == "qualified_type" || node.kind() == "type_identifier")
}

fn hint<'a>(reader: &Reader<'a>, mut node: Node<'a>) -> Hint {
    while let Some(inner) = match node.kind() {
        "expression_list" | "unary_expression" => node.named_child(0),
        "composite_literal" => field(node, "type"),
        _ => None,
    } {
        node = inner;
    }
    type_path(reader, node)
        .filter(|path| last(path) != "any")
        .map_or(Hint::Unknown, Hint::Type)
}
