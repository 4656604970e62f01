//! Keeps credentials out of long texts that are still of use with a few lines missing.

use std::sync::LazyLock;

use bstr::ByteSlice;
use outrider_gates::SecretScanner;
use outrider_proto::text::printable;
use regex::bytes::Regex;

pub const WITHHELD: &str = "[withheld: a line with what looks like a credential]";

/// Recognises the body of a private key, whose lines look harmless one at a time.
#[derive(Default)]
pub struct KeyBody {
    is_inside: bool,
}

impl KeyBody {
    /// Give it every line, in order.
    pub fn holds(&mut self, line: &[u8]) -> bool {
        static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)[A-Za-z0-9+/]{40}|[A-Za-z0-9+/]={1,2}\s*$").expect("a valid constant")
        });
        let is_body = self.is_inside && ENCODED.is_match(line);
        let is_header = line.contains_str("-----BEGIN") && line.contains_str("PRIVATE KEY");
        self.is_inside = is_body || (is_header && !line.contains_str("-----END"));
        is_body
    }
}

pub fn without_secret_lines(scanner: &SecretScanner, text: &str) -> String {
    let hits = scanner.scan(text.as_bytes());
    let mut key = KeyBody::default();
    let lines = (1..).zip(text.lines()).map(|(number, line)| {
        match key.holds(line.as_bytes()) || hits.iter().any(|hit| hit.line == number) {
            true => WITHHELD,
            false => line,
        }
    });
    let kept = printable(&lines.collect::<Vec<_>>().join("\n"));
    match hits.is_empty() || scanner.scan(kept.as_bytes()).is_empty() {
        true => kept,
        false => WITHHELD.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_goes_whole_and_the_rest_stays() {
        let body = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hs3Jd5Fg0PyA7eUi".repeat(2);
        let edge = |word| format!("E   -----{word} PRIVATE KEY-----");
        let (begin, end) = (edge("BEGIN"), edge("END"));
        let text = format!(
            "before\n{begin}\nE   {body}\nE   {body}\nE   Zk2L==\n{end}\nopensesame\nafter"
        );
        let kept = without_secret_lines(&SecretScanner::new(["opensesame".into()]), &text);
        assert!(!kept.contains("Zk2L") && !kept.contains("sesame"), "{kept}");
        assert!(kept.starts_with("before\n") && kept.ends_with("\nafter"));
    }
}
