//! A paper's text with its equations, from HTML, LaTeX or PDF.

mod html;
mod latex;

use outrider_fetch::{Error, Fetcher};
use outrider_paper::ArxivId;
use serde::{Deserialize, Serialize};
use url::Url;

/// Raised when [`FullText`] or a conversion changes. It belongs in the key of a stored text.
pub const FORMAT: u32 = 1;

const MAX_TEXT_BYTES: usize = 1_000_000;
const MAX_LINKS: usize = 500;
/// A text below this is kept only if no later source has more.
const SOLID_BYTES: usize = 3_000;
/// A text below this is no text.
const LEAST_BYTES: usize = 200;
const CUT: &str = "\n\n[The text is cut here.]";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The text is Markdown, with formulas in LaTeX.
    #[strum(to_string = "HTML")]
    Html,
    /// The text is one LaTeX document.
    #[strum(to_string = "LaTeX source")]
    Latex,
    /// The text is plain, and its formulas may be garbled.
    #[strum(to_string = "PDF")]
    Pdf,
}

impl Source {
    /// Where arXiv serves it, and the most bytes that are fetched.
    fn route(self) -> (&'static str, usize) {
        match self {
            Self::Html => ("html", 32 << 20),
            Self::Latex => ("src", 64 << 20),
            Self::Pdf => ("pdf", MAX_PDF_BYTES),
        }
    }
}

const MAX_PDF_BYTES: usize = 20 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FullText {
    pub source: Source,
    /// Untrusted. About 1 MB at most, with no control characters but newlines and tabs.
    pub text: String,
    /// The web addresses in the text, in order.
    pub links: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// Asking again for this version will not help.
    #[error("arXiv has no full text that can be read ({0})")]
    None(String),
    #[error("the full text cannot be fetched now ({0})")]
    Unavailable(String),
}

/// Turns an untrusted PDF into text, outside this process.
pub trait PdfReader: Sync {
    /// A PDF that cannot be read gives an empty text. An error says that the reader did not run.
    fn read(&self, pdf: Vec<u8>) -> impl Future<Output = anyhow::Result<String>> + Send;
}

/// What a download holds.
enum Content {
    Text(String),
    Pdf(Vec<u8>),
}

/// Why one source gave no text.
enum Failure {
    Lasting(String),
    Passing(String),
    /// arXiv asks for a pause, so no other source is tried.
    Throttled(String),
}

/// The best text that arXiv has, in at most three fetches. No `version` means the latest.
#[tracing::instrument(skip(fetcher, arxiv_base, pdf))]
pub async fn full_text(
    fetcher: &Fetcher,
    arxiv_base: &Url,
    id: &ArxivId,
    version: Option<u32>,
    pdf: &impl PdfReader,
) -> Result<FullText, Missing> {
    let version = version
        .map(|number| format!("v{number}"))
        .unwrap_or_default();
    let (mut causes, mut may_pass, mut thin) = (Vec::new(), false, Vec::new());
    for source in [Source::Html, Source::Latex, Source::Pdf] {
        let url = outrider_fetch::under(arxiv_base, &format!("{}/{id}{version}", source.route().0));
        match read(fetcher, &url, source, pdf).await {
            Ok(found) if found.text.len() >= SOLID_BYTES => return Ok(found),
            Ok(found) => thin.push(found),
            Err(Failure::Lasting(cause)) => causes.push(format!("{source}: {cause}")),
            Err(Failure::Passing(cause)) => {
                may_pass = true;
                causes.push(format!("{source}: {cause}"));
            }
            Err(Failure::Throttled(cause)) => return Err(Missing::Unavailable(cause)),
        }
    }
    if may_pass {
        return Err(Missing::Unavailable(causes.join("; ")));
    }
    let longest = thin.into_iter().rev().max_by_key(|found| found.text.len());
    longest.ok_or_else(|| Missing::None(causes.join("; ")))
}

async fn read(
    fetcher: &Fetcher,
    url: &Url,
    source: Source,
    reader: &impl PdfReader,
) -> Result<FullText, Failure> {
    let bytes = fetcher
        .get(url, source.route().1)
        .await
        .map_err(|error| match error {
            Error::NotFound | Error::TooLarge { .. } | Error::Refused(_) => {
                Failure::Lasting(error.to_string())
            }
            Error::Rejected { status: 403 } if source == Source::Latex => {
                Failure::Lasting("it is not public".into())
            }
            Error::Throttled { .. } | Error::Rejected { status: 403 } => {
                Failure::Throttled(error.to_string())
            }
            Error::Unavailable(_) | Error::Rejected { .. } => Failure::Passing(error.to_string()),
        })?;
    // arXiv answers with a page while it is still making the PDF.
    if source == Source::Pdf && !is_pdf(&bytes) {
        return Err(Failure::Passing("the reply is not a PDF".into()));
    }
    let convert = move || match source {
        Source::Html => html::to_markdown(&bytes).map(Content::Text),
        Source::Latex => latex::flatten(&bytes),
        Source::Pdf => Ok(Content::Pdf(bytes)),
    };
    let content = tokio::task::spawn_blocking(convert)
        .await
        .unwrap_or(Err("it is malformed"));
    let (source, text) = match content.map_err(|cause| Failure::Lasting(cause.into()))? {
        Content::Text(text) => (source, text),
        Content::Pdf(pdf) => {
            let text = reader.read(pdf).await;
            (
                Source::Pdf,
                text.map_err(|error| Failure::Passing(format!("{error:#}")))?,
            )
        }
    };
    let text = tidy(&text);
    if text.len() < LEAST_BYTES {
        return Err(Failure::Lasting("it holds almost no text".into()));
    }
    let links = outrider_fetch::urls_in(&text, MAX_LINKS);
    Ok(FullText {
        source,
        text,
        links: links.into_iter().map(String::from).collect(),
    })
}

fn is_pdf(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"%PDF-")
}

/// Drops control characters and runs of blank lines, and cuts at the limit.
fn tidy(text: &str) -> String {
    let end = text.floor_char_boundary(MAX_TEXT_BYTES);
    let mut tidied = String::new();
    for line in text[..end].lines() {
        let line: String = line
            .chars()
            .filter(|c| !c.is_control() || *c == '\t')
            .collect();
        if !line.trim().is_empty() || !tidied.ends_with("\n\n") {
            tidied.extend([line.trim_end(), "\n"]);
        }
    }
    [tidied.trim(), if end < text.len() { CUT } else { "" }].concat()
}

#[cfg(test)]
mod tests;
