//! Measures the release binary beside its floors. `docs/performance.md` has the method.
//!
//! Every measured run must succeed. No time is ever asserted.

mod brief;
mod commands;
mod floor;
mod gateway;
mod memory;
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
    let rig = Rig::new(stack::script()).await;
    eprintln!("Making the repositories");
    let repos = repos::add_all(&rig);
    let mut table = Table::default();

    stack::succeed(&rig, &["up"]).await;
    let mut memory = memory::Peaks::at_start(&rig);
    for repo in &repos {
        eprintln!("Brief runs: {}", repo.label);
        brief::measure(&rig, repo, &mut table).await;
    }
    memory.note("the brief runs");

    eprintln!("Four runs at once");
    brief::four_at_once(&rig, &repos).await;
    memory.note("four runs at once");

    eprintln!("The gateway");
    gateway::measure(&rig, &mut table).await;
    memory.note("the gateway calls");
    memory.report(&mut table);

    eprintln!("Commands");
    commands::measure(&rig, &mut table).await;
    print!("\n{table}");
}
