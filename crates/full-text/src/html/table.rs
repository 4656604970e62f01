//! Tables, with each value under its own heading in spite of cells that span.

use super::MAX_WRITTEN_BYTES;
use super::markdown::one_line;
use super::role::Role;
use super::tree::Node;

/// Spans stop at this column. Cells past it are still written.
const MAX_COLUMNS: usize = 64;

/// The content of each row, also of those inside a wrapper.
pub(super) fn rows(nodes: &[Node]) -> Vec<&[Node]> {
    let rows = nodes.iter().flat_map(|node| match node {
        Node::Element(Role::Row, cells) => vec![&cells[..]],
        Node::Element(_, children) => rows(children),
        Node::Text(_) => Vec::new(),
    });
    rows.collect()
}

pub(super) fn render(nodes: &[Node]) -> String {
    let mut lines = Vec::new();
    let mut bytes = 0;
    // For each column, the first row that no cell from above reaches.
    let mut free_from = [0; MAX_COLUMNS];
    for (row, cells) in rows(nodes).into_iter().enumerate() {
        let mut texts = Vec::new();
        for cell in cells {
            let Node::Element(Role::Cell { columns, rows }, content) = cell else {
                continue;
            };
            while free_from.get(texts.len()).is_some_and(|free| *free > row) {
                texts.push(String::new());
            }
            let start = texts.len();
            texts.push(one_line(content));
            for free in free_from.iter_mut().skip(start).take(*columns) {
                *free = row.saturating_add(*rows);
            }
            let end = start.saturating_add(*columns).min(MAX_COLUMNS);
            texts.resize(end.max(texts.len()), String::new());
        }
        let line = format!("| {} |", texts.join(" | "));
        bytes += line.len();
        lines.push(line);
        if row == 0 {
            lines.push(format!("|{}", "---|".repeat(texts.len())));
        }
        if bytes > MAX_WRITTEN_BYTES {
            break;
        }
    }
    lines.join("\n")
}
