//! A paper's source, as one LaTeX document.

mod archive;
mod comments;
mod inline;

use std::cmp::Reverse;

use self::archive::{Files, Unpacked};
use crate::{Content, LEAST_BYTES};

const MAX_MAIN_FILES: usize = 10;
const BEGIN: &str = r"\begin{document}";
const END: &str = r"\end{document}";

pub(crate) fn flatten(download: &[u8]) -> Result<Content, &'static str> {
    let files = match archive::unpack(download)? {
        Unpacked::Pdf(pdf) => return Ok(Content::Pdf(pdf)),
        Unpacked::Files(files) => files,
    };
    let mut documents = declared_mains(&files)
        .into_iter()
        .map(|main| inline::document(&files, main))
        .peekable();
    let text = match documents.peek() {
        Some(_) => documents.collect::<Vec<_>>().join("\n"),
        None => likeliest_document(&files).ok_or("it holds no LaTeX document")?,
    };
    // Some sources only wrap a PDF, behind a long preamble.
    let body = text.split_once(BEGIN).map_or(&*text, |(_, body)| body);
    if body.len() < LEAST_BYTES || (body.contains(r"\includepdf") && !body.contains(r"\section")) {
        return Err("its document is empty, or only wraps a PDF");
    }
    Ok(Content::Text(text))
}

/// The files that arXiv's own note in newer sources says it compiled.
fn declared_mains(files: &Files) -> Vec<&str> {
    let note = files.get(archive::NOTE).filter(|note| note.len() < 100_000);
    let note: serde_json::Value = note
        .and_then(|note| serde_json::from_str(note).ok())
        .unwrap_or_default();
    let sources = note["sources"].as_array().into_iter().flatten();
    let names = sources
        .filter(|source| source["usage"] == "toplevel")
        .filter_map(|source| source["filename"].as_str());
    let held = names.filter_map(|name| files.get_key_value(&archive::normal(name)));
    held.map(|(name, _)| name.as_str())
        .take(MAX_MAIN_FILES)
        .collect()
}

/// A source may also hold a supplement, figures that are documents, and the venue's template.
fn likeliest_document(files: &Files) -> Option<String> {
    let is_main = |text: &str| {
        [r"\documentclass", r"\documentstyle", BEGIN, r"\bye"]
            .iter()
            .any(|mark| text.contains(mark))
    };
    let is_part = |text: &str| text.contains("{standalone}") || text.contains("{subfiles}");
    let mut mains: Vec<_> = files
        .iter()
        .filter(|(name, text)| !name.ends_with(".sty") && is_main(text))
        .collect();
    mains.sort_by_cached_key(|(name, text)| {
        (
            is_part(text),
            name.matches('/').count(),
            Reverse(text.len()),
        )
    });
    let documents = mains.into_iter().take(MAX_MAIN_FILES).map(|(name, _)| {
        let text = inline::document(files, name);
        let is_aside = ["template", "sample", "example", "supp", "rebuttal"]
            .iter()
            .any(|word| name.contains(word));
        let has_abstract = text.contains("{abstract}") || text.contains(r"\abstract");
        (has_abstract, !is_aside, text.len(), text)
    });
    documents.max().map(|(.., text)| text)
}

#[cfg(test)]
pub(crate) mod tests;
