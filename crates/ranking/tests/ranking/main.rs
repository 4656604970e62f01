mod index;
mod rank;
mod search;

use outrider_paper::{ArxivId, Paper};
use outrider_ranking::Index;
use tempfile::TempDir;

/// Made up. The paper at place N has the id `2403.0000N`, and came out on March N+1.
const PAPERS: [(&str, &str, &str); 8] = [
    (
        "cs.LG",
        "GridQuant: Low-Bit Weight Quantization with Learned Rounding",
        "We quantize the weights of a transformer to three bits with learned rounding and a small \
         calibration set. Quantization error stays low in each layer.",
    ),
    (
        "cs.LG",
        "Rotating Away Outliers for Activation Quantization",
        "Outlier channels spoil low-bit quantization of activations. A Hadamard rotation spreads \
         the outlier channels, so that activations quantize as well as weights do.",
    ),
    (
        "cs.CL",
        "Draft Trees for Speculative Decoding",
        "Speculative decoding verifies draft tokens in parallel. A tree of draft tokens raises the \
         acceptance rate and lowers latency.",
    ),
    (
        "cs.CV",
        "Glacier Fronts in Radar Images",
        "We propose a simple, scalable and faster model that outperforms the state-of-the-art by \
         9% on large-scale glacier data. We show that it has 1B weights. Code is at \
         https://example.org/ice.",
    ),
    (
        "cs.CL",
        "A Treebank of Medieval Charters",
        "This paper annotates Latin charters with syntax, and evaluates the performance of a \
         language model trained on the data.",
    ),
    (
        "cs.LG",
        "Forecasting Grocery Demand from Sparse Sales",
        "Sales time series of groceries are intermittent. We forecast demand for each store with a \
         mixture of count distributions.",
    ),
    (
        "cs.LG",
        "Hadamard Rotation of Outlier Channels in Caches",
        "A Hadamard rotation removes outlier channels from cached keys, before low-bit \
         quantization of those activations.",
    ),
    (
        "cs.LG",
        "GridQuant Revisited: Is GridQuant Sound?",
        "GridQuant is popular. We test GridQuant and its learned rounding on a small calibration \
         set, for low-bit weight quantization.",
    ),
];

fn id(number: usize) -> ArxivId {
    format!("2403.{number:05}").parse().unwrap()
}

fn paper(number: usize) -> Paper {
    let (category, title, text) = PAPERS[number];
    Paper {
        categories: vec![category.into()],
        published: Some(jiff::civil::date(2024, 3, number as i8 + 1)),
        ..Paper::new(id(number), title, text)
    }
}

fn filled() -> (Index, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let index = Index::open(dir.path()).unwrap();
    index.apply((0..PAPERS.len()).map(paper), "8").unwrap();
    (index, dir)
}

fn numbers<'a>(papers: impl IntoIterator<Item = &'a Paper>) -> Vec<usize> {
    let number = |paper: &Paper| paper.id.as_str()[5..].parse().unwrap();
    papers.into_iter().map(number).collect()
}
