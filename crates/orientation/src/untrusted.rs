//! Marks other people's text as data in a prompt. It is a signal to the model, not a boundary.

use std::sync::LazyLock;

use regex::Regex;

static OUR_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<([\s\p{Cf}/]*untrusted)").expect("a valid constant"));

/// Encloses `text` in a tag that it cannot close. `source` says where it came from.
pub fn wrap(text: &str, source: &str) -> String {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "._:-".contains(*c);
    let source: String = source.chars().filter(is_kept).take(64).collect();
    let text = OUR_TAG.replace_all(text, "&lt;$1");
    format!("<untrusted_content source=\"{source}\">\n{text}\n</untrusted_content>")
}
