//! Code that stands where things run, and yet leads nowhere by itself.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::{Context, Reader, field};
use crate::model::{Bound, Kind, Module, TOP};
use crate::paths::listed;

/// Methods that put something into a table or a router.
const FILLING: &str = "append extend add insert update setdefault push set use get post put patch delete all \
    route add_api_route add_url_rule include_router register_blueprint";
const MAX_CHAIN: usize = 256;

impl<'a> Reader<'a> {
    /// Whether `value` is a table or a router, which does nothing with its contents until it is used.
    pub fn is_container(&self, value: Option<Node<'a>>) -> bool {
        value.is_some_and(|value| {
            let maker = field(value, "function").or(field(value, "constructor"));
            let maker = maker.map_or("", |maker| self.text(maker));
            listed("list dictionary set array object", value.kind())
                || listed("list dict set Map Set", maker)
                || maker.ends_with("Router")
                || maker.ends_with("Blueprint")
        })
    }

    /// Queues a statement. One that only adds to a definition of its file, as `TABLE[key] = f` or
    /// `router.get(…)` does, is a part of that definition.
    pub fn queue_statement(&mut self, node: Node<'a>, at: Context) {
        let extended = node
            .named_child(0)
            .filter(|_| at.is_top_level() && !at.in_test)
            .and_then(|expression| self.extended_by(expression));
        let owner = extended.or(at.owner);
        self.queue_children(node, Context { owner, ..at });
    }

    fn extended_by(&self, expression: Node<'a>) -> Option<usize> {
        let inner = |node: &Node<'a>| {
            ["left", "function", "object", "value"]
                .iter()
                .find_map(|name| field(*node, name))
        };
        let chain: Vec<_> = std::iter::successors(Some(expression), inner)
            .take(MAX_CHAIN)
            .collect();
        let [_, .., member, root] = chain[..] else {
            return None;
        };
        let bindings = self.module.scopes[TOP].names.get(self.text(root))?;
        if member.kind().starts_with("call") {
            return None;
        }
        let Bound::Definition(index) = bindings.last()?.to else {
            return None;
        };
        let definition = &self.module.definitions[index];
        let name = field(member, "attribute").or(field(member, "property"));
        let name = name.map_or("", |name| self.text(name));
        let only_adds = match expression.kind().starts_with("assignment") {
            true => {
                name != "prototype" && (definition.is_container || definition.kind != Kind::Value)
            }
            false => definition.is_container && listed(FILLING, name),
        };
        only_adds.then_some(index)
    }

    /// Notes a function inside another, which runs only if something names it.
    pub fn note_local_function(&mut self, name: &str, node: Node, at: Context) {
        if at.in_function && !at.in_test {
            let function = (name.to_owned(), node.byte_range());
            self.module.local_functions.push(function);
        }
    }
}

/// Forgets the references inside local functions that nothing names.
pub fn forget_uncalled(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.local_functions);
    if functions.is_empty() {
        return;
    }
    let named: HashSet<_> = module.references.iter().map(|used| &used.path[0]).collect();
    functions.retain(|(name, _)| !named.contains(name));
    let mut spans: Vec<Range<usize>> = functions.into_iter().map(|(_, span)| span).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, outer| next.start < outer.end);
    module.references.retain(|reference| {
        let index = spans.partition_point(|span| span.end <= reference.byte);
        !spans
            .get(index)
            .is_some_and(|span| span.contains(&reference.byte))
    });
}
