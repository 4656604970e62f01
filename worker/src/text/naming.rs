//! The title of a change, and the name of its branch.

use std::sync::LazyLock;

use jiff::Timestamp;
use outrider_paper::Paper;
use outrider_proto::text::{first_line, one_line};
use regex::Regex;

pub const BRANCH_FOLDER: &str = "remyx-recommendation";
const MAX_TITLE_CHARS: usize = 100;

/// The title that the agent wrote, or else the paper's, or else one from the brief.
pub fn title(written: &str, brief: &str, paper: Option<&Paper>) -> String {
    let mut line = unquoted(first_line(written));
    if line
        .get(..6)
        .is_some_and(|start| start.eq_ignore_ascii_case("title:"))
    {
        line = unquoted(&line[6..]);
    }
    let title = inert(line);
    if title.chars().any(char::is_alphanumeric) {
        return title;
    }
    if let Some(paper) = paper {
        return inert(&paper.title);
    }
    let opening = first_line(brief);
    if (5..=MAX_TITLE_CHARS).contains(&opening.chars().count()) && !opening.ends_with('.') {
        inert(opening)
    } else {
        inert(&format!("Design brief: {}", one_line(opening, 60)))
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inner = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')]
        .into_iter()
        .find_map(|(open, close)| {
            text.strip_prefix(open)?
                .strip_suffix(close)
                .filter(|inner| !inner.contains(close))
        });
    inner.unwrap_or(text).trim()
}

/// A title is also a commit's subject, where GitHub acts on mentions, references and `[skip ci]`.
fn inert(title: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"(?i-u)https?://", ""),
            (r"(?i-u)(?:#+|\bGH-)([0-9])", " issue $1"),
            (r"(^|[^A-Za-z0-9])@+([A-Za-z0-9])", "$1$2"),
            (
                r"(?i-u)\[((?:skip|no|ci|actions) (?:skip|ci|actions))\]",
                "($1)",
            ),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid constant"), replacement))
    });
    let line = one_line(title, 4 * MAX_TITLE_CHARS);
    let safe = RULES.iter().fold(line, |text, (pattern, replacement)| {
        pattern.replace_all(&text, *replacement).into()
    });
    one_line(&safe.replace("( issue", "(issue"), MAX_TITLE_CHARS)
}

pub fn branch_stem(title: &str) -> String {
    let lower = title.to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug: String = words.join("-").chars().take(40).collect();
    format!(
        "{BRANCH_FOLDER}/{}",
        if slug.is_empty() {
            "change"
        } else {
            slug.trim_end_matches('-')
        }
    )
}

pub fn paper_branch_stem(paper: &Paper, is_refinement: bool) -> String {
    static UNFIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:[^a-z0-9._-]|\.\.+|\.lock)+").expect("a valid constant"));
    let title = paper.title.to_lowercase();
    let slug: String = UNFIT.replace_all(&title, "-").chars().take(60).collect();
    let mut stem = slug.trim_matches(['-', '.']).to_owned();
    // A title such as "Production" must not make a branch that deployments watch.
    if stem.len() < 20 {
        stem = format!("{stem}-{}", paper.id).replace('/', "-");
    }
    let suffix = if is_refinement { "-refined" } else { "" };
    format!("{}{suffix}", stem.trim_start_matches('-'))
}

/// Whether `name` is `stem`, perhaps refined, under any of its [`branch_names`].
pub fn is_branch_of(name: &str, stem: &str) -> bool {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:-refined)?(?:-v[0-9]+|-[0-9]{8})?$").expect("a valid constant")
    });
    name.strip_prefix(stem)
        .is_some_and(|suffix| SUFFIX.is_match(suffix))
}

/// The names to try, best first. The last is the run's alone.
pub fn branch_names(stem: &str, day: Timestamp, run: &str) -> impl Iterator<Item = String> {
    let versions = (2..=20).map(|version| format!("-v{version}"));
    let last_resorts = [day.strftime("-%Y%m%d").to_string(), format!("-{run}")];
    std::iter::once(String::new())
        .chain(versions)
        .chain(last_resorts)
        .map(move |suffix| format!("{stem}{suffix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_title_is_tidied() {
        for (written, expected) in [
            ("\n  Title: \"Add retries\"\nmore", "Add retries"),
            ("`fetch` now calls `retry`", "`fetch` now calls `retry`"),
            (
                "Fix #12 for @ann (#3) [skip ci]",
                "Fix issue 12 for ann (issue 3) (skip ci)",
            ),
            ("Bump pkg@2\u{1b}[31m", "Bump pkg@2\u{fffd}[31m"),
        ] {
            assert_eq!(title(written, "unused", None), expected);
        }
    }

    #[test]
    fn without_one_the_brief_gives_the_title() {
        assert_eq!(title("", "# Add retries\nbody", None), "Add retries");
        assert_eq!(
            title("\"\"", "Add retries.", None),
            "Design brief: Add retries."
        );
    }

    #[test]
    fn a_taken_name_has_successors() {
        let stem = branch_stem("Add retries: the HTTP client's `fetch()` path, finally");
        assert_eq!(
            stem,
            "remyx-recommendation/add-retries-the-http-client-s-fetch-path"
        );
        let names: Vec<_> = branch_names("b", Timestamp::UNIX_EPOCH, "run").collect();
        assert_eq!(
            [&names[..2], &names[19..]].concat(),
            ["b", "b-v2", "b-v20", "b-19700101", "b-run"]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_gives_a_short_title_and_a_plain_branch(written in "(?s).{0,200}", brief in "(?s)x.{0,200}") {
            let title = title(&written, &brief, None);
            assert!((1..=MAX_TITLE_CHARS).contains(&title.chars().count()));
            assert!(Regex::new("^remyx-recommendation/[a-z0-9][a-z0-9-]{0,39}$").unwrap().is_match(&branch_stem(&title)));
        }

        #[test]
        fn any_paper_gives_a_branch_that_git_takes(title in r"(\.|lock|-|/|@| |é|Main|x{9}){0,14}") {
            let paper = Paper::new("hep-th/9901001".parse().unwrap(), title, "");
            let stem = paper_branch_stem(&paper, false);
            assert!(Regex::new("^[a-z0-9][a-z0-9._-]{12,60}[a-z0-9]$").unwrap().is_match(&stem), "{stem}");
            assert!(!stem.contains("..") && !stem.ends_with(".lock"), "{stem}");
            assert!(is_branch_of(&format!("{}-v2", paper_branch_stem(&paper, true)), &stem));
        }
    }
}
