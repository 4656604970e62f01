//! Displayed equations, which LaTeXML lays out as tables.

use super::markdown::one_line;
use super::role::Role;
use super::table::rows;
use super::tree::Node;

/// One `$$…$$` for each equation, with its number as a `\tag`, and any prose between them.
pub(super) fn blocks(nodes: &[Node]) -> Vec<String> {
    let rows = rows(nodes);
    let (mut blocks, mut rest) = (Vec::new(), &rows[..]);
    while let Some(first) = rest.first() {
        let number = first.iter().find_map(|cell| match cell {
            Node::Element(Role::EquationNumber { rows }, number) => Some((*rows, one_line(number))),
            _ => None,
        });
        let (height, number) = number.unwrap_or((1, String::new()));
        let equation;
        (equation, rest) = rest.split_at(height.min(rest.len()));

        let lines: Vec<_> = equation.iter().map(|row| Line::of(row)).collect();
        if number.is_empty() && !lines.iter().any(|line| line.has_math) {
            blocks.extend(equation.iter().map(|row| one_line(row)));
            continue;
        }
        let lines = lines
            .iter()
            .map(|line| line.parts.join(" "))
            .filter(|line| !line.is_empty());
        let latex = lines.collect::<Vec<_>>().join(r" \\ ");
        let number = number
            .strip_prefix('(')
            .and_then(|n| n.strip_suffix(')'))
            .unwrap_or(&number);
        blocks.push(match number {
            "" => format!("$${latex}$$"),
            _ => format!(r"$${latex} \tag{{{number}}}$$"),
        });
    }
    blocks
}

#[derive(Default)]
struct Line {
    parts: Vec<String>,
    has_math: bool,
}

impl Line {
    fn of(row: &[Node]) -> Self {
        let mut line = Self::default();
        line.add(row);
        line
    }

    fn add(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Element(Role::EquationNumber { .. }, _) => {}
                Node::Element(Role::Math { latex, .. }, _) => {
                    self.has_math = true;
                    self.parts
                        .push(latex.trim_start_matches(r"\displaystyle").trim().into());
                }
                Node::Element(_, children) => self.add(children),
                Node::Text(text) if text.trim().is_empty() => {}
                Node::Text(_) => {
                    let text = one_line(std::slice::from_ref(node));
                    self.parts.push(format!(r"\text{{{text}}}"));
                }
            }
        }
    }
}
