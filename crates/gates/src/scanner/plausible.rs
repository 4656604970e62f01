//! Tells generated values from what people type in their place.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// How much of a value is judged. More would only raise the odds of a marker by chance.
const SAMPLE_BYTES: usize = 128;

/// Words that mark a placeholder wherever they stand, in lower case.
const MARKERS: &[&str] = &[
    "apikey",
    "changeme",
    "dummy",
    "example",
    "invalid",
    "notareal",
    "notreal",
    "passw",
    "placeholder",
    "redacted",
    "replace",
    "sample",
    "secret",
    "token",
    "xxxxxx",
    // Parts of the sample values in GitHub's and Azurite's manuals.
    "16c7e42f292c6912",
    "eby8vdm02xnocqfl",
];

/// Words that turn up by chance, and so mark a placeholder only at an end of a part.
const SHORT_MARKERS: &[&str] = &["fake", "here", "mock", "pass", "test", "your"];

/// A word, a number or a camel-case name, or something too short to tell.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:(?:[A-Z]+|[a-z]*(?:[0-9]?[A-Z][a-z]{2,})*)[0-9]*|\w{0,4})$")
        .expect("the pattern is valid")
});

/// Whether `value` could have come from a random generator.
pub fn is_random(value: &[u8]) -> bool {
    !is_placeholder(value) && !parts(sample(value)).all(|part| WORD.is_match(part))
}

/// Whether `value` says that it is a stand-in, or follows a pattern.
pub fn is_placeholder(value: &[u8]) -> bool {
    let value = sample(value).to_ascii_lowercase();
    let characters: Vec<u8> = parts(&value).flatten().copied().collect();
    has_marker(&value) || counts_up(&characters) || repeats(&characters)
}

/// Whether `before` ends in base64url data. Enough of that holds any short prefix by chance.
pub fn ends_in_noise(before: &[u8]) -> bool {
    before.last_chunk::<24>().is_some_and(|end| {
        end.iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
            && end.iter().filter(|byte| byte.is_ascii_uppercase()).count() >= 4
            && end.iter().filter(|byte| byte.is_ascii_lowercase()).count() >= 4
            && is_random(end)
    })
}

fn sample(value: &[u8]) -> &[u8] {
    &value[..value.len().min(SAMPLE_BYTES)]
}

fn parts(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| !byte.is_ascii_alphanumeric())
}

fn has_marker(value: &[u8]) -> bool {
    MARKERS.iter().any(|marker| value.contains_str(marker))
        || parts(value).any(|part| {
            SHORT_MARKERS
                .iter()
                .any(|word| part.starts_with_str(word) || part.ends_with_str(word))
        })
}

/// As in `0000`, `abc123` or `a1b2c3`: most characters equal or follow one of the two before.
fn counts_up(characters: &[u8]) -> bool {
    let follows = |earlier: u8, next: u8| next == earlier || next == earlier + 1;
    let predictable = characters
        .windows(3)
        .filter(|run| follows(run[0], run[2]) || follows(run[1], run[2]))
        .count();
    predictable * 5 >= characters.windows(3).len() * 3
}

/// As in `deadbeefdeadbeefdeadbeef`: few runs of three characters are new.
fn repeats(characters: &[u8]) -> bool {
    let distinct: HashSet<_> = characters.windows(3).collect();
    distinct.len() * 5 <= characters.windows(3).len() * 3
}
