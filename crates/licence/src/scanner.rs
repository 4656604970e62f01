//! The quick scan, and the lookups that both depths share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use outrider_fetch::Fetcher;
use outrider_paper::Paper;
use tokio::sync::OnceCell;

use crate::hubs::{Stated, TIMEOUT};
use crate::throttle::Throttle;
use crate::{Class, Finding, Hubs, Kind, Link, Scan, Verdict, links_in};

const MAX_BRIEF_LINKS: usize = 5;
const MAX_CHECKPOINTS: usize = 5;

/// Make one for each run: it remembers the licences that it has read, and the hubs' rate limits.
pub struct Scanner {
    pub(crate) fetcher: Fetcher,
    pub(crate) hubs: Hubs,
    target: Class,
    github: Throttle,
    hugging_face: Throttle,
    licences: Mutex<HashMap<Link, Arc<OnceCell<Stated>>>>,
}

impl Scanner {
    /// `fetcher` reads arXiv and project pages. `target` is the class of the target's own licence.
    pub fn new(fetcher: Fetcher, hubs: Hubs, target: Class) -> Self {
        Self {
            fetcher: fetcher.with_timeout(TIMEOUT),
            hubs,
            target,
            github: Throttle::new("GitHub"),
            hugging_face: Throttle::new("Hugging Face"),
            licences: Mutex::default(),
        }
    }

    /// Looks up the first repository, model and dataset in `known_links`, the paper's record and
    /// Hugging Face's index. It asks GitHub at most once, and arXiv never.
    pub async fn scan(&self, paper: &Paper, known_links: &[Link]) -> Scan {
        let mut scan = Scan::new();
        let indexed = self.read_index(paper, &mut scan).await;
        let mut links = [known_links, &links_in_record(paper), &indexed].concat();
        links.sort_by_key(Link::kind);
        links.dedup_by_key(|link| link.kind());
        self.add(&mut scan, links).await;
        scan
    }

    /// The first five links of a brief, other than the target `OWNER/NAME` itself.
    pub async fn scan_brief(&self, text: &str, target_slug: &str) -> Vec<Finding> {
        let is_target = |link: &Link| {
            link.kind() == Kind::Code && link.slug().eq_ignore_ascii_case(target_slug)
        };
        let mut links = links_in(text);
        links.retain(|link| !is_target(link));
        links.truncate(MAX_BRIEF_LINKS);
        join_all(links.into_iter().map(|link| self.look_up(link))).await
    }

    /// Notes what Hugging Face's index has on the paper, and returns the code that it links.
    pub(crate) async fn read_index(&self, paper: &Paper, scan: &mut Scan) -> Vec<Link> {
        let record = self.hugging_face.run(self.hubs.paper(&paper.id)).await;
        let record = record
            .map_err(|failure| scan.failures.push(failure))
            .unwrap_or_default();
        let models = record["linkedModels"].as_array().into_iter().flatten();
        let ids = models
            .filter_map(|model| model["id"].as_str())
            .take(MAX_CHECKPOINTS);
        scan.checkpoints = ids
            .filter_map(|id| format!("hf.co/{id}").try_into().ok())
            .collect();
        let text = |key| record[key].as_str().unwrap_or_default();
        scan.project_page = outrider_fetch::urls_in(text("projectPage"), 1).pop();
        [links_in(text("githubRepo")), links_in(text("projectPage"))].concat()
    }

    /// Adds the findings for `links`, and says whether the verdict is now settled.
    pub(crate) async fn add(&self, scan: &mut Scan, links: Vec<Link>) -> bool {
        scan.findings
            .extend(join_all(links.into_iter().map(|link| self.look_up(link))).await);
        scan.conclude()
    }

    pub(crate) async fn look_up(&self, link: Link) -> Finding {
        let cell = {
            let mut licences = self
                .licences
                .lock()
                .expect("nothing panics under this lock");
            licences.entry(link.clone()).or_default().clone()
        };
        let read = || self.hub_of(&link).run(self.hubs.licence(&link));
        let verdict = match cell.get_or_try_init(read).await {
            Ok(stated) => Verdict {
                spdx: stated.spdx.clone(),
                source: Some(stated.source),
                ..Verdict::bare(stated.class, self.target)
            },
            Err(failure) => Verdict::failed(&failure),
        };
        Finding { link, verdict }
    }

    pub(crate) fn hub_of(&self, link: &Link) -> &Throttle {
        match link.kind() {
            Kind::Code => &self.github,
            Kind::Model | Kind::Dataset => &self.hugging_face,
        }
    }
}

/// The comments come first, as an abstract may also link what the paper builds on.
pub(crate) fn links_in_record(paper: &Paper) -> Vec<Link> {
    links_in(&format!(
        "{}\n{}\n{}",
        paper.comments, paper.r#abstract, paper.title
    ))
}
