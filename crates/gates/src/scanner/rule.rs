//! Matches the rules: one pass finds their prefixes, and a rule's regex runs only where its
//! prefix ends. A regex is compiled when it is first needed, so most never are.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Captures, Regex, RegexBuilder};

use super::rules::RULES;
use super::{Hit, plausible};

/// The shape of one kind of secret.
pub struct Rule {
    pub kind: &'static str,
    pub prefixes: &'static [&'static str],
    pub start: Start,
    /// What follows a prefix, with the part that varies in a group named `body`.
    ///
    /// The search resumes after a match, even one without that group. So it stays linear as long
    /// as no pattern can fail after an unbounded stretch that may hold its own prefix.
    pub tail: &'static str,
    /// Tells a real secret from a placeholder of the same shape.
    pub is_real: fn(&Captures) -> bool,
}

/// Where a prefix counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Anywhere, since a binary format may put any byte before a string.
    Anywhere,
    /// Not inside a word: `sk-` also ends `task-`.
    Word,
    /// Anywhere and in any letter case: the prefix is a name, not a part of the secret.
    Name,
    /// After a word of this many hex digits, which is a part of the secret.
    AfterHex(usize),
}

/// Each prefix with the index of its rule.
static PREFIXES: LazyLock<Vec<(usize, &str)>> = LazyLock::new(|| {
    let rules = RULES.iter().enumerate();
    rules
        .flat_map(|(index, rule)| rule.prefixes.iter().map(move |&p| (index, p)))
        .collect()
});

static PREFIX_SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(PREFIXES.iter().map(|(_, prefix)| prefix))
        .expect("the prefixes are few and short")
});

static TAILS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

/// Every rule's hits. Those of different rules may overlap.
pub fn hits(bytes: &[u8]) -> Vec<Hit> {
    let mut resume_at = [0; RULES.len()];
    let mut hits = Vec::new();
    for found in PREFIX_SEARCH.find_overlapping_iter(bytes) {
        let (index, prefix) = PREFIXES[found.pattern().as_usize()];
        let rule = &RULES[index];
        if found.start() < resume_at[index] {
            continue;
        }
        let Some(start) = rule.start.locate(bytes, found.range(), prefix) else {
            continue;
        };
        let tail = TAILS[index].get_or_init(|| compile(rule.tail));
        let Some(captures) = tail.captures(&bytes[found.end()..]) else {
            continue;
        };
        resume_at[index] = found.end() + captures.get_match().end();
        if let Some(body) = captures.name("body")
            && (rule.is_real)(&captures)
            && (rule.start == Start::Name || !plausible::ends_in_noise(&bytes[..start]))
        {
            let body = found.end() + body.start()..found.end() + body.end();
            hits.push(Hit {
                kind: rule.kind,
                span: start..body.end,
                body,
                rank: index + 1,
            });
        }
    }
    hits
}

fn compile(tail: &str) -> Regex {
    RegexBuilder::new(&format!("^(?:{tail})"))
        .unicode(false)
        .build()
        .expect("the rule is valid")
}

impl Start {
    /// Where the match begins, if `prefix` counts at `found`.
    fn locate(self, bytes: &[u8], found: Range<usize>, prefix: &str) -> Option<usize> {
        let start = found.start;
        match self {
            Self::Name => Some(start),
            _ if &bytes[found] != prefix.as_bytes() => None,
            Self::Anywhere => Some(start),
            Self::Word => ends_a_word(&bytes[..start]).then_some(start),
            Self::AfterHex(digits) => start.checked_sub(digits).filter(|&word| {
                bytes[word..start].iter().all(u8::is_ascii_hexdigit) && ends_a_word(&bytes[..word])
            }),
        }
    }
}

/// Whether a new word starts after `before`. Escapes end in a letter or digit, yet part words.
fn ends_a_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f' | b'0'] => true,
        // A terminal's colour code.
        [.., b'[' | b'0'..=b'9', b'm'] => true,
        [.., b'%', high, low]
        | [.., b'\\', b'x', high, low]
        | [.., b'\\', b'u', _, _, high, low]
            if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
        {
            true
        }
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles_and_names_its_body() {
        for rule in RULES {
            let has_body = compile(rule.tail)
                .capture_names()
                .any(|name| name == Some("body"));
            assert!(has_body, "{}", rule.kind);
        }
    }
}
