//! The chosen paper's full text, and the closer look at its licence that the text allows.

use std::time::Duration;

use outrider_full_text::{FullText, Missing, PdfReader};
use outrider_licence::Scan;
use outrider_paper::Paper;
use outrider_sandbox::Ending;
use outrider_sandbox_images::PDF_TO_TEXT;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::outside::Outside;
use super::{select, waiting};
use crate::cache::Shelf;
use crate::halt::Halt;
use crate::pipeline::{Base, Run};

pub const STAGE: &str = "paper";
const PDF_TIME: Duration = Duration::from_secs(60);
const MAX_PDF_TEXT_BYTES: usize = 2 << 20;
/// How often a run waits for arXiv before it makes do with the abstract.
const MAX_DEFERRALS: u32 = 3;

#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    pub text: Result<FullText, Missing>,
    pub licence: Scan,
}

pub async fn read(run: &Run<'_>, base: &Base, candidate: &Candidate) -> Result<Reading, Halt> {
    let (outside, paper) = (Outside::of(run, base).await?, &candidate.paper);
    let text = full_text(run, outside, paper).await;
    let for_the_scan = match &text {
        Ok(full) => Some((full.text.as_str(), &full.links[..])),
        Err(Missing::None(_)) => Some(Default::default()),
        Err(missing) => {
            waiting::for_full_texts(run).await?;
            if attempts_since_the_selection(run) < MAX_DEFERRALS {
                return Err(Halt::unavailable(missing));
            }
            None
        }
    };
    if let Err(missing) = &text {
        run.claim
            .note(&format!("The agent gets only the abstract: {missing}."));
    }
    let scanner = &outside.scanner;
    let earlier = match candidate.licence.clone() {
        Some(scan) => scan,
        None => scanner.scan(paper, &candidate.links).await,
    };
    let licence = scanner
        .scan_deeply(paper, earlier, for_the_scan, &outside.arxiv)
        .await;
    Ok(Reading { text, licence })
}

fn attempts_since_the_selection(run: &Run<'_>) -> u32 {
    let mut stages = run.claim.record().stages.into_iter();
    let selection = stages.find(|stage| stage.name == select::STAGE);
    selection.map_or(0, |stage| run.claim.attempt - stage.attempt)
}

pub async fn full_text(
    run: &Run<'_>,
    outside: &Outside,
    paper: &Paper,
) -> Result<FullText, Missing> {
    let shelf = Shelf::new(&run.worker.config.home, "full-texts");
    let key = format!(
        "{} {} {} {:?}",
        outrider_full_text::FORMAT,
        outside.arxiv,
        paper.id,
        paper.version
    );
    let mut full = match shelf.get(&key) {
        Some(cached) => cached,
        None => {
            let Outside { fetcher, arxiv, .. } = outside;
            let full = outrider_full_text::full_text(fetcher, arxiv, &paper.id, paper.version, run)
                .await?;
            shelf.put(&key, &full);
            full
        }
    };
    full.text = run.claim.without_secret_lines(&full.text);
    full.links
        .retain(|link| run.claim.scanner.scan(link.as_bytes()).is_empty());
    Ok(full)
}

/// A PDF is parsed in a container that sees nothing else.
impl PdfReader for Run<'_> {
    async fn read(&self, pdf: Vec<u8>) -> anyhow::Result<String> {
        let spec = self.container(Vec::new(), PDF_TIME).await;
        let mut spec = spec.map_err(|halt| anyhow::anyhow!(halt.into_reason()))?;
        spec.command = PDF_TO_TEXT.map(String::from).into();
        (spec.stdin, spec.working_dir) = (pdf, "/tmp".into());
        let mut text = String::new();
        let on_line = |line: &[u8]| {
            if text.len() < MAX_PDF_TEXT_BYTES {
                text.extend([&String::from_utf8_lossy(line), "\n"]);
            }
        };
        let stop = async { drop(self.claim.interruption().await) };
        let exit = Box::pin(self.worker.engine().await?.run(spec, on_line, stop)).await?;
        anyhow::ensure!(exit.ending != Ending::Stopped, "the run was interrupted");
        Ok(text)
    }
}
