//! The paper catalog, with real NATS and a scripted arXiv. None of this needs Docker.

mod commands;
mod failures;
mod harvest;
mod import;

use std::time::Duration;

use outrider_arxiv::calendar::days_before;
use outrider_paper::{ArxivId, Paper};
use outrider_proto::store::{Coverage, Store};
use outrider_scripted_arxiv::ScriptedArxiv;
use serde_json::Value;

use crate::rig::{Ran, Rig, Script, soon, text};

/// It harvests one category, so that a harvest is one request for each page.
async fn rig() -> Rig {
    let mut rig = Rig::without_sandbox(Script::honest(), |_| ()).await;
    rig.set("OUTRIDER_ARXIV_CATEGORIES", "cs.LG");
    rig
}

fn id(number: u32) -> ArxivId {
    format!("2401.{number:05}").parse().unwrap()
}

fn paper(number: u32, days_ago: u32) -> Paper {
    Paper {
        categories: vec!["cs.LG".into()],
        published: Some(days_before(ScriptedArxiv::today(), days_ago)),
        ..Paper::new(
            id(number),
            format!("Study {number}"),
            "We prove a bound on graphs.",
        )
    }
}

async fn typed(rig: &Rig, line: &str) -> Ran {
    rig.outrider(&line.split(' ').collect::<Vec<_>>()).await
}

/// What a command that must succeed prints as JSON.
async fn json(rig: &Rig, line: &str) -> Value {
    let ran = typed(rig, &format!("{line} --json")).await;
    assert_eq!(ran.code, 0, "{line}: {ran:#?}");
    ran.json()
}

/// The numbers that were given to `paper`, in the order printed.
fn numbers(listed: &Value) -> Vec<u32> {
    let papers = listed["papers"].as_array().unwrap().iter();
    papers
        .map(|paper| text(&paper["id"])[5..].parse().unwrap())
        .collect()
}

async fn stored(rig: &Rig) -> Vec<u32> {
    let mut all = numbers(&json(rig, "search list -n 1000").await);
    all.sort();
    all
}

async fn import(rig: &Rig, papers: &[Paper]) -> Value {
    let line = |paper| serde_json::to_string(paper).unwrap() + "\n";
    rig.write("papers.jsonl", papers.iter().map(line).collect::<String>());
    json(rig, "papers import papers.jsonl").await
}

/// Asks as a worker does, until the harvest is over.
async fn covered(store: &Store, days: u32) -> Coverage {
    soon(async {
        loop {
            match store.catalog.cover(days).await.unwrap() {
                Coverage::Harvesting { .. } => tokio::time::sleep(Duration::from_millis(10)).await,
                settled => return settled,
            }
        }
    })
    .await
}

/// One argument of each request to arXiv so far. It is empty where a request has none.
fn asked(rig: &Rig, argument: &str) -> Vec<String> {
    let requests = rig.arxiv.requests().into_iter();
    requests
        .map(|mut request| request.query.remove(argument).unwrap_or_default())
        .collect()
}
