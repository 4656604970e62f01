//! Which Python a project gets.

use crate::ecosystem::{at, first_word};
use crate::source::Source;
use crate::toolchain::{Wish, numbers, series};

/// How far from the asked one a version that the project supports is looked for.
const MAX_DISTANCE: u32 = 10;

/// The version that was asked for, unless the project rules it out and so could not be installed.
pub(super) fn wish(source: &Source, folders: &[String], python: &str) -> Wish {
    let (mut asked, mut note) = (first_word(python), None);
    if let Some(&[3, minor, ..]) = asked.as_deref().and_then(numbers).as_deref()
        && let Some(other) = nearest_supported(minor, &supported(source, folders))
        && other != minor
    {
        asked = Some(format!("3.{other}"));
        note = Some(format!(
            "The project does not support Python 3.{minor}, so 3.{other} is used."
        ));
    }
    Wish {
        package: "python",
        program: "python3",
        exact: asked.as_deref().and_then(numbers).as_deref().map(series),
        asked,
        fallbacks: Vec::new(),
        note,
    }
}

/// All projects' constraints as one. A malformed file is reported by the install.
fn supported(source: &Source, folders: &[String]) -> String {
    let mut constraints = String::new();
    for folder in folders {
        if let Ok(file) = source.toml(&format!("{folder}pyproject.toml")) {
            let found = at(&file, &["project", "requires-python"])
                .or_else(|| at(&file, &["tool", "poetry", "dependencies", "python"]));
            constraints += found.and_then(toml::Value::as_str).unwrap_or_default();
            constraints += ",";
        }
    }
    constraints
}

fn nearest_supported(minor: u32, constraints: &str) -> Option<u32> {
    let around = |distance| {
        [
            minor.saturating_add(distance),
            minor.saturating_sub(distance),
        ]
    };
    let mut candidates = (0..=MAX_DISTANCE).flat_map(around);
    candidates.find(|&minor| constraints.split(',').all(|clause| allows(clause, minor)))
}

/// Whether some Python 3.`minor` meets the clause. One that is not understood allows all.
fn allows(clause: &str, minor: u32) -> bool {
    let (operator, version) =
        clause.split_at(clause.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let version = numbers(version.trim().trim_end_matches(".*"));
    let Some([3, bound, patch @ ..]) = version.as_deref() else {
        return true;
    };
    match (operator.trim(), patch) {
        (">=" | ">" | "^", _) | ("~=", []) => minor >= *bound,
        ("<", [] | [0]) => minor < *bound,
        ("<" | "<=", _) => minor <= *bound,
        ("==" | "~=" | "~" | "", _) => minor == *bound,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_supported_version_is_found() {
        for (constraints, nearest) in [
            ("", Some(11)),
            (">=3.9, <4", Some(11)),
            (">= 3.13", Some(13)),
            ("^3.12", Some(12)),
            ("~=3.9", Some(11)),
            ("~=3.9.2", Some(9)),
            (">=3.8,<3.11", Some(10)),
            ("==3.12.*", Some(12)),
            ("3.8 || 3.9", Some(11)),
            (">=3.12,<3.10", None),
        ] {
            assert_eq!(nearest_supported(11, constraints), nearest, "{constraints}");
        }
    }
}
