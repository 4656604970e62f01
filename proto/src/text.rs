//! Reading other people's text, and making it safe to show.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

/// Reads a text file of at most `max_bytes`, with Unix line ends.
pub fn read_file(path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is over {max_bytes} bytes")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(io::Error::other("it is not UTF-8 text")),
    }
}

/// Whether a terminal or a page would act on the character, or let it reorder its neighbours.
fn is_active(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with escape codes and direction overrides made visible and harmless.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_active, "\u{fffd}")
}

/// The text cut to `max_chars`, ending in an ellipsis if it was longer.
pub fn cut(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.chars().nth(max_chars).is_none() {
        return text.into();
    }
    let kept = text.chars().take(max_chars.saturating_sub(1));
    kept.chain(['…']).collect()
}

/// The text as one printable line of at most `max_chars`.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(max_chars).collect();
    printable(&cut(&words.join(" "), max_chars))
}

/// The first line that holds anything, without a Markdown heading mark.
pub fn first_line(text: &str) -> &str {
    let mut lines = text.lines().map(|line| {
        let line = line.trim();
        let unmarked = line.trim_start_matches('#');
        unmarked.strip_prefix(' ').unwrap_or(line).trim_start()
    });
    lines.find(|line| !line.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_mark_is_dropped_but_an_issue_number_is_not() {
        assert_eq!(first_line("\n  \n## Add retries\nmore"), "Add retries");
        assert_eq!(first_line("#12 is slow"), "#12 is slow");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn one_line_is_short_and_inert(text in "(?s).{0,80}", max in 1..60usize) {
            let line = one_line(&text, max);
            assert!(line.chars().count() <= max);
            assert!(!line.contains(|c: char| c.is_control() || is_active(c)));
        }
    }
}
