//! Writes the tree as Markdown.

use super::MAX_WRITTEN_BYTES;
use super::role::Role;
use super::tree::{HARD_SPACE, Node};
use super::{equations, table};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Layout {
    Paragraphs,
    /// In a listing.
    Lines,
    /// In a heading, cell or note.
    OneLine,
}

struct Writer {
    text: String,
    layout: Layout,
    /// Where the mark of the newest list item ends. Its first paragraph starts there.
    item_start: Option<usize>,
    list_depth: usize,
}

pub(super) fn render(nodes: &[Node]) -> String {
    let mut writer = Writer::new(Layout::Paragraphs);
    writer.nodes(nodes);
    // Algorithms are indented with spaces of many widths.
    let narrow = |c: char| c.is_whitespace() && c != '\n';
    writer.text.replace('\u{2003}', "  ").replace(narrow, " ")
}

pub(super) fn one_line(nodes: &[Node]) -> String {
    let mut writer = Writer::new(Layout::OneLine);
    writer.nodes(nodes);
    writer.text.trim().into()
}

impl Writer {
    fn new(layout: Layout) -> Self {
        Self {
            text: String::new(),
            layout,
            item_start: None,
            list_depth: 0,
        }
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                _ if self.text.len() > MAX_WRITTEN_BYTES => return,
                Node::Text(text) => self.words(text),
                Node::Element(role, children) => self.element(role, children),
            }
        }
    }

    fn element(&mut self, role: &Role, children: &[Node]) {
        let is_prose = self.layout == Layout::Paragraphs;
        match role {
            Role::Hidden => {}
            Role::Inline | Role::Label | Role::Error | Role::Verbatim => self.nodes(children),
            Role::Break => match self.layout {
                Layout::OneLine => self.words(" "),
                _ => self.text.push('\n'),
            },
            Role::Math {
                latex,
                display: true,
            } => self.block(&format!("$${latex}$$")),
            Role::Math { latex, .. } => self.text.extend(["$", latex, "$"]),
            Role::Wrapped(before, after) => self.wrapped(before, &one_line(children), after),
            Role::Link(href) => match one_line(children) {
                label if label.is_empty() || label == *href => self.words(&format!("<{href}>")),
                label => self.wrapped("[", &label, &format!("]({href})")),
            },
            Role::Heading(level) if is_prose => {
                self.block(&format!("{} {}", "#".repeat(*level), one_line(children)));
            }
            Role::Item if is_prose => self.item(children),
            Role::Equations => equations::blocks(children)
                .iter()
                .for_each(|block| self.block(block)),
            Role::Table if self.layout != Layout::OneLine => self.block(&table::render(children)),
            Role::Listing if is_prose => {
                let mut listing = Self::new(Layout::Lines);
                listing.nodes(children);
                let fence = if listing.text.contains("```") {
                    "~~~~"
                } else {
                    "```"
                };
                self.block(&format!("{fence}\n{}\n{fence}", listing.text.trim_end()));
            }
            _ => {
                self.separate();
                self.nodes(children);
                self.separate();
            }
        }
    }

    fn wrapped(&mut self, before: &str, text: &str, after: &str) {
        if !text.is_empty() {
            self.words(before);
            self.text.extend([text, after]);
        }
    }

    fn item(&mut self, children: &[Node]) {
        self.separate();
        self.text.extend([&"  ".repeat(self.list_depth), "- "]);
        // LaTeXML writes the bullet or number as the item's first element.
        let is_blank = |node: &Node| matches!(node, Node::Text(text) if text.trim().is_empty());
        let mut rest = &children[children.iter().take_while(|node| is_blank(node)).count()..];
        if let [Node::Element(Role::Label, label), others @ ..] = rest {
            self.wrapped("", one_line(label).trim_matches(['•', '–', '∗']), " ");
            rest = others;
        }
        self.item_start = Some(self.text.len());
        self.list_depth += 1;
        self.nodes(rest);
        self.list_depth -= 1;
        self.item_start = None;
        self.separate();
    }

    /// Collapses the whitespace that HTML ignores.
    fn words(&mut self, text: &str) {
        for c in text.chars().take(MAX_WRITTEN_BYTES) {
            if !c.is_ascii_whitespace() {
                self.text.push(c);
            } else if !self.text.is_empty() && !self.text.ends_with([' ', '\n', HARD_SPACE]) {
                self.text.push(' ');
            }
        }
    }

    fn block(&mut self, text: &str) {
        self.separate();
        self.text.push_str(text);
        self.separate();
    }

    fn separate(&mut self) {
        let gap = match self.layout {
            Layout::OneLine => return self.words(" "),
            Layout::Lines => "\n",
            Layout::Paragraphs => "\n\n",
        };
        let has_begun = !self.text.is_empty() && self.item_start != Some(self.text.len());
        if has_begun && !self.text.ends_with(gap) {
            self.text.push_str(gap);
        }
    }
}
