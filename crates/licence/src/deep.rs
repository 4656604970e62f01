//! The deep scan, for the one paper that was chosen.

use std::cmp::Reverse;
use std::collections::HashSet;

use futures::future::join_all;
use outrider_fetch::{Error, is_arxiv, under};
use outrider_paper::Paper;
use url::Url;

use crate::hubs::MAX_REPLY_BYTES;
use crate::scanner::links_in_record;
use crate::title::{Evidence, Title};
use crate::{Class, Link, Scan, Scanner, links_in};

/// How many links are tried from each place.
const MAX_LINKS: usize = 5;
const MAX_PROJECT_PAGES: usize = 3;
/// Where the paper's part of an abstract page ends.
const LABS: &str = "id=\"labstabs\"";

impl Scanner {
    /// Retries what failed in `earlier`. Then, until the licence is known, reads the abstract
    /// page, the full text and up to three project pages.
    ///
    /// `full_text` is the text and its links. Give an empty text if arXiv has none: `None` says
    /// that it could not be read, which rules out the verdict that there is no code.
    pub async fn scan_deeply(
        &self,
        paper: &Paper,
        earlier: Scan,
        full_text: Option<(&str, &[String])>,
        arxiv_base: &Url,
    ) -> Scan {
        let mut scan = earlier;
        for finding in &mut scan.findings {
            if finding.verdict.class == Class::LookupFailed {
                *finding = self.look_up(finding.link.clone()).await;
            }
        }
        let mut own = links_in_record(paper);
        if !std::mem::take(&mut scan.failures).is_empty() {
            own.extend(self.read_index(paper, &mut scan).await);
        }
        if scan.conclude() {
            return scan;
        }

        let abstract_page = under(arxiv_base, &format!("abs/{}", paper.id));
        let page = self.read_page(&abstract_page, "The abstract page").await;
        let page = page
            .map_err(|failure| scan.failures.push(failure))
            .unwrap_or_default();
        let page = page.split(LABS).next().unwrap_or_default();
        own.extend(links_in(page));
        let mut tried: HashSet<Link> = scan.links().cloned().collect();
        if self.add(&mut scan, untried(own, &mut tried)).await {
            return scan;
        }

        if full_text.is_none() {
            scan.failures
                .push("The paper's full text could not be read".into());
        }
        let (text, urls) = full_text.unwrap_or_default();
        let (title, text) = (Title::of(paper), format!("{text}\n{}", urls.join("\n")));
        if self
            .add_confirmed(&mut scan, &title, &text, &mut tried)
            .await
        {
            return scan;
        }

        let text = [paper.comments.as_str(), &paper.r#abstract, &text, page].join("\n");
        for url in self.project_pages(&scan, &title, &text) {
            let page = self.read_page(&url, "A project page").await;
            let page = page
                .map_err(|failure| scan.failures.push(failure))
                .unwrap_or_default();
            if self
                .add_confirmed(&mut scan, &title, &page, &mut tried)
                .await
            {
                break;
            }
        }
        scan
    }

    /// Adds, of each kind, the link in `text` whose README speaks most surely of the paper.
    async fn add_confirmed(
        &self,
        scan: &mut Scan,
        title: &Title,
        text: &str,
        tried: &mut HashSet<Link>,
    ) -> bool {
        let mut links = links_in(text);
        links.sort_by_cached_key(|link| !title.shares_a_word(link.slug()));
        let links = untried(links, tried);
        let readmes = links
            .iter()
            .map(|link| self.hub_of(link).run(self.hubs.readme(link)));
        let readmes = join_all(readmes).await;

        let mut confirmed = Vec::new();
        for (link, readme) in links.into_iter().zip(readmes) {
            match readme {
                Ok(readme) => {
                    confirmed.extend(title.evidence_in(&readme).map(|evidence| (link, evidence)))
                }
                Err(failure) if scan.failures.contains(&failure) => {}
                Err(failure) => scan.failures.push(failure),
            }
        }
        // Beside a README that cites the paper, one that shares its words is probably a baseline's.
        if confirmed
            .iter()
            .any(|(_, evidence)| *evidence == Evidence::Citation)
        {
            confirmed.retain(|(_, evidence)| *evidence == Evidence::Citation);
        }
        confirmed.sort_by_key(|(link, evidence)| (link.kind(), Reverse(*evidence)));
        confirmed.dedup_by_key(|(link, _)| link.kind());
        self.add(scan, confirmed.into_iter().map(|(link, _)| link).collect())
            .await
    }

    fn project_pages(&self, scan: &Scan, title: &Title, text: &str) -> Vec<Url> {
        let mut named = outrider_fetch::urls_in(text, 2_000);
        named.retain(|url| title.shares_a_word(&url[url::Position::BeforeHost..]));
        let mut pages: Vec<Url> = Vec::new();
        for mut url in scan.project_page.clone().into_iter().chain(named) {
            // Papers often give `http:` for a site that has both.
            if !self.fetcher.allows(&url) {
                url.set_scheme("https").ok();
            }
            let is_paper = is_arxiv(&url) || url.path().ends_with(".pdf");
            let is_page =
                !is_paper && links_in(url.as_str()).is_empty() && self.fetcher.allows(&url);
            if is_page && pages.len() < MAX_PROJECT_PAGES && !pages.contains(&url) {
                pages.push(url);
            }
        }
        pages
    }

    /// A page that is gone, or that we do not fetch, is empty: asking again would not help.
    async fn read_page(&self, url: &Url, name: &str) -> Result<String, String> {
        match self.fetcher.get(url, MAX_REPLY_BYTES).await {
            Ok(page) => Ok(String::from_utf8_lossy(&page).into()),
            Err(Error::NotFound | Error::Refused(_)) => Ok(String::new()),
            Err(error) => Err(format!("{name}: {error}")),
        }
    }
}

fn untried(links: Vec<Link>, tried: &mut HashSet<Link>) -> Vec<Link> {
    links
        .into_iter()
        .filter(|link| tried.insert(link.clone()))
        .take(MAX_LINKS)
        .collect()
}
