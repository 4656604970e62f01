//! Classes and functions.

use super::calls;
use super::syntax::bind_target;
use crate::model::*;
use crate::paths::starts_with_any;
use crate::syntax::{Context, Reader, children, field};
use tree_sitter::Node;

pub fn definition<'a>(reader: &mut Reader<'a>, outer: Node<'a>, at: Context) {
    let node = field(outer, "definition").unwrap_or(outer);
    let mut decorators = children(outer);
    decorators.retain(|child| child.kind() == "decorator");
    let name = reader.field_text(node, "name");
    let is_class = node.kind() == "class_definition";
    let class = at
        .owner
        .filter(|owner| !at.in_function && reader.module.definitions[*owner].kind == Kind::Type);
    let owner = class.map_or_else(Path::new, |class| {
        vec![reader.module.definitions[class].name.clone()]
    });

    let mut inside = at;
    if at.in_function {
        reader.bind_locals(field(node, "name").as_slice(), Hint::Unknown, 0, at);
        if !is_class && decorators.is_empty() && !at.in_class {
            reader.note_local_function(name, node, at);
        }
    } else {
        if node.start_position().column == 0 {
            // It replaces an import of the same name.
            reader.module.scopes[TOP].names.remove(name);
        }
        let definition = describe(reader, node, &decorators, class, owner.clone());
        let is_method = definition.kind == Kind::Method;
        inside = reader.define(definition, node, at);
        if let Some(method) = inside.owner.filter(|_| is_method) {
            reader.bind(at.scope, name, Bound::Definition(method), false);
        }
        if at.in_test && (is_class || name.starts_with("test")) {
            inside = reader.open_test(name, is_class, node, inside);
            reader.mark_early_return(
                &field(node, "body").map(children).unwrap_or_default(),
                inside,
            );
        }
    }
    for decorator in decorators {
        if inside.test != at.test {
            calls::mark_if_skipping(reader, decorator, inside);
        }
        // Outside the test, so that a skipping call is not noted twice.
        reader.queue_children(
            decorator,
            Context {
                test: 0,
                in_function: true,
                ..inside
            },
        );
    }
    if is_class {
        reader.queue(field(node, "superclasses"), inside);
        let inside = Context {
            in_class: true,
            ..reader.open_scope(inside)
        };
        reader.queue(field(node, "body"), inside);
    } else {
        // A method does not see the names of its class.
        let around = reader.module.scopes[at.scope]
            .parent
            .filter(|_| class.is_some());
        function_body(
            reader,
            node,
            owner,
            Context {
                scope: around.unwrap_or(at.scope),
                ..inside
            },
        );
    }
}

fn describe<'a>(
    reader: &Reader<'a>,
    node: Node<'a>,
    decorators: &[Node<'a>],
    class: Option<usize>,
    owner: Path,
) -> Definition {
    let name = reader.field_text(node, "name");
    let head = |node: Node<'a>| {
        reader.path_of(
            field(node, "function")
                .or(field(node, "value"))
                .unwrap_or(node),
        )
    };
    let decorators: Vec<_> = decorators
        .iter()
        .filter_map(|node| head(node.named_child(0)?))
        .collect();
    let mut definition = Definition {
        name: name.to_owned(),
        public: !name.starts_with('_'),
        ..Definition::default()
    };
    if node.kind() == "class_definition" {
        let bases = field(node, "superclasses")
            .map(children)
            .unwrap_or_default();
        let bases = bases.into_iter().filter_map(head).collect();
        return Definition {
            kind: Kind::Type,
            bases,
            decorators,
            ..definition
        };
    }
    let has_decorator = |starts| {
        decorators
            .iter()
            .any(|path| starts_with_any(last(path), starts))
    };
    let in_protocol = class.is_some_and(|class| {
        reader.module.definitions[class]
            .bases
            .iter()
            .any(|base| last(base) == "Protocol")
    });
    if !in_protocol && !has_decorator("abstract overload hookspec") {
        let mut statements = field(node, "body").map(children).unwrap_or_default();
        statements.retain(|statement| {
            statement.named_child(0).is_none_or(|only| {
                statement.kind() != "expression_statement" || only.kind() != "string"
            })
        });
        definition.body = reader.judge_body(name, node, &statements);
        if definition.body == Body::Stub && has_decorator("group callback") {
            // A group of commands needs no body.
            definition.body = Body::Absent;
        }
    }
    let is_special = name.starts_with("__") && name.ends_with("__");
    let extends_base = class.is_some() && reader.text(node).contains(&format!("super().{name}("));
    Definition {
        kind: if class.is_some() {
            Kind::Method
        } else {
            Kind::Function
        },
        implicit: is_special || extends_base || has_decorator("override setter deleter"),
        owner,
        decorators,
        ..definition
    }
}

pub fn function_body<'a>(reader: &mut Reader<'a>, node: Node<'a>, owner: Path, at: Context) {
    let inside = reader.open_function(at);
    let annotation = Context {
        in_annotation: true,
        ..at
    };
    for parameter in field(node, "parameters").map(children).unwrap_or_default() {
        let name = match parameter.kind() {
            "typed_parameter" => parameter.named_child(0),
            _ => field(parameter, "name").or(Some(parameter)),
        };
        match name.map(|name| reader.text(name)) {
            Some(name @ ("self" | "cls")) if !owner.is_empty() => {
                reader.bind_receiver(name, owner.clone(), inside)
            }
            _ => bind_target(reader, name, reader.hint(parameter, &["type"]), inside),
        }
        reader.queue(field(parameter, "type"), annotation);
        reader.queue(field(parameter, "value"), at);
    }
    reader.queue(field(node, "return_type"), annotation);
    reader.queue(field(node, "body"), inside);
}
