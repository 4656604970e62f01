//! Replaces the links in a registry's page as it passes. A page may have a hundred megabytes.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::bytes::{Captures, Regex};

use crate::Kind;

/// The most that is held back: one tag, or one link.
const MAX_HELD_BYTES: usize = 64 << 10;
/// Longer than any key on the way to a link.
const MAX_KEY_BYTES: usize = 16;

static HREF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#).expect("it is valid")
});

pub(crate) struct Rewriter<F> {
    kind: Kind,
    relink: F,
    /// Unknown until the page's first character.
    format: Option<Format>,
    held: Vec<u8>,
}

enum Format {
    Html,
    Json(Json),
}

impl<F: FnMut(&str) -> String> Rewriter<F> {
    pub fn new(kind: Kind, relink: F) -> Self {
        Self {
            kind,
            relink,
            format: None,
            held: Vec::new(),
        }
    }

    /// Takes the page's next bytes, and returns those that are ready. An empty piece ends it.
    pub fn feed(&mut self, piece: &[u8]) -> Result<Vec<u8>> {
        if self.format.is_none() {
            self.format = match (self.kind, piece.trim_ascii_start().first()) {
                (_, None) => return Ok(piece.into()),
                (kind, Some(b'{')) => Some(Format::Json(Json::new(kind))),
                (Kind::Pypi, _) => Some(Format::Html),
                _ => bail!("its answer is no package index"),
            };
        }
        let Some(Format::Json(json)) = &mut self.format else {
            return Ok(self.feed_html(piece));
        };
        let mut ready = Vec::with_capacity(piece.len());
        for &byte in piece {
            if !json.is_link(byte) {
                ready.push(byte);
                continue;
            }
            self.held.push(byte);
            ensure!(self.held.len() <= MAX_HELD_BYTES, "a link is too long");
            if !json.in_string {
                let link: String = serde_json::from_slice(&std::mem::take(&mut self.held))?;
                serde_json::to_writer(&mut ready, &(self.relink)(&link))?;
            }
        }
        Ok(ready)
    }

    fn feed_html(&mut self, piece: &[u8]) -> Vec<u8> {
        let last_tag = piece.iter().rposition(|&byte| byte == b'<');
        if last_tag.is_none() && !piece.is_empty() && self.held.len() < MAX_HELD_BYTES {
            self.held.extend(piece);
            return Vec::new();
        }
        let (done, open) = piece.split_at(last_tag.unwrap_or(piece.len()));
        self.held.extend(done);
        let text = std::mem::replace(&mut self.held, open.into());
        let replace = |found: &Captures| {
            let (_, [written]) = found.extract();
            let written = String::from_utf8_lossy(written);
            let link = written.replace("&#43;", "+").replace("&amp;", "&");
            format!("href=\"{}\"", (self.relink)(&link))
        };
        HREF.replace_all(&text, replace).into_owned()
    }
}

/// A place in a JSON text. Only the place makes a string a link, as authors write the rest.
#[derive(Default)]
struct Json {
    /// The keys that lead to a link. An empty one stands for any key or index.
    wanted: &'static [&'static str],
    /// The latest key in each open object, as deep as `wanted` goes.
    keys: [Vec<u8>; 4],
    depth: usize,
    last_string: Vec<u8>,
    after_colon: bool,
    in_string: bool,
    in_link: bool,
    is_escaped: bool,
}

impl Json {
    fn new(kind: Kind) -> Self {
        let wanted: &[_] = match kind {
            Kind::Pypi => &["files", "", "url"],
            _ => &["versions", "", "dist", "tarball"],
        };
        Self {
            wanted,
            ..Self::default()
        }
    }

    /// Moves past `byte`, and tells whether it is part of a link or one of its quotes.
    fn is_link(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            if self.in_string && self.last_string.len() < MAX_KEY_BYTES {
                self.last_string.push(byte);
            }
            return self.in_link;
        }
        let level = self.depth.wrapping_sub(1);
        match (byte, self.keys.get_mut(level)) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => return false,
            (b'"', _) => {
                self.last_string.clear();
                self.in_string = true;
                self.in_link = self.after_colon && self.is_at_link();
            }
            (b':', Some(key)) => key.clone_from(&self.last_string),
            (b'{' | b'[', _) => self.depth += 1,
            (b'}' | b']', key) => {
                key.into_iter().for_each(Vec::clear);
                self.depth = self.depth.saturating_sub(1);
            }
            _ => {}
        }
        self.after_colon = byte == b':';
        self.in_string && self.in_link
    }

    fn is_at_link(&self) -> bool {
        let mut levels = self.wanted.iter().zip(&self.keys);
        self.depth == self.wanted.len()
            && levels.all(|(wanted, key)| wanted.is_empty() || wanted.as_bytes() == key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same for each size of piece.
    fn assert_rewritten(kind: Kind, page: &str, expected: &str) {
        for size in 1..=page.len() {
            let mut rewriter = Rewriter::new(kind, |link: &str| format!("to:{link}"));
            let pieces = page.as_bytes().chunks(size).chain([&[][..]]);
            let ready = pieces.flat_map(|piece| rewriter.feed(piece).unwrap());
            assert_eq!(String::from_utf8(ready.collect()).unwrap(), expected);
        }
    }

    #[test]
    fn only_the_registrys_own_links_in_json_are_replaced() {
        let npm = r#" {"readme": "\\\"tarball\": \"é\\", "tarball": "a", "versions": {
            "1": {"tarball": "b", "x": {"tarball": "c", "dist": {"tarball": "d"}},
                  "dist": {"x": [[{"tarball": "e"}]], "tarball" : "LINK", "shasum": "f"}},
            "2": {"dist": ["tarball", "g"]}, "3": {"dist": {"tarball": null, "x": "h"}},
            "4": [{"tarball": "i"}], "5": {"dist": {"tarball":"LINK"}}}}"#;
        let pypi = r#"{"url": "a", "files": [{"hashes": {"url": "b"}, "url": "LINK"}, "url"]}"#;
        for (kind, page) in [(Kind::Npm, npm), (Kind::Pypi, pypi)] {
            let [page, expected] = [r"a\/b", "to:a/b"].map(|link| page.replace("LINK", link));
            assert_rewritten(kind, &page, &expected);
        }
    }

    #[test]
    fn every_link_in_html_is_replaced() {
        assert_rewritten(
            Kind::Pypi,
            "\n<a x=\">=3\" HREF = 'a?b&amp;c'>é</a><a href=d>",
            "\n<a x=\">=3\" href=\"to:a?b&c\">é</a><a href=\"to:d\">",
        );
    }

    #[test]
    fn a_login_page_is_no_npm_index() {
        let mut rewriter = Rewriter::new(Kind::Npm, |link: &str| link.into());
        assert!(rewriter.feed(b"<html>").is_err());
    }
}
