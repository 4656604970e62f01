//! Items, with the attributes that stand before them.

use tree_sitter::Node;

use super::imports::{declare_module, import};
use super::syntax::{function_body, type_path};
use crate::model::*;
use crate::paths::{join, listed, words};
use crate::syntax::{Context, Reader, child_of_kind, children, field, search};

/// Attributes that hand an item to the compiler, the linker or another language.
const EXPORTING: &str = "no_mangle export_name wasm_bindgen napi pymodule pymethods ctor dtor macro_export \
    proc_macro proc_macro_derive proc_macro_attribute distributed_slice panic_handler global_allocator";
const MAX_NAMES: usize = 32;

/// The `impl` or trait that a function is a member of.
pub struct Holder {
    owner: Path,
    bases: Vec<Path>,
    is_trait: bool,
    is_exported: bool,
}

struct Item<'a> {
    node: Node<'a>,
    name: &'a str,
    public: bool,
    attributes: Vec<Node<'a>>,
}

pub fn list<'a>(reader: &mut Reader<'a>, list: Node<'a>, holder: Option<&Holder>, mut at: Context) {
    let mut attributes = Vec::new();
    for node in children(list) {
        match node.kind() {
            "attribute_item" => attributes.push(node),
            "inner_attribute_item" => at.in_test |= is_test_only(reader.text(node)),
            _ => {
                let public = child_of_kind(node, "visibility_modifier")
                    .is_some_and(|modifier| reader.text(modifier) == "pub");
                let item = Item {
                    node,
                    name: reader.field_text(node, "name"),
                    public,
                    attributes: std::mem::take(&mut attributes),
                };
                let in_test = at.in_test
                    || item
                        .attributes
                        .iter()
                        .any(|attribute| is_test_only(reader.text(*attribute)));
                let inside = read_item(reader, &item, holder, Context { in_test, ..at });
                reader.queue(item.attributes, inside);
            }
        }
    }
}

/// Whether an attribute leaves its item out of every build but the tests'.
pub fn is_test_only(attribute: &str) -> bool {
    let condition: Vec<_> = words(attribute).take(MAX_NAMES).collect();
    match condition[..] {
        ["cfg", "test", ..] => true,
        ["cfg", "all", ..] => condition
            .windows(2)
            .any(|pair| pair[1] == "test" && !listed("not any feature", pair[0])),
        _ => false,
    }
}

fn attribute_name(attribute: &str) -> &str {
    let attribute = attribute.trim_start_matches("#[unsafe(");
    words(attribute.split(['(', '=']).next().unwrap_or_default())
        .last()
        .unwrap_or_default()
}

impl<'a> Item<'a> {
    fn attribute(&self, reader: &Reader<'a>, names: &str) -> Option<Node<'a>> {
        self.attributes
            .iter()
            .copied()
            .find(|attribute| listed(names, attribute_name(reader.text(*attribute))))
    }

    fn definition(&self, reader: &Reader<'a>, kind: Kind) -> Definition {
        Definition {
            name: match self.node.kind() {
                "macro_definition" => format!("{}!", self.name),
                _ => self.name.to_owned(),
            },
            kind,
            public: self.public,
            implicit: self.attribute(reader, EXPORTING).is_some(),
            ..Definition::default()
        }
    }
}

/// Returns the context inside the item.
fn read_item<'a>(
    reader: &mut Reader<'a>,
    item: &Item<'a>,
    holder: Option<&Holder>,
    at: Context,
) -> Context {
    let node = item.node;
    let kind = match node.kind() {
        "function_item" | "function_signature_item" => return function(reader, item, holder, at),
        "struct_item" | "enum_item" | "union_item" | "type_item" => Kind::Type,
        "trait_item" => Kind::Interface,
        "const_item" | "static_item" => Kind::Value,
        "macro_definition" => Kind::Function,
        other => {
            match other {
                "mod_item" => module(reader, item, at),
                "use_declaration" => import(reader, node, item.public, at),
                "impl_item" => implementation(reader, item, at),
                "extern_crate_declaration" if field(node, "alias").is_some() => {
                    let import = reader.import(None, vec![item.name.to_owned()], at);
                    reader.bind(
                        at.scope,
                        reader.field_text(node, "alias"),
                        Bound::Import(import),
                        item.public,
                    );
                }
                _ => reader.queue([node], at),
            }
            return at;
        }
    };
    let inside = match holder {
        _ if at.in_function => at,
        // An associated type or constant is live when its type is.
        Some(holder) => {
            let member = Definition {
                owner: holder.owner.clone(),
                ..item.definition(reader, Kind::Value)
            };
            reader.define(member, node, at)
        }
        None => reader.define(item.definition(reader, kind), node, at),
    };
    match field(node, "body").filter(|_| kind == Kind::Interface) {
        Some(body) => {
            let holder = Holder {
                owner: vec![item.name.to_owned()],
                bases: Vec::new(),
                is_trait: true,
                is_exported: false,
            };
            members(reader, body, &holder, inside);
            reader.queue_except(node, &["name", "body"], inside);
        }
        None => reader.queue_except(node, &["name"], inside),
    }
    inside
}

fn function<'a>(
    reader: &mut Reader<'a>,
    item: &Item<'a>,
    holder: Option<&Holder>,
    at: Context,
) -> Context {
    let node = item.node;
    if at.in_function {
        reader.bind_locals(field(node, "name").as_slice(), Hint::Unknown, 0, at);
        if holder.is_none() && item.attributes.is_empty() {
            reader.note_local_function(item.name, node, at);
        }
        function_body(reader, node, at);
        return at;
    }
    let is_test = item
        .attribute(
            reader,
            "test rstest test_case bench wasm_bindgen_test quickcheck",
        )
        .is_some();
    let statements = field(node, "body").map(children);
    let mut definition = item.definition(reader, Kind::Function);
    definition.body = match &statements {
        // A trait's empty default is a hook for others to fill.
        Some(statements)
            if statements.is_empty() && holder.is_some_and(|holder| holder.is_trait) =>
        {
            Body::Absent
        }
        Some(statements) => reader.judge_body(item.name, node, statements),
        None => Body::Absent,
    };
    if let Some(holder) = holder {
        definition.kind = Kind::Method;
        definition.owner = holder.owner.clone();
        definition.bases = holder.bases.clone();
        definition.public |= holder.is_trait;
        definition.implicit |= holder.is_exported;
    }
    let mut inside = reader.define(
        definition,
        node,
        Context {
            in_test: at.in_test || is_test,
            ..at
        },
    );
    if is_test {
        inside = reader.open_test(item.name, false, node, inside);
        reader.mark_early_return(&statements.unwrap_or_default(), inside);
        mark_if_disabled(reader, item, inside);
    }
    function_body(reader, node, inside);
    inside
}

fn mark_if_disabled<'a>(reader: &mut Reader<'a>, item: &Item<'a>, at: Context) {
    for attribute in &item.attributes {
        let text = reader.text(*attribute);
        let marker = match attribute_name(text) {
            "cfg" if text != "#[cfg(test)]" => "#[cfg]",
            "should_panic" => "#[should_panic]",
            "ignore" | "cfg_attr" if words(text).any(|word| word == "ignore") => "#[ignore]",
            _ => continue,
        };
        reader.mark_test(marker, *attribute, at);
    }
}

fn implementation<'a>(reader: &mut Reader<'a>, item: &Item<'a>, at: Context) {
    let (Some(own), Some(body)) = (field(item.node, "type"), field(item.node, "body")) else {
        return;
    };
    let is_type_name = |node: Node| node.kind().ends_with("type_identifier");
    let named = field(item.node, "trait")
        .into_iter()
        .flat_map(|implemented| [implemented, own]);
    let named = named
        .flat_map(|node| search(node, is_type_name, children))
        .take(MAX_NAMES);
    let holder = Holder {
        owner: type_path(reader, own).unwrap_or_else(|| vec![reader.text(own).to_owned()]),
        bases: named.filter_map(|node| reader.path_of(node)).collect(),
        is_trait: false,
        is_exported: item.attribute(reader, EXPORTING).is_some(),
    };
    members(reader, body, &holder, at);
}

fn members<'a>(reader: &mut Reader<'a>, body: Node<'a>, holder: &Holder, at: Context) {
    let inside = reader.open_scope(at);
    if inside.scope == at.scope {
        return;
    }
    let alias = reader.import(None, holder.owner.clone(), at);
    reader.bind(inside.scope, "Self", Bound::Import(alias), false);
    reader.bind_receiver("self", holder.owner.clone(), inside);
    list(reader, body, Some(holder), inside);
}

fn module<'a>(reader: &mut Reader<'a>, item: &Item<'a>, at: Context) {
    let Some(body) = field(item.node, "body") else {
        let file = item
            .attribute(reader, "path")
            .and_then(|path| reader.text(path).split('"').nth(1));
        return declare_module(reader, item.name, file, item.public, at);
    };
    let mut inside = reader.open_scope(at);
    if inside.scope != at.scope {
        reader.module.scopes[inside.scope].inline_module =
            Some(join(reader.module.inline_path(at.scope), item.name));
        reader.bind(at.scope, item.name, Bound::Scope(inside.scope), item.public);
    }
    if at.in_test || item.name == "tests" {
        inside = Context {
            in_test: at.in_test,
            ..reader.open_test(item.name, true, item.node, inside)
        };
        mark_if_disabled(reader, item, inside);
    }
    reader.queue([body], inside);
}
