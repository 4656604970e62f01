mod catalog;
mod demo;
mod doctor;
mod gate;
mod roles;
mod run;
mod runs;
mod stack;

use std::process::ExitCode;

use anyhow::Result;

use crate::args::{Cli, Command};

pub async fn dispatch(Cli { command, global }: Cli) -> Result<ExitCode> {
    match command {
        Command::Run(args) => return run::run(args, &global).await,
        Command::Demo => return demo::demo(&global).await,
        Command::Doctor => return doctor::doctor(&global).await,
        Command::Gate(args) => return gate::gate(&args, &global),
        Command::Papers(group) => return catalog::papers(group.command, &global).await,
        Command::Interests(group) => return catalog::interests(group.command, &global).await,
        Command::Search(group) => catalog::search(group.command, &global).await?,
        Command::Rank(args) => catalog::rank(args, &global).await?,
        Command::Trigger(args) => run::trigger(args, &global).await?,
        Command::Runs(command) => runs::runs(command, &global).await?,
        Command::Up { listen } => stack::up(listen, &global).await?,
        Command::Down => stack::down(&global).await?,
        Command::Scheduler(args) => roles::scheduler(args).await?,
        Command::Worker(args) => roles::worker(args).await?,
    }
    Ok(ExitCode::SUCCESS)
}
