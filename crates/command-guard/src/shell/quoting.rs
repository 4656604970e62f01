//! Bash's backslashes.

use crate::UNKNOWN;

/// A stretch of text that the grammar left whole.
pub enum Piece {
    Text(String),
    /// A script between backticks, which the grammar overlooks in heredocs and inside `${…}`.
    Backticks(String),
}

/// Removes the backslashes from `text`. Between double quotes they escape only a few characters.
///
/// `None` if the text hides a command substitution whose end cannot be found.
pub fn unescape(text: &str, is_quoted: bool) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut current = String::new();
    let mut in_backticks = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('\n') => {}
                Some(next) if !is_quoted || "$`\"\\".contains(next) => current.push(next),
                next => current.extend(std::iter::once('\\').chain(next)),
            },
            '`' => {
                let piece = if in_backticks {
                    Piece::Backticks
                } else {
                    Piece::Text
                };
                pieces.push(piece(std::mem::take(&mut current)));
                in_backticks = !in_backticks;
            }
            '$' if !in_backticks && characters.peek() == Some(&'(') => return None,
            _ => current.push(character),
        }
    }
    pieces.push(Piece::Text(current));
    (!in_backticks).then_some(pieces)
}

/// The value of `$'…'`, or what `printf` makes of its escapes. Character codes stay unknown.
pub fn decode_escapes(text: &str) -> String {
    let mut decoded = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            decoded.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => decoded.push('\n'),
            Some('t') => decoded.push('\t'),
            Some(next @ ('\\' | '\'' | '"')) => decoded.push(next),
            // Twice, so that what follows does not read as a variable's name.
            _ => decoded.extend([UNKNOWN, UNKNOWN]),
        }
    }
    decoded
}
