//! The comments at the top of a source file.

use super::language::Language;

const LICENCE_WORDS: [&str; 3] = ["copyright", "license", "licence"];
const GENERATED_WORDS: [&str; 2] = ["do not edit", "@generated"];
const GENERATED_MARK_LINES: usize = 5;
const DIRECTIVES: [&str; 6] = ["go:", "+build", "eslint", "prettier-", "@", "<reference"];

pub(super) fn is_generated(text: &str) -> bool {
    let mut top = text.lines().take(GENERATED_MARK_LINES);
    top.any(|line| mentions(line, &GENERATED_WORDS))
}

/// The text without an opening comment that is a licence notice.
pub(super) fn after_licence(text: &str) -> &str {
    let text = text.trim_start();
    let length = if text.starts_with("/*") {
        text.find("*/").map_or(0, |end| end + "*/".len())
    } else {
        let is_comment = |line: &&str| {
            let is_hash_comment = line.starts_with('#') && !line.contains('[');
            is_hash_comment || line.starts_with("//") && !line.starts_with("//!")
        };
        let comment = text.split_inclusive('\n').take_while(is_comment);
        comment.map(str::len).sum()
    };
    let (comment, rest) = text.split_at(length);
    if mentions(comment, &LICENCE_WORDS) {
        rest
    } else {
        text
    }
}

/// The first line of what the module says about itself.
pub(crate) fn first_doc_line(text: &str, language: Language) -> Option<&str> {
    let lines = after_licence(text).lines().map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty());
    let doc = match language {
        Language::Python => {
            let first = lines.find(|line| !line.starts_with('#'))?;
            let first = first.trim_start_matches(['r', 'u']);
            let quotes = ["\"\"\"", "'''"];
            let quote = quotes.into_iter().find(|quote| first.starts_with(quote))?;
            let line = match &first[quote.len()..] {
                "" => lines.next()?,
                rest => rest,
            };
            line.split(quote).next()?
        }
        Language::Rust => {
            let first = lines.find(|line| line.starts_with("//!") || line.starts_with("/*!"))?;
            match &first["//!".len()..] {
                "" => comment_text(lines.next()?),
                rest => comment_text(rest),
            }
        }
        Language::Go | Language::JavaScript => lines
            .skip_while(|line| line.starts_with("#!"))
            .take_while(|line| line.starts_with(['/', '*']))
            .map(comment_text)
            .find(|line| !line.is_empty() && !is_directive(line))?,
    };
    Some(doc.trim()).filter(|doc| !doc.is_empty())
}

fn comment_text(line: &str) -> &str {
    let line = line.trim_start_matches(['/', '*', '!', ' ']);
    line.trim_end_matches("*/")
}

fn is_directive(comment: &str) -> bool {
    DIRECTIVES.iter().any(|start| comment.starts_with(start))
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}
