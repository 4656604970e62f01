//! `up` and `down`.

use std::net::SocketAddr;

use anyhow::Result;
use outrider_proto::credentials::Credentials;
use outrider_proto::v1::ListRequest;
use outrider_sandbox_images::Base;
use serde_json::json;

use crate::args::Global;
use crate::client::{link_if_running, reply, runs};
use crate::local::{Home, Needs, Stack};
use crate::show;

pub async fn up(listen: Option<SocketAddr>, global: &Global) -> Result<()> {
    let has_keys = Credentials::from_env()?.secrets().next().is_some();
    let engine = super::run::connect_to_docker().await?;
    let stack = Stack::new(Home::open()?);
    if has_keys && stack.is_whole() {
        show::note(
            "The worker is running already, so it does not take this shell's keys. To change that, run `outrider down` first.",
        );
    }
    outrider_sandbox_images::ensure(
        engine.docker(),
        &Base::from_env(),
        &stack.home.path().join("cache"),
        &show::note,
    )
    .await?;
    let address = stack.ensure(Needs::Service { listen }).await?;
    let token_file = stack.home.path().join("api.token");
    Ok(if global.json {
        show::json(&json!({"address": address, "token_file": token_file}))
    } else {
        show::line(&format!(
            "Ready. The API is at {address}, and its token is in {}.",
            token_file.display()
        ))
    }?)
}

pub async fn down(global: &Global) -> Result<()> {
    let stack = Stack::new(Home::open()?);
    let unfinished =
        tokio::time::timeout(std::time::Duration::from_secs(2), count_unfinished(&stack)).await;
    let unfinished = unfinished.ok().flatten().unwrap_or(0);
    let was_running = stack.stop().await?;
    Ok(match (global.json, was_running, unfinished) {
        (true, ..) => show::json(&json!({"stopped": was_running, "unfinished_runs": unfinished})),
        (_, false, _) => show::line("The local stack is not running."),
        (.., 0) => show::line("Stopped."),
        _ => show::line(&format!(
            "Stopped. Unfinished runs ({unfinished}) go on after `outrider up` or the next run."
        )),
    }?)
}

async fn count_unfinished(stack: &Stack) -> Option<usize> {
    let mut api = runs(link_if_running(stack).await?);
    Some(
        reply(
            api.list(ListRequest {
                limit: 1000,
                unfinished_only: true,
            })
            .await,
        )
        .ok()?
        .runs
        .len(),
    )
}
