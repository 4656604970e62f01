//! Walks a syntax tree with a stack of its own, so that no depth of nesting can overflow.

use tree_sitter::Node;

use super::{children, field, fingerprint, line_of};
use crate::adapter::Syntax;
use crate::model::*;

/// Deeper scopes share one, and longer paths are cut, so that a look-up takes bounded time.
const MAX_SCOPE_DEPTH: usize = 64;
const MAX_PATH_NAMES: usize = 32;
const MAX_BINDINGS_OF_A_NAME: usize = 32;

/// Where a node stands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub scope: usize,
    /// The innermost definition.
    pub owner: Option<usize>,
    /// The innermost test or suite.
    pub test: usize,
    pub in_function: bool,
    /// Whether a function here is a method.
    pub in_class: bool,
    pub in_test: bool,
    pub in_annotation: bool,
    pub in_macro: bool,
}

impl Context {
    pub fn is_top_level(self) -> bool {
        self.owner.is_none() && !self.in_function
    }
}

pub struct Reader<'a> {
    pub syntax: &'static Syntax,
    pub path: &'a str,
    pub source: &'a str,
    pub module: &'a mut Module,
    pending: Vec<(Node<'a>, Context)>,
}

impl<'a> Reader<'a> {
    pub fn new(
        syntax: &'static Syntax,
        path: &'a str,
        source: &'a str,
        module: &'a mut Module,
    ) -> Self {
        Self {
            syntax,
            path,
            source,
            module,
            pending: Vec::new(),
        }
    }

    pub fn read(mut self, root: Node<'a>, at: Context) {
        self.pending.push((root, at));
        while let Some((node, at)) = self.pending.pop() {
            let before = self.pending.len();
            (self.syntax.visit)(&mut self, node, at);
            self.pending[before..].reverse();
        }
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field_text(&self, node: Node, name: &str) -> &'a str {
        field(node, name).map_or("", |child| self.text(child))
    }

    pub fn queue(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, at: Context) {
        self.pending
            .extend(nodes.into_iter().map(|node| (node, at)));
    }

    pub fn queue_children(&mut self, node: Node<'a>, at: Context) {
        if node.named_child_count() > 0 {
            self.queue(children(node), at);
        }
    }

    /// Queues each child but those in the fields `skipped`.
    pub fn queue_except(&mut self, node: Node<'a>, skipped: &[&str], at: Context) {
        let skipped: Vec<_> = skipped
            .iter()
            .filter_map(|name| field(node, name))
            .collect();
        self.queue(
            children(node)
                .into_iter()
                .filter(|child| !skipped.contains(child)),
            at,
        );
    }

    /// Queues an `if`, without a branch that can never be taken.
    pub fn queue_conditional(&mut self, node: Node<'a>, at: Context) {
        let condition = self.field_text(node, "condition");
        match matches!(condition, "false" | "(false)" | "False" | "0") {
            true => self.queue_except(node, &["consequence"], at),
            false => self.queue_children(node, at),
        }
    }

    pub fn open_scope(&mut self, at: Context) -> Context {
        let depth = self.module.scopes[at.scope].depth + 1;
        if depth > MAX_SCOPE_DEPTH {
            return at;
        }
        self.module.scopes.push(Scope {
            parent: Some(at.scope),
            depth,
            ..Scope::default()
        });
        Context {
            scope: self.module.scopes.len() - 1,
            ..at
        }
    }

    pub fn open_function(&mut self, at: Context) -> Context {
        if let Some(owner) = at.owner {
            self.module.definitions[owner].holds_code = true;
        }
        Context {
            in_function: true,
            in_class: false,
            ..self.open_scope(at)
        }
    }

    /// Records a definition, and returns the context inside it. All but methods are bound.
    pub fn define(&mut self, definition: Definition, node: Node, at: Context) -> Context {
        let index = self.module.definitions.len();
        if definition.kind != Kind::Method {
            self.bind(
                at.scope,
                &definition.name,
                Bound::Definition(index),
                definition.public,
            );
        }
        self.module.definitions.push(Definition {
            line: line_of(field(node, "name").unwrap_or(node)),
            scope: at.scope,
            in_test: at.in_test,
            fingerprint: self.body_fingerprint(node),
            ..definition
        });
        Context {
            owner: Some(index),
            ..at
        }
    }

    /// Whether `node` is `_ = name`, which only silences a warning. `target` and `value` are fields.
    pub fn only_discards(&self, node: Node<'a>, target: &str, value: &str) -> bool {
        self.field_text(node, target) == "_"
            && !self.field_text(node, value).contains(['(', '{', '['])
    }

    /// Whether `value` is a call such as `register(…)`, which does its work when the file loads.
    pub fn is_registration(&self, value: Option<Node<'a>>) -> bool {
        let callee = value.and_then(|value| self.path_of(field(value, "function")?));
        callee.is_some_and(|callee| last(&callee).to_ascii_lowercase().contains("register"))
    }

    /// None for a body so short that it might be alike by chance.
    pub fn body_fingerprint(&self, node: Node) -> Option<u64> {
        Some(self.field_text(node, "body"))
            .filter(|body| body.len() > 12)
            .map(fingerprint)
    }

    pub fn bind(&mut self, scope: usize, name: &str, to: Bound, public: bool) {
        let bindings = self.module.scopes[scope]
            .names
            .entry(name.to_owned())
            .or_default();
        if bindings.len() < MAX_BINDINGS_OF_A_NAME {
            bindings.push(Binding { to, public });
        }
    }

    /// Binds variables that are visible from the byte `from`. The hint holds for a lone one.
    pub fn bind_locals(&mut self, names: &[Node], hint: Hint, from: usize, at: Context) {
        let hint = if names.len() == 1 {
            hint
        } else {
            Hint::Unknown
        };
        for name in names {
            self.bind(
                at.scope,
                self.text(*name),
                Bound::Local {
                    hint: hint.clone(),
                    from,
                },
                false,
            );
        }
    }

    /// Gives `self` or `this` its type.
    pub fn bind_receiver(&mut self, name: &str, owner: Path, at: Context) {
        self.bind(
            at.scope,
            name,
            Bound::Local {
                hint: Hint::Type(owner),
                from: 0,
            },
            false,
        );
    }

    /// The hint of the first of the fields `names` that `node` has.
    pub fn hint(&self, node: Node<'a>, names: &[&str]) -> Hint {
        let shown = names.iter().find_map(|name| field(node, name));
        shown.map_or(Hint::Unknown, |shown| (self.syntax.hint)(self, shown))
    }

    pub fn import(&mut self, source: Option<&str>, path: Path, at: Context) -> usize {
        self.module.imports.push(Import {
            source: source.map(str::to_owned),
            path,
            scope: at.scope,
            in_test: at.in_test,
            loads: !at.in_annotation,
        });
        self.module.imports.len() - 1
    }

    pub fn refer(&mut self, path: Path, form: Form, node: Node, at: Context) {
        self.module.references.push(Reference {
            path,
            form,
            scope: at.scope,
            owner: at.owner,
            line: node.end_position().row as u32 + 1,
            byte: node.start_byte(),
            in_test: at.in_test,
            in_annotation: at.in_annotation,
        });
    }

    /// Records a name, or a chain of members such as `a.b.c` or `f().b.c`.
    pub fn refer_to(&mut self, node: Node<'a>, at: Context) {
        let (root, mut path) = self.chain(node);
        let form = if is_name(root) {
            path.insert(0, self.text(root).to_owned());
            Form::Scoped
        } else if root == node {
            return self.queue_children(node, at);
        } else {
            path.insert(0, String::new());
            self.queue([root], at);
            Form::Member((self.syntax.hint)(self, root))
        };
        self.refer(path, form, node, at);
    }

    /// The path that `node` spells, if it is nothing else.
    pub fn path_of(&self, node: Node<'a>) -> Option<Path> {
        let (root, mut path) = self.chain(node);
        is_name(root).then(|| {
            path.insert(0, self.text(root).to_owned());
            path
        })
    }

    /// The innermost object of a chain of members, and the members' names.
    pub fn chain(&self, mut node: Node<'a>) -> (Node<'a>, Path) {
        let mut names = Vec::new();
        for _ in 0..MAX_PATH_NAMES {
            let kind = node.kind();
            let selector = self
                .syntax
                .selectors
                .iter()
                .find(|selector| selector[0] == kind);
            let Some([_, object, member]) = selector else {
                break;
            };
            let Some(object) = field(node, object) else {
                break;
            };
            names.extend(field(node, member).map(|member| self.text(member).to_owned()));
            node = object;
        }
        names.reverse();
        (node, names)
    }
}

fn is_name(node: Node) -> bool {
    let kind = node.kind();
    (kind.ends_with("identifier") && node.child_count() == 0)
        || matches!(kind, "self" | "this" | "super" | "crate")
}
