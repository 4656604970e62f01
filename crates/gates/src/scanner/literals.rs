//! The spellings in which a run's own secrets are searched for.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

/// A shorter value would turn up in innocent text.
const MIN_LITERAL_BYTES: usize = 8;

/// Where the `base64` program breaks its lines.
const BASE64_COLUMNS: usize = 76;

pub fn searcher(literals: impl IntoIterator<Item = String>) -> Option<AhoCorasick> {
    let spellings: BTreeSet<_> = literals
        .into_iter()
        .filter(|literal| literal.trim().len() >= MIN_LITERAL_BYTES)
        .flat_map(|literal| spellings(literal.trim()))
        .collect();
    (!spellings.is_empty()).then(|| {
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // The kind that is quickest to build.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(spellings)
            .expect("a run's secrets are far below the automaton's limit of 2^31 states")
    })
}

fn spellings(literal: &str) -> Vec<String> {
    let mut spellings = vec![
        literal.to_owned(),
        wrapped(&base64_core(&STANDARD_NO_PAD, literal, 0)),
    ];
    spellings.extend(spellings.clone().into_iter().map(json_escaped));
    spellings.extend([hex::encode(literal), hex::encode_upper(literal)]);
    for offset in 0..3 {
        spellings.push(base64_core(&STANDARD_NO_PAD, literal, offset));
        spellings.push(base64_core(&URL_SAFE_NO_PAD, literal, offset));
    }
    spellings
}

/// The characters that depend on `literal` alone when `offset` bytes are encoded before it.
fn base64_core(engine: &impl Engine, literal: &str, offset: usize) -> String {
    let shifted = " ".repeat(offset) + literal;
    engine.encode(&shifted)[(offset * 4).div_ceil(3)..shifted.len() * 4 / 3].to_owned()
}

fn wrapped(base64: &str) -> String {
    let lines = base64
        .as_bytes()
        .chunks(BASE64_COLUMNS)
        .map(String::from_utf8_lossy);
    lines.collect::<Vec<_>>().join("\n")
}

fn json_escaped(text: String) -> String {
    let quoted = serde_json::Value::String(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
