//! Finds credentials in bytes, in linear time, without ever handing one out.

mod literals;
mod plausible;
mod rule;
mod rules;

use std::fmt;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use ring::digest::{SHA256, SHA256_OUTPUT_LEN, digest};

/// Knows the shapes of common credentials and the values of a run's own. Cheap to clone.
#[derive(Clone)]
pub struct SecretScanner {
    literals: Option<AhoCorasick>,
}

/// Where a secret is, and never what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecretMatch {
    pub kind: &'static str,
    /// Counted from 1.
    pub line: u32,
    /// In bytes.
    pub length: usize,
}

/// Tells two secrets apart without holding either.
pub(crate) type Fingerprint = [u8; SHA256_OUTPUT_LEN];

pub(crate) struct Hit {
    pub kind: &'static str,
    /// The whole match, with its prefix or its variable's name.
    pub span: Range<usize>,
    /// The part that varies from one secret to the next.
    body: Range<usize>,
    /// Of two hits on the same text, the lower rank names it.
    rank: usize,
}

impl SecretScanner {
    /// `literals` are the secrets that the run holds. They are reported as `run_secret`, also in
    /// base64, in hex and JSON-escaped. Those under 8 bytes are ignored.
    pub fn new(literals: impl IntoIterator<Item = String>) -> Self {
        Self {
            literals: literals::searcher(literals),
        }
    }

    /// Every secret in `bytes`, in order.
    pub fn scan(&self, bytes: &[u8]) -> Vec<SecretMatch> {
        self.hits_by_line(bytes)
            .map(|(line, hit)| SecretMatch {
                kind: hit.kind,
                line,
                length: hit.span.len(),
            })
            .collect()
    }

    /// `path` as text that is safe to show: it stops at the first name that holds a secret.
    pub fn display_path(&self, path: &[u8]) -> String {
        let Some(secret_start) = self.hits(path).iter().map(|hit| hit.span.start).min() else {
            return path.as_bstr().to_string();
        };
        let name_start = path[..secret_start]
            .rfind_byte(b'/')
            .map_or(0, |slash| slash + 1);
        format!("{}[name withheld]", path[..name_start].as_bstr())
    }

    pub(crate) fn hits_by_line(&self, bytes: &[u8]) -> impl Iterator<Item = (u32, Hit)> {
        let (mut line, mut counted) = (1_u32, 0);
        self.hits(bytes).into_iter().map(move |hit| {
            let start = hit.span.start.max(counted);
            let breaks = bytes[counted..start].find_iter("\n").count();
            line = line.saturating_add(breaks.try_into().unwrap_or(u32::MAX));
            counted = start;
            (line, hit)
        })
    }

    /// One hit for each secret, in order.
    pub(crate) fn hits(&self, bytes: &[u8]) -> Vec<Hit> {
        let mut hits = rule::hits(bytes);
        let literals = self
            .literals
            .iter()
            .flat_map(|searcher| searcher.find_iter(bytes));
        hits.extend(literals.map(|found| Hit {
            kind: "run_secret",
            span: found.range(),
            body: found.range(),
            rank: 0,
        }));
        hits.sort_by_key(|hit| hit.body.start);
        hits.dedup_by(|next, kept| {
            let same_secret = next.body.start < kept.body.end;
            if same_secret && next.rank < kept.rank {
                std::mem::swap(next, kept);
            }
            same_secret
        });
        hits
    }
}

impl fmt::Debug for SecretScanner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SecretScanner")
            .finish_non_exhaustive()
    }
}

impl Hit {
    /// Covers letters and digits only, so a key that is indented or quoted anew is the same key.
    pub fn fingerprint(&self, bytes: &[u8]) -> Fingerprint {
        let mut body = bytes[self.body.clone()].to_vec();
        body.retain(u8::is_ascii_alphanumeric);
        digest(&SHA256, &body)
            .as_ref()
            .try_into()
            .expect("SHA-256 has a fixed length")
    }
}
