//! Bash's syntax tree, with each node tied to its text.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::{Denial, MAX_PIPES};

/// How much text the lexer gets at a time, so that its rereading can be counted.
const CHUNK_BYTES: usize = 128;

pub struct Script<'a> {
    tree: Tree,
    source: &'a str,
}

#[derive(Clone, Copy)]
pub struct Syntax<'a> {
    node: Node<'a>,
    source: &'a str,
}

/// The grammar fails on a redirection between `<<EOF` and a pipe. Agents often put that of
/// standard error there, and no verdict depends on it, so it is dropped.
pub fn simplify_heredoc_lines(source: &str) -> String {
    source
        .split_inclusive('\n')
        .map(|line| match line.contains("<<") {
            true => line
                .replace(" 2>&1 |", " |")
                .replace(" 2>/dev/null |", " |"),
            false => line.to_owned(),
        })
        .collect()
}

impl<'a> Script<'a> {
    pub fn parse(source: &'a str) -> Result<Self, Denial> {
        // Bash and the grammar disagree on what these two mean.
        if source.contains('\0') || source.contains("\\\r") {
            return Err(Denial::Unparseable);
        }
        if source.matches('|').count() > MAX_PIPES {
            return Err(Denial::TooLarge);
        }
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .expect("the grammar's ABI fits");
        // Recovering from errors is the slow part, and its result would be refused anyway.
        let mut stop_at_error = |state: &ParseState| match state.has_error() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let options = ParseOptions::new().progress_callback(&mut stop_at_error);
        // In a heredoc the lexer rereads the line for each `$`, which is quadratic if unchecked.
        let mut reads_left = CHUNK_BYTES + source.len() / 2;
        let mut read = |offset: usize, _| {
            reads_left = reads_left.saturating_sub(1);
            let rest = source.as_bytes().get(offset..).filter(|_| reads_left > 0);
            rest.and_then(|rest| rest.chunks(CHUNK_BYTES).next())
                .unwrap_or_default()
        };
        let tree = parser.parse_with_options(&mut read, None, Some(options));
        if reads_left == 0 {
            return Err(Denial::TooLarge);
        }
        tree.filter(|tree| !tree.root_node().has_error())
            .map(|tree| Self { tree, source })
            .ok_or(Denial::Unparseable)
    }

    pub fn root(&self) -> Syntax<'_> {
        Syntax {
            node: self.tree.root_node(),
            source: self.source,
        }
    }
}

impl<'a> Syntax<'a> {
    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn start(self) -> usize {
        self.node.start_byte()
    }

    pub fn end(self) -> usize {
        self.node.end_byte()
    }

    pub fn text(self) -> &'a str {
        self.source_at(self.node.byte_range())
    }

    pub fn source_at(self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    /// The children other than punctuation and keywords.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let children: Vec<_> = self.node.named_children(&mut self.node.walk()).collect();
        children.into_iter().map(move |node| Self { node, ..self })
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.node
            .child_by_field_name(name)
            .map(|node| Self { node, ..self })
    }

    pub fn is_word(self) -> bool {
        self.splits_into_fields()
            || matches!(
                self.kind(),
                "ansi_c_string"
                    | "arithmetic_expansion"
                    | "brace_expression"
                    | "command_name"
                    | "concatenation"
                    | "extglob_pattern"
                    | "number"
                    | "process_substitution"
                    | "raw_string"
                    | "regex"
                    | "string"
                    | "translated_string"
                    | "word"
            )
    }

    /// Whether bash splits this word's value at white space.
    pub fn splits_into_fields(self) -> bool {
        match self.kind() {
            "command_name" => self.children().all(Self::splits_into_fields),
            "string" => self.text().ends_with("[@]}\""),
            kind => matches!(
                kind,
                "command_substitution" | "expansion" | "simple_expansion"
            ),
        }
    }

    /// After escaped white space the grammar starts a comment, where bash goes on with a word.
    pub fn follows_escape(self) -> bool {
        matches!(self.source.as_bytes()[..self.start()], [.., b'\\', _])
    }
}
