//! Making text safe for a shell, and short enough for a record.

use std::borrow::Cow;

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
pub(crate) use regex;

/// One word for bash.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=:,+@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\0', "").replace('\'', r"'\''")).into()
}

/// A file's name as one word that no program takes for an option or a file of arguments.
pub fn quote_file(path: &str) -> String {
    match path.chars().next() {
        Some('-' | '@' | '+' | '!' | '#') => quote(&format!("./{path}")).into(),
        _ => quote(path).into(),
    }
}

/// Without colours and control characters, except for tabs and newlines.
pub fn plain(text: &str) -> Cow<'_, str> {
    regex!(r"\x1b\[[0-9;?]*[A-Za-z]|[\p{Cc}--[\t\n]]").replace_all(text, "")
}

/// At most `bytes` from the start, with a mark where it was cut.
pub fn start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// At most `bytes` from the end.
pub fn end(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

pub fn one_line(text: &str, bytes: usize) -> String {
    start(plain(text).replace(['\n', '\t'], " ").trim(), bytes)
}

/// As in "1 test" and "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
