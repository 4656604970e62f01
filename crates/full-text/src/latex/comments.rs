//! Drops what TeX would not read, such as the earlier drafts of an equation.

use std::sync::LazyLock;

use regex::Regex;

use super::END;

const VERBATIM: [&str; 5] = ["verbatim", "verbatim*", "Verbatim", "lstlisting", "minted"];

/// A URL or `\verb`, in which `%` is a character; an environment's start; a command; a comment.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let literal = r"\\(?:url|href)\{[^{}\s]*\}|\\verb(?:\|[^|\n]*\||\+[^+\n]*\+|![^!\n]*!)";
    let source =
        format!(r"{literal}|\\begin\{{[A-Za-z*]+\}}|\\end\{{document\}}|\\[A-Za-z@]+|\\.|%[^\n]*");
    Regex::new(&source).expect("a valid constant")
});

pub(super) fn strip(source: &str) -> String {
    let (mut kept, mut at) = (String::new(), 0);
    // Where an open `\iffalse` began in `kept`, and how many conditionals are open with it.
    let mut disabled: Option<(usize, usize)> = None;
    while let Some(found) = TOKEN.find_at(source, at) {
        kept.push_str(&source[at..found.start()]);
        at = found.end();
        let token = found.as_str();
        if token.starts_with('%') {
            // A line that is all comment must not turn into the end of a paragraph.
            if let Some(start) = blank_line_start(&kept) {
                kept.truncate(start);
                at = source.len().min(at + 1);
            }
            continue;
        }
        let environment = token
            .strip_prefix(r"\begin{")
            .map(|name| name.trim_end_matches('}'));
        if let Some(name) = environment.filter(|name| *name == "comment" || VERBATIM.contains(name))
        {
            let end = format!(r"\end{{{name}}}");
            at = source[at..]
                .find(&end)
                .map_or(source.len(), |offset| at + offset + end.len());
            if name != "comment" {
                kept.push_str(&source[found.start()..at]);
            }
            continue;
        }
        match (token, &mut disabled) {
            (END, None) if blank_line_start(&kept).is_some() => return kept + END + "\n",
            // Elsewhere on a line it is probably a part of a definition.
            (r"\iffalse", None) => disabled = blank_line_start(&kept).map(|start| (start, 1)),
            (r"\fi" | r"\else", Some((start, 1))) => {
                kept.truncate(*start);
                kept.push_str(if token == r"\else" { r"\iftrue" } else { "" });
                disabled = None;
                continue;
            }
            (r"\fi", Some((_, depth))) => *depth -= 1,
            (r"\iff" | r"\ifthenelse", _) => {}
            (_, Some((_, depth))) if token.starts_with(r"\if") => *depth += 1,
            _ => {}
        }
        kept.push_str(token);
    }
    kept + &source[at..]
}

/// Where the last line of `text` starts, if it is blank so far.
fn blank_line_start(text: &str) -> Option<usize> {
    let before = text.trim_end_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n')).then_some(before.len())
}
