//! The words of a marked-up text.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// `text` without code blocks, HTML, images, addresses and markup. Paragraphs keep a line each.
pub(crate) fn of(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let blocks = r"(?s:```.*?```|<!--.*?-->)|(?m:^[ \t]*\.\. .*)";
        let links = r"!\[[^\]\n]*\]|\]\([^)\n]*\)|\([a-z]+://[^)\n]*\)|<[^<>]*>|https?://[^ \n]*";
        pattern(&format!(
            r"{blocks}|{links}|&[a-z]+;|[\[\]{{}}*`#>]|[-=~]{{3,}}"
        ))
    });
    let text = text.replace("\r\n", "\n");
    let text = MARKUP.replace_all(&text, "");
    let paragraphs = text.split("\n\n").map(line);
    let paragraphs = paragraphs.filter(|one| one.contains(char::is_alphabetic));
    paragraphs.collect::<Vec<_>>().join("\n")
}

/// The value of a line such as `title = {...},`.
pub(crate) fn bibtex_title(line: &str) -> Option<&str> {
    let value = line.trim_start().strip_prefix("title")?;
    value.trim_start().strip_prefix('=')
}

/// `text` on one line, with nothing that a terminal would obey or JSON would escape.
pub(crate) fn line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control() || c == '\\');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").replace('"', "'")
}

/// At most `bytes` of `text`, ending with a whole word if it can.
pub(crate) fn cut(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    start.rsplit_once(' ').map_or(start, |(words, _)| words)
}
