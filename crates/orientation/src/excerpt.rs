//! The part of a file that is shown.

use serde::Serialize;

const CUT_MARKER: &str = "\n[… cut]";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Excerpt {
    path: String,
    text: String,
}

impl Excerpt {
    pub(crate) fn new(path: &str, text: &str, max_chars: usize) -> Self {
        Self {
            path: path.into(),
            text: cut(text, max_chars),
        }
    }

    pub(crate) fn of_lines(path: &str, text: &str, max_lines: usize, max_chars: usize) -> Self {
        let text = text.trim();
        match text.match_indices('\n').nth(max_lines - 1) {
            Some((end, _)) => Self::new(path, &cut_at(text, end), max_chars),
            None => Self::new(path, text, max_chars),
        }
    }
}

/// The text without blank ends, and with a marker in place of all past `max_chars`.
pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    let text = text.trim();
    let end = text.char_indices().nth(max_chars);
    cut_at(text, end.map_or(text.len(), |(end, _)| end))
}

/// As [`cut`], in bytes.
pub(crate) fn cut_at(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    text[..text.floor_char_boundary(max_bytes)].to_owned() + CUT_MARKER
}
