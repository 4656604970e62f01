//! Blanks out the items that two versions of a file share, so that parsing costs what the change
//! costs. Imports stay, and so does every line's number.
//!
//! This is only a short cut. What fails to parse or to pass as a slice is read again whole.

use std::collections::HashSet;
use std::ops::Range;

use super::outline::{Line, lines};

use crate::files::Language;
use crate::paths::{listed, starts_with_any, words};
use crate::tree::Side;

/// A top-level item, or a member of a class, `impl` or module.
struct Item {
    span: Range<usize>,
    /// The spans between a container's header and its end.
    members: Vec<Range<usize>>,
    keyword_at: usize,
}

/// The two versions, sliced. `None` if the language or the text does not allow it.
pub fn changed_parts(language: Language, old: &str, new: &str) -> Option<[String; 2]> {
    let (old_items, new_items) = (items(language, old)?, items(language, new)?);
    let (old_keys, new_keys) = (keys(old, &old_items), keys(new, &new_items));
    let imports = new_keys
        .difference(&old_keys)
        .filter(|(_, item)| starts_with_any(item, "import from"));
    let imported = imports.flat_map(|(_, item)| words(item)).collect();
    Some([
        keep(language, old, &old_items, &new_keys, &imported, Side::Base),
        keep(language, new, &new_items, &old_keys, &imported, Side::Head),
    ])
}

fn header<'a>(text: &'a str, item: &Item) -> &'a str {
    &text[item.span.start
        ..item
            .members
            .first()
            .map_or(item.span.end, |first| first.start)]
}

fn keys<'a>(text: &'a str, items: &[Item]) -> HashSet<(usize, &'a str)> {
    let mut keys = HashSet::new();
    for item in items {
        keys.insert((0, text[item.span.clone()].trim_end()));
        let container = container_key(text, item);
        keys.extend(
            item.members
                .iter()
                .map(|span| (container, text[span.clone()].trim_end())),
        );
    }
    keys
}

fn container_key(text: &str, item: &Item) -> usize {
    match item.members.is_empty() {
        true => 0,
        false => super::fingerprint(header(text, item)) as usize,
    }
}

/// An item stays if it may hide one of the names that are newly `imported`.
fn keep(
    language: Language,
    text: &str,
    items: &[Item],
    shared: &HashSet<(usize, &str)>,
    imported: &HashSet<&str>,
    side: Side,
) -> String {
    let mut kept = text[..items.first().map_or(text.len(), |first| first.span.start)].to_owned();
    let blank = |kept: &mut String, part: &str| kept.extend(part.matches('\n'));
    for item in items {
        let whole = &text[item.span.clone()];
        let declaration = &text[item.keyword_at..item.span.end];
        let is_needed = whole.starts_with("#!")
            || (is_import(declaration) && item.members.is_empty())
            || (language == Language::Python
                && words(declaration)
                    .take(2)
                    .any(|word| imported.contains(word)));
        // Nothing is resolved in the old version.
        let is_idle = side == Side::Base && listed("import from use", keyword(declaration));
        if is_idle || (!is_needed && shared.contains(&(0, whole.trim_end()))) {
            blank(&mut kept, whole);
            continue;
        }
        kept += header(text, item);
        let container = container_key(text, item);
        for (index, span) in item.members.iter().enumerate() {
            let member = &text[span.clone()];
            if is_import(member) || !shared.contains(&(container, member.trim_end())) {
                kept += member;
                continue;
            }
            if index == 0 && language == Language::Python {
                kept += &member[..member.len() - member.trim_start().len()];
                kept += "pass";
            }
            blank(&mut kept, member);
        }
        kept += &text[item.members.last().map_or(item.span.end, |last| last.end)..item.span.end];
    }
    kept
}

fn keyword(item: &str) -> &str {
    words(item)
        .find(|word| !listed("pub crate super unsafe export default abstract", word))
        .unwrap_or_default()
}

fn is_import(item: &str) -> bool {
    let first_line = item.lines().next().unwrap_or_default();
    listed(
        "import from try if __all__ use mod extern package",
        keyword(item),
    ) || first_line.contains("require(")
        || first_line.starts_with("export {")
        || first_line.starts_with("export *")
}

fn items(language: Language, text: &str) -> Option<Vec<Item>> {
    let lines = lines(language, text.as_bytes())?;
    let starts: Vec<_> = (0..lines.len())
        .filter(|at| lines[*at].level == 0 && lines[*at].may_start_item)
        .collect();
    let offset = |at: usize| lines.get(at).map_or(text.len(), |line| line.start);
    let mut items = Vec::new();
    for (index, first) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(lines.len());
        let own = &lines[*first..end];
        let is_declaration =
            |line: &&Line| line.level == 0 && !text[line.start..].starts_with(['@', '#']);
        let keyword_at = own.iter().find(is_declaration).unwrap_or(&own[0]).start;
        let span = offset(*first)..offset(end);
        let members = match listed(
            "class impl mod trait describe",
            keyword(&text[keyword_at..span.end]),
        ) {
            true => members(language, text, own, span.end),
            false => Vec::new(),
        };
        items.push(Item {
            span,
            members,
            keyword_at,
        });
    }
    Some(items)
}

fn members(language: Language, text: &str, lines: &[Line], mut end: usize) -> Vec<Range<usize>> {
    let mut lines = lines;
    if language != Language::Python {
        match lines.split_last() {
            Some((closing, rest)) if text[closing.start..].starts_with('}') => {
                (end, lines) = (closing.start, rest)
            }
            _ => return Vec::new(),
        }
    }
    let inside = || {
        lines
            .iter()
            .filter(|line| line.level > 0 && line.may_start_item)
    };
    let level = inside().map(|line| line.level).min();
    let starts: Vec<_> = inside()
        .filter(|line| Some(line.level) == level)
        .map(|line| line.start)
        .chain([end])
        .collect();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
