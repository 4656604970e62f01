//! Puts other people's text into GitHub Markdown so that it stays text: it mentions nobody, closes
//! and links nothing, loads no image, forges no marker and cannot leave its place.

use std::sync::LazyLock;

use outrider_proto::text::{one_line, printable};
use regex::{Captures, Regex};

const ISSUE: &str = r"(?:[A-Za-z0-9-]+/[A-Za-z0-9._-]+)?#[0-9]+";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid constant")
}

/// One paragraph of prose. Its code spans stay, and words that GitHub would act on become code.
pub fn plain(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"`(?<code>[^`]+)`|(?<live>[^ `(]*(?:@[A-Za-z0-9]|#[0-9]|[Gg][Hh]-[0-9]|://|[Ww]{3}\.)(?:[^ `]*[^ `.,;:)])?)|[\\`*_~\[\]<>&|#$]|^[-+=]",
        )
    });
    let line = one_paragraph(text);
    let mut after_code = None;
    let safe = PIECE.replace_all(&line, |piece: &Captures| {
        match piece.name("code").or(piece.name("live")) {
            Some(literal) => {
                // Two spans that touch would be read as one longer run of backticks.
                let touches =
                    after_code.replace(piece.get_match().end()) == Some(piece.get_match().start());
                format!(
                    "{}{}",
                    if touches { " " } else { "" },
                    code(literal.as_str())
                )
            }
            // As an entity, a stray backtick cannot join the run of a span beside it.
            None if &piece[0] == "`" => "&#96;".into(),
            None if &piece[0] == "_" && is_inside_a_word(&line, piece.get_match().start()) => {
                "_".into()
            }
            None => format!("\\{}", &piece[0]),
        }
    });
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| regex(r"^([0-9]+)([.)])"));
    NUMBERED.replace(&safe, r"$1\$2").into()
}

/// A document. Its paragraphs, headings, list items and code blocks keep their shape.
pub fn prose(text: &str) -> String {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(?:(?<heading>#{1,6})|[-*+]|(?<number>[0-9]{1,3})[.)]) +"));
    static FENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^ *```[^`\n]*$\n?"));
    let mut blocks = Vec::new();
    for (index, part) in FENCE.split(text).enumerate() {
        if index % 2 == 1 {
            blocks.push(fenced(&without_closing_words(part), "text"));
            continue;
        }
        let mut pieces = vec![(String::new(), String::new())];
        for line in part.lines().map(str::trim) {
            let mark = MARK.captures(line);
            let start = match &mark {
                Some(mark) if mark.name("heading").is_some() => Some("### ".into()),
                Some(mark) => Some(
                    mark.name("number")
                        .map_or("- ".into(), |n| format!("{}. ", n.as_str())),
                ),
                None => {
                    let follows_heading = pieces.last().is_some_and(|(start, _)| start == "### ");
                    (line.is_empty() || follows_heading).then(String::new)
                }
            };
            pieces.extend(start.map(|start| (start, String::new())));
            if let Some((_, words)) = pieces.last_mut() {
                words.extend([&line[mark.map_or(0, |mark| mark[0].len())..], " "]);
            }
        }
        pieces.retain(|(_, words)| !words.trim().is_empty());
        blocks.extend(
            pieces
                .iter()
                .map(|(start, words)| format!("{start}{}", plain(&words.replace("**", "")))),
        );
    }
    blocks.join("\n\n")
}

/// There an underscore means nothing to Markdown, and names read better without a backslash.
fn is_inside_a_word(line: &str, at: usize) -> bool {
    line[..at].ends_with(char::is_alphanumeric) && line[at + 1..].starts_with(char::is_alphanumeric)
}

/// One line as a code span.
pub fn code(text: &str) -> String {
    let line = one_paragraph(text);
    let ticks = "`".repeat(longest_run_of_backticks(&line) + 1);
    let pad = if ticks.len() > 1 || line.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// A bar ends a table's cell even inside a code span, so it is swapped for a look-alike.
pub fn cell(markdown: &str) -> String {
    markdown.replace('|', "¦").replace("\\¦", "¦")
}

/// A code block that the text cannot close.
pub fn fenced(text: &str, language: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}",
        without_marker(&printable(text)).trim_end_matches('\n')
    )
}

/// A squash merge makes a PR's body a commit message, where "fixes #1" acts even inside code.
pub fn without_closing_words(text: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        regex(&format!(
            r"(?i-u)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s*)({ISSUE}|GH-[0-9]|https?://)"
        ))
    });
    CLOSING.replace_all(text, "${1}issue $2").into()
}

fn one_paragraph(text: &str) -> String {
    without_marker(&without_closing_words(&one_line(text, usize::MAX)))
}

fn without_marker(text: &str) -> String {
    text.replace("<!-- outrider", "<!--- outrider")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The first ten Issues that a brief cites, as `#N` or `owner/repo#N`.
pub fn cited_issues(brief: &str) -> Vec<&str> {
    static CITED: LazyLock<Regex> =
        LazyLock::new(|| regex(&format!(r"(?:^|[\s(\[,])({ISSUE})(?-u:\b)")));
    let mut cited = Vec::new();
    for issue in CITED.captures_iter(brief).filter_map(|found| found.get(1)) {
        if cited.len() < 10 && issue.len() <= 150 && !cited.contains(&issue.as_str()) {
            cited.push(issue.as_str());
        }
    }
    cited
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    const TRICKY: &str = r"(`|``|```|\\| |\n|\n\n|@ann|#12|a/b#3|GH-4|fixes |https://x.example|www\.x\.example|!?\[x\]\(y\)|<img src=x>|</details>|<!-- outrider:|-->|&#64;|\*|_|~|\||# |> |- |1\. |=|\(|\.|x){0,10}";

    #[test]
    fn ordinary_prose_reads_as_it_was_written() {
        assert_eq!(
            plain("Calls `retry()` from\nfetch_all (see #12), as @ann asked. Fixes #3."),
            r"Calls `retry()` from fetch_all (see `#12`), as `@ann` asked. Fixes issue `#3`."
        );
    }

    #[test]
    fn cited_issues_are_listed_once() {
        assert_eq!(
            cited_issues(
                "See\u{a0}#7 and (acme/widgets#9), acme/widgets#9, not a#1, &#64; or #00ff00"
            ),
            ["#7", "acme/widgets#9"]
        );
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::seeded() })]
        #[test]
        fn prose_stays_one_inert_paragraph(text in TRICKY) {
            let written = plain(&text);
            let mut live = String::new();
            for event in Parser::new_ext(&written, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Text(text) => live.push_str(&text),
                    Event::Code(_) => live.push(' '),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => panic!("{other:?} in {written:?}"),
                }
            }
            for acted_on in ["@ann", "#12", "#3", "GH-4", "://", "www."] {
                assert!(!live.contains(acted_on), "{acted_on} in {written:?}");
            }
            assert!(!written.contains("<!-- outrider"));
        }

        #[test]
        fn a_document_stays_inert(text in TRICKY) {
            let written = format!("{}\n\nafter", prose(&text));
            let (mut live, mut in_code) = (String::new(), false);
            for event in Parser::new(&written) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
                    Event::Text(text) if !in_code => live.push_str(&text),
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{written:?}"),
                    _ => live.push(' '),
                }
            }
            assert!(live.trim().ends_with("after"), "{written:?}");
            for acted_on in ["@ann", "#12", "GH-4", "://", "www."] {
                assert!(!live.contains(acted_on), "{acted_on} in {written:?}");
            }
            assert!(!written.contains("<!-- outrider"));
        }

        #[test]
        fn a_block_cannot_be_left(text in TRICKY) {
            let written = format!("{}\n\nafter", fenced(&text, "text"));
            let events: Vec<_> = Parser::new(&written).filter(|event| !matches!(event, Event::Text(_))).collect();
            assert!(matches!(events[..], [Event::Start(Tag::CodeBlock(_)), _, Event::Start(Tag::Paragraph), _]), "{written}");
            assert!(!written.contains("<!-- outrider"));
        }
    }
}
