//! Finds where items may start, by brackets and indentation alone. It is far quicker than parsing.

use bstr::ByteSlice;

use crate::files::Language;

const CONTINUATIONS: [&[u8]; 5] = [b"else", b"elif", b"except", b"finally", b"catch"];

/// A line that starts with code.
pub struct Line {
    pub start: usize,
    /// Python's indentation, or the number of open brackets.
    pub level: usize,
    /// Whether what comes before it is complete.
    pub may_start_item: bool,
}

/// The lines that start outside strings and comments. `None` if brackets do not balance.
pub fn lines(language: Language, text: &[u8]) -> Option<Vec<Line>> {
    let is_python = language == Language::Python;
    let mut lines = Vec::new();
    let (mut at, mut line_start, mut last) = (0, Some(0), b';');
    let (mut open, mut decorator_level) = (Vec::new(), None);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        if byte.is_ascii_whitespace() {
            at += 1;
            line_start = if byte == b'\n' { Some(at) } else { line_start };
            continue;
        }
        if let Some(length) = comment_length(language, rest) {
            line_start = None;
            at += length;
            continue;
        }
        if let Some(start) = line_start
            .take()
            .filter(|_| !is_python || (open.is_empty() && last != b'\\'))
        {
            let level = if is_python { at - start } else { open.len() };
            let is_decorated = decorator_level
                .take_if(|decorated| *decorated == level)
                .is_some();
            decorator_level = if byte == b'@' {
                Some(level)
            } else {
                decorator_level
            };
            let may_start_item = !is_decorated && starts_item(language, last, rest);
            lines.push(Line {
                start,
                level,
                may_start_item,
            });
        }
        let resumes_template = match byte {
            b'(' | b'[' | b'{' => {
                open.push(byte);
                false
            }
            b')' | b']' | b'}' => open.pop()? == b'$',
            _ => byte == b'`' && language == Language::JavaScript,
        };
        let length = if resumes_template {
            template_length(rest)?
        } else {
            token_length(language, last, rest)?
        };
        if resumes_template && rest[length - 1] == b'{' {
            open.push(b'$');
        }
        last = rest[length - 1];
        at += length;
    }
    open.is_empty().then_some(lines)
}

/// `last` is the last byte of the code before `line`.
fn starts_item(language: Language, last: u8, line: &[u8]) -> bool {
    let is_complete = match language {
        Language::Python => true,
        Language::Rust => b";{}".contains(&last),
        Language::Go => !b",=+|&.".contains(&last),
        Language::JavaScript => {
            !b",=+|&.?:<>(".contains(&last)
                && (line[0].is_ascii_alphabetic() || b"@_#".contains(&line[0]))
        }
    };
    is_complete && !CONTINUATIONS.iter().any(|word| line.starts_with(word))
}

fn comment_length(language: Language, text: &[u8]) -> Option<usize> {
    let until = |end: &str, skip: usize| text.find(end).map_or(text.len(), |at| at + skip);
    match (language, text) {
        (Language::Python, [b'#', ..]) => Some(until("\n", 0)),
        (Language::Python, _) => None,
        (_, [b'/', b'/', ..]) => Some(until("\n", 0)),
        (_, [b'/', b'*', ..]) => Some(until("*/", 2)),
        _ => None,
    }
}

/// The length of the string or word that `text` starts with, else 1.
fn token_length(language: Language, last: u8, text: &[u8]) -> Option<usize> {
    let word = text
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
        .count();
    // In JSX text a quote need not be closed.
    let within_line = || {
        let start = &text[..text.len().min(1000)];
        quoted_length(start.lines().next()?, 1).or(Some(1))
    };
    match (language, text) {
        (Language::Rust, _) if matches!(&text[..word], b"r" | b"br" | b"cr") => {
            let hashes = text[word..]
                .iter()
                .take_while(|byte| **byte == b'#')
                .count();
            let content = word + hashes + 1;
            if text.get(content - 1) != Some(&b'"') {
                return Some(word);
            }
            let end = [b"\"", &text[word..word + hashes]].concat();
            Some(content + text[content..].find(&end)? + end.len())
        }
        (Language::Rust, [b'\'', next, after, ..])
            if *next != b'\\' && next.is_ascii() && *after != b'\'' =>
        {
            Some(1)
        }
        (Language::Go, [b'`', rest @ ..]) => Some(rest.find_byte(b'`')? + 2),
        (Language::Python, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => {
            quoted_length(text, 3)
        }
        (Language::JavaScript, [b'"' | b'\'', ..]) => within_line(),
        (Language::JavaScript, [b'/', ..]) if b"(,=:[!&|?".contains(&last) => within_line(),
        (_, [b'"' | b'\'', ..]) => quoted_length(text, 1),
        _ => Some(word.max(1)),
    }
}

fn quoted_length(text: &[u8], quote_length: usize) -> Option<usize> {
    length_until(text, quote_length, &[&text[..quote_length]])
}

/// The length of a template's text, up to its end or its next `${`.
fn template_length(text: &[u8]) -> Option<usize> {
    length_until(text, 1, &[b"`", b"${"])
}

/// The length up to and with the first of `ends` that is not escaped.
fn length_until(text: &[u8], mut at: usize, ends: &[&[u8]]) -> Option<usize> {
    let stops = [b'\\', ends[0][0], ends[ends.len() - 1][0]];
    loop {
        at += text.get(at..)?.find_byteset(stops)?;
        if let Some(end) = ends.iter().find(|end| text[at..].starts_with(end)) {
            return Some(at + end.len());
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
}
