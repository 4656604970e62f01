//! Source text in, a [`Module`] out.

mod assertions;
mod body;
mod idle;
mod outline;
mod reader;
pub mod slice;

use std::hash::{DefaultHasher, Hasher};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Range, Tree};

use crate::adapter::Syntax;
use crate::files::Language;
use crate::model::Module;
pub use reader::{Context, Reader};

/// Recovering from errors can take quadratic time. Valid code of the largest size needs a second.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);
const MAX_ERRORS: usize = 1000;

/// `None` if parsing took too long.
pub fn parse(language: Language, path: &str, text: &str, is_test: bool) -> Option<Module> {
    let syntax = language.syntax();
    let mut tree = tree(syntax, path, text, None)?;
    let respelled = tree
        .root_node()
        .has_error()
        .then(|| (syntax.respell)(text))
        .flatten();
    if let Some(respelled) = &respelled {
        tree = self::tree(syntax, path, respelled, None)?;
    }
    let text = respelled.as_deref().unwrap_or(text);
    let mut module = Module::default();
    let at = Context {
        in_test: is_test,
        ..Context::default()
    };
    Reader::new(syntax, path, text, &mut module).read(tree.root_node(), at);
    idle::forget_uncalled(&mut module);
    module.errors.extend(error_lines(&tree));
    if !module.errors.is_empty() {
        let lines: Vec<_> = text.lines().collect();
        let is_valid = |line: u32| {
            lines
                .get(line as usize - 1)
                .is_some_and(|text| (syntax.outruns_grammar)(text.trim()))
        };
        module.errors.sort_unstable();
        module.errors.dedup();
        module.errors.retain(|line| !is_valid(*line));
    }
    Some(module)
}

pub fn tree(syntax: &Syntax, path: &str, text: &str, only: Option<Range>) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&(syntax.grammar)(path))
        .expect("the grammar fits the library");
    parser.set_included_ranges(only.as_slice()).ok()?;
    let deadline = Instant::now() + MAX_PARSE_TIME;
    let mut in_time = |_: &_| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    parser.parse_with_options(
        &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut in_time)),
    )
}

/// The line of each innermost error.
fn error_lines(tree: &Tree) -> Vec<u32> {
    let mut lines = Vec::new();
    let mut pending: Vec<_> = Some(tree.root_node())
        .filter(Node::has_error)
        .into_iter()
        .collect();
    while let Some(node) = pending.pop().filter(|_| lines.len() < MAX_ERRORS) {
        let before = pending.len();
        pending.extend(node.children(&mut node.walk()).filter(Node::has_error));
        // A macro takes any tokens, and the grammar knows only most.
        if pending.len() == before && !node.kind().starts_with("token_") {
            lines.push(line_of(node));
        } else if node.kind().starts_with("token_") && is_closed(node) {
            pending.truncate(before);
        }
    }
    lines
}

fn is_closed(node: Node) -> bool {
    node.children(&mut node.walk())
        .last()
        .is_some_and(|last| !last.is_missing())
}

pub fn line_of(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    let is_code = |child: &Node| !child.is_extra() || child.is_error();
    node.named_children(&mut node.walk())
        .filter(is_code)
        .collect()
}

pub fn field<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    node.child_by_field_name(name)
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk())
        .filter(Node::is_named)
        .collect()
}

pub fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    node.children(&mut node.walk())
        .find(|child| child.kind() == kind)
}

/// The nodes at or below `node` that `wanted` accepts. `inside` picks the children to search.
pub fn search<'a>(
    node: Node<'a>,
    wanted: impl Fn(Node<'a>) -> bool,
    inside: impl Fn(Node<'a>) -> Vec<Node<'a>>,
) -> Vec<Node<'a>> {
    let (mut found, mut pending) = (Vec::new(), vec![node]);
    while let Some(node) = pending.pop() {
        if wanted(node) {
            found.push(node);
        } else {
            pending.extend(inside(node).into_iter().rev());
        }
    }
    found
}

/// A hash of the start of `text` that ignores layout.
pub fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    let code: Vec<_> = text
        .bytes()
        .take(8192)
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    hasher.write(&code[..code.len().min(2048)]);
    hasher.finish()
}
