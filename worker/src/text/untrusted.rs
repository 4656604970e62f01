//! Marks other people's text as data in a prompt. It is a signal to the model, not a boundary.

use std::sync::LazyLock;

use regex::Regex;

static OUR_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<([\s\p{Cf}/]*untrusted)").expect("a valid constant"));

pub fn wrap(text: &str, source: &str) -> String {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "._:-".contains(*c);
    let source: String = source.chars().filter(is_kept).take(64).collect();
    let text = OUR_TAG.replace_all(text, "&lt;$1");
    format!("<untrusted_content source=\"{source}\">\n{text}\n</untrusted_content>")
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn wrapped_text_cannot_close_its_tag(text in "(<|/| |>|\n|untrusted_content|UNTRUSTED_Content|x){0,12}", source in ".{0,80}") {
            let wrapped = super::wrap(&text, &source).to_lowercase().replace([' ', '\n'], "");
            assert_eq!(wrapped.matches("</untrusted_content").count(), 1);
            assert_eq!(wrapped.matches('"').count(), 2);
            assert!(wrapped.find('>').unwrap() <= r#"<untrusted_contentsource="">"#.len() + 64);
        }
    }
}
