//! arXiv's HTML, which LaTeXML writes, as Markdown.

mod equations;
mod markdown;
mod role;
mod table;
mod tree;

/// Enough to fill a text even if all of it is wide spaces, which shrink.
const MAX_WRITTEN_BYTES: usize = 3 * crate::MAX_TEXT_BYTES;
/// A page with more macros that LaTeXML did not know is a worse text than its source.
const MAX_ERRORS: usize = 100;
/// LaTeXML's own commands show when it has lost its place, and with it the rest of the paper.
const LEAKS: [&str; 3] = [
    r"\@@numbered@section",
    r"\@@listings@block",
    r"\lx@bibliography",
];

pub(crate) fn to_markdown(page: &[u8]) -> Result<String, &'static str> {
    let document = tree::parse(page)?;
    let text = markdown::render(&document.nodes);
    if document.errors > MAX_ERRORS || LEAKS.iter().any(|leak| text.contains(leak)) {
        return Err("its conversion failed");
    }
    Ok(text)
}

#[cfg(test)]
mod tests;
