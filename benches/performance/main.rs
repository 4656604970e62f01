//! Measures the release binary beside its floors. `docs/performance.md` has the method.
//!
//! Every measured run must succeed. No time is ever asserted.

mod brief;
mod commands;
mod floor;
mod gate;
mod gateway;
mod memory;
mod papers;
mod repos;
#[expect(
    dead_code,
    unused_imports,
    reason = "the end-to-end tests use the rest"
)]
#[path = "../../tests/e2e/rig/mod.rs"]
mod rig;
mod stack;
mod table;

use crate::rig::Rig;
use crate::table::Table;

#[tokio::main]
async fn main() {
    let only = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let is_wanted = |part: &str| {
        let is_wanted = only.as_ref().is_none_or(|only| only == part);
        is_wanted.then(|| eprintln!("Measuring: {part}")).is_some()
    };
    let mut rig = Rig::new(stack::script()).await;
    rig.use_package_registries();
    eprintln!("Making the repositories");
    let repos = repos::add_all(&rig);
    let mut table = Table::default();

    if is_wanted("gate") {
        gate::measure(&rig, &repos, &mut table).await;
    }
    stack::succeed(&rig, &["up"]).await;
    let mut memory = memory::Peaks::at_start(&rig);
    if is_wanted("runs") {
        for repo in &repos {
            brief::measure(&rig, repo, &mut table).await;
        }
        brief::warm_environment(&rig, &mut table).await;
        brief::four_at_once(&rig, &repos).await;
        memory.note("the runs");
    }
    if is_wanted("gateway") {
        gateway::measure(&rig, &mut table).await;
        memory.note("the gateway calls");
    }
    memory.report(&mut table, 50.0);
    if is_wanted("commands") {
        commands::measure(&rig, &mut table).await;
    }
    if is_wanted("papers") {
        papers::measure(&rig, &repos, &mut table).await;
    }
    print!("\n{table}");
}
