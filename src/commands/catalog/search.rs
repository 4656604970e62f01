//! `search query|list|info|stats`, on the store alone.

use anyhow::Result;
use outrider_paper::{ArxivId, BadId};
use outrider_proto::BadInput;
use outrider_proto::v1::{ListPapersRequest, PaperRequest, SearchRequest, StatsRequest};

use super::Catalog;
use crate::args::{Global, SearchCommand};
use crate::client::reply;
use crate::show;

pub async fn search(command: SearchCommand, global: &Global) -> Result<()> {
    let api = async || Catalog::connect(global).await.map(|catalog| catalog.papers);
    let found = match command {
        SearchCommand::Info { arxiv_id } => {
            let id: ArxivId = arxiv_id
                .parse()
                .map_err(|bad: BadId| BadInput(bad.to_string()))?;
            let paper = reply(api().await?.get(PaperRequest { id: id.to_string() }).await)?;
            return Ok(show::either(global, &paper, || {
                show::papers::paper(&paper)
            })?);
        }
        SearchCommand::Stats => {
            let stats = reply(api().await?.stats(StatsRequest {}).await)?;
            return Ok(show::either(global, &stats, || {
                show::papers::stats(&stats)
            })?);
        }
        SearchCommand::Query {
            text,
            max_results,
            within,
        } => {
            let request = SearchRequest {
                text: text.join(" "),
                limit: max_results,
                categories: within.category,
            };
            reply(api().await?.search(request).await)?
        }
        SearchCommand::List {
            limit,
            offset,
            within,
        } => {
            let request = ListPapersRequest {
                limit,
                offset,
                categories: within.category,
            };
            reply(api().await?.list(request).await)?
        }
    };
    if found.papers.is_empty() {
        show::note("No stored paper matches. `outrider search stats` says what the store holds.");
    }
    Ok(show::either(global, &found, || {
        show::papers::list(&found.papers)
    })?)
}
