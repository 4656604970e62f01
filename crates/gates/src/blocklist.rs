//! The `guardrails-blocklist` input: globs for paths that a change must not touch.

use bstr::ByteSlice;
use globset::{Glob, GlobSet, GlobSetBuilder};

const MAX_GLOBS: usize = 1000;
const MAX_GLOB_BYTES: usize = 256;

/// Globs matched against the whole path from the repository's root, ignoring case.
///
/// `*` crosses directories, `**/` also matches no directory, and a glob that names a directory
/// covers everything below it.
#[derive(Clone, Debug, Default)]
pub struct Blocklist {
    patterns: Vec<String>,
    /// Two globs for each pattern: the path itself, then everything below it.
    globs: GlobSet,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BlocklistError {
    #[error("{pattern:?} is not a valid glob: {reason}; correct it or remove it")]
    BadGlob { pattern: String, reason: String },
    #[error(
        "the blocklist is too large; use at most {MAX_GLOBS} simple globs \
         of at most {MAX_GLOB_BYTES} bytes each"
    )]
    TooLarge,
}

impl Blocklist {
    /// Parses globs separated by commas or newlines. A comma inside `{a,b}` is part of its glob.
    pub fn parse(text: &str) -> Result<Self, BlocklistError> {
        let mut patterns = Vec::new();
        let mut globs = GlobSetBuilder::new();
        for item in items(text) {
            if patterns.len() == MAX_GLOBS || item.len() > MAX_GLOB_BYTES {
                return Err(BlocklistError::TooLarge);
            }
            let bad = |reason| BlocklistError::BadGlob {
                pattern: item.to_owned(),
                reason,
            };
            let pattern = from_root(item).map_err(|reason| bad(reason.to_owned()))?;
            // globset ignores the case of ASCII letters only.
            let itself = pattern.as_bytes().to_lowercase().as_bstr().to_string();
            let below = format!("{}/**", itself.trim_end_matches('/'));
            for glob in [itself, below] {
                globs.add(Glob::new(&glob).map_err(|error| bad(error.kind().to_string()))?);
            }
            patterns.push(pattern);
        }
        let globs = globs.build().map_err(|_| BlocklistError::TooLarge)?;
        Ok(Self { patterns, globs })
    }

    /// The globs in the order given, without a leading `./` or `/`.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// The first pattern that covers `path`.
    pub fn covering(&self, path: &[u8]) -> Option<&str> {
        let path = path.to_lowercase();
        let candidate = globset::Candidate::from_bytes(&path);
        let glob = self.globs.matches_candidate(&candidate).into_iter().min()?;
        Some(&self.patterns[glob / 2])
    }

    /// Like [`Self::covering`], for a path that may stand for a directory.
    pub(crate) fn covering_directory(&self, path: &[u8]) -> Option<&str> {
        self.covering(path)
            .or_else(|| self.covering(&[path, b"/"].concat()))
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
        .flat_map(|line| {
            let mut open_braces = 0_usize;
            line.split(move |character| {
                match character {
                    '{' => open_braces += 1,
                    '}' => open_braces = open_braces.saturating_sub(1),
                    _ => {}
                }
                character == ',' && open_braces == 0
            })
        })
        .map(|item| item.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\"'".contains(c)))
        .filter(|item| !item.is_empty())
}

/// Spells `item` as git spells paths, and refuses what would silently block nothing.
fn from_root(item: &str) -> Result<String, &'static str> {
    let names: Vec<_> = item
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .collect();
    if item.starts_with('!') {
        Err("exceptions with `!` are not supported")
    } else if names.is_empty() {
        Err("it names no path (`*` blocks every file)")
    } else if names.contains(&"..") {
        Err("paths start at the repository's root and cannot hold `..`")
    } else {
        Ok(names.join("/") + if item.ends_with('/') { "/" } else { "" })
    }
}
