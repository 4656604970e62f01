//! The hidden comments by which a PR or an Issue is known again.

use outrider_paper::ArxivId;
use outrider_proto::RunId;

const RUN: &str = "<!-- outrider:run=";
const PAPER: &str = "<!-- outrider:paper=";

pub fn of_run(run: &RunId) -> String {
    format!("{RUN}{run} -->")
}

pub fn of_paper(paper: &ArxivId) -> String {
    format!("{PAPER}{paper} -->")
}

pub fn is_in(body: &str) -> bool {
    body.contains(RUN)
}

pub fn paper_in(body: &str) -> Option<ArxivId> {
    body.rsplit_once(PAPER)?.1.split_once(' ')?.0.parse().ok()
}
