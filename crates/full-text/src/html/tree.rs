//! Streams a page into a small tree: the paper alone, with each formula as one leaf.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::role::{Role, Tag, followed};

/// This also bounds the recursion of whatever walks the tree.
const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 500_000;
/// Stands for a space that is not to be collapsed.
pub(super) const HARD_SPACE: char = '\u{a0}';

pub(super) enum Node {
    Text(String),
    Element(Role, Vec<Node>),
}

pub(super) struct Document {
    pub nodes: Vec<Node>,
    pub errors: usize,
}

struct Open {
    name: usize,
    role: Role,
    children: Vec<Node>,
    /// Whether it is in a formula or in what is hidden.
    is_mute: bool,
    is_verbatim: bool,
}

#[derive(Default)]
struct Builder {
    tag: Option<(usize, Tag)>,
    attribute: Vec<u8>,
    /// Empty until the paper begins.
    open: Vec<Open>,
    nodes: usize,
    errors: usize,
    outcome: Option<Result<Document, &'static str>>,
}

pub(super) fn parse(page: &[u8]) -> Result<Document, &'static str> {
    let mut builder = Builder::default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        builder.take(event);
        builder.outcome.take()
    });
    emitter.naively_switch_states(true);
    match Tokenizer::new_with_emitter(page, emitter).next() {
        Some(Ok(outcome)) => outcome,
        None => Err("it holds no whole paper"),
    }
}

impl Builder {
    fn take(&mut self, event: CallbackEvent) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = followed(name).map(|index| {
                    (
                        index,
                        Tag {
                            name: text(name),
                            ..Tag::default()
                        },
                    )
                });
            }
            CallbackEvent::AttributeName { name } => name.clone_into(&mut self.attribute),
            CallbackEvent::AttributeValue { value } => {
                let Some((_, tag)) = &mut self.tag else {
                    return;
                };
                match &self.attribute[..] {
                    b"class" => tag.class = text(value),
                    b"href" => tag.href = text(value),
                    b"alttext" => tag.alttext = text(value),
                    b"display" => tag.display = text(value),
                    b"colspan" => tag.colspan = text(value),
                    b"rowspan" => tag.rowspan = text(value),
                    _ => {}
                }
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                if let Some((name, tag)) = self.tag.take() {
                    let is_void = self_closing || tag.name == "br";
                    self.start(name, tag);
                    if is_void {
                        self.end(name);
                    }
                }
            }
            CallbackEvent::EndTag { name } => {
                followed(name).into_iter().for_each(|name| self.end(name))
            }
            CallbackEvent::String { value } => self.text(text(value)),
            _ => {}
        }
    }

    fn start(&mut self, name: usize, tag: Tag) {
        let (is_pre, role) = (tag.name == "pre", tag.role());
        let parent = self.open.last();
        if parent.is_none() && role != Role::Document {
            return;
        }
        if self.open.len() >= MAX_DEPTH {
            self.outcome = Some(Err("it is nested too deeply"));
            return;
        }
        self.errors += usize::from(role == Role::Error);
        self.open.push(Open {
            name,
            is_mute: parent.is_some_and(|open| open.is_mute)
                || matches!(role, Role::Hidden | Role::Math { .. }),
            is_verbatim: parent.is_some_and(|open| open.is_verbatim)
                || is_pre
                || role == Role::Verbatim,
            role,
            children: Vec::new(),
        });
    }

    /// Also closes whatever was left open inside.
    fn end(&mut self, name: usize) {
        let Some(depth) = self.open.iter().rposition(|open| open.name == name) else {
            return;
        };
        while self.open.len() > depth
            && let Some(closed) = self.open.pop()
        {
            if self.open.is_empty() {
                self.outcome.get_or_insert(Ok(Document {
                    nodes: closed.children,
                    errors: self.errors,
                }));
            } else {
                self.add(Node::Element(closed.role, closed.children));
            }
        }
    }

    fn text(&mut self, text: String) {
        if !self.open.last().is_some_and(|open| open.is_verbatim) {
            return self.add(Node::Text(text));
        }
        for (index, line) in text.split('\n').take(MAX_NODES).enumerate() {
            if index > 0 {
                self.add(Node::Element(Role::Break, Vec::new()));
            }
            self.add(Node::Text(
                line.replace([' ', '\t'], &HARD_SPACE.to_string()),
            ));
        }
    }

    fn add(&mut self, node: Node) {
        let Some(parent) = self.open.last_mut().filter(|open| !open.is_mute) else {
            return;
        };
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            self.outcome = Some(Err("it has too many elements"));
        } else {
            parent.children.push(node);
        }
    }
}
