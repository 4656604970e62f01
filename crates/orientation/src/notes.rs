//! `ENVIRONMENTS.md`: the extra tools that an agent has.

use crate::Error;
use crate::excerpt::cut_at;
use crate::tree::Tree;

const MAX_BYTES: usize = 4096;

pub(crate) fn gather(tree: &Tree) -> Result<Option<String>, Error> {
    let files = tree.read_named(&["ENVIRONMENTS.md", "ENVIRONMENT.md"])?;
    Ok(files.iter().find_map(|file| clean_notes(&file.text)))
}

/// The text without its front matter, cut at 4,096 bytes with a marker. `None` if that is blank.
pub fn clean_notes(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let body = after_front_matter(&text).unwrap_or(&text).trim();
    (!body.is_empty()).then(|| cut_at(body, MAX_BYTES))
}

fn after_front_matter(text: &str) -> Option<&str> {
    let (first, mut rest) = text.trim_start().split_once('\n')?;
    if first.trim_end() != "---" {
        return None;
    }
    for line in rest.split_inclusive('\n') {
        rest = &rest[line.len()..];
        if matches!(line.trim_end(), "---" | "...") {
            return Some(rest);
        }
    }
    None
}
