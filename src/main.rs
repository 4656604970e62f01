//! The `outrider` binary: argument parsing and printing. It holds no pipeline rule.

mod args;
mod client;
mod commands;
mod follow;
mod local;
mod show;
mod submission;

use std::io::ErrorKind;
use std::process::ExitCode;

use outrider_proto::BadInput;
use outrider_proto::text::printable;

use crate::args::Cli;

fn main() -> ExitCode {
    let cli = Cli::read();
    let wants_json = cli.global.json;
    let ran = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| {
            let ran = runtime.block_on(commands::dispatch(cli));
            // A thread may be waiting for a file lock that is no longer wanted.
            runtime.shutdown_background();
            ran
        });
    match ran {
        Ok(code) => code,
        // As in `outrider runs diff ID | head`.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let message = printable(&format!("{error:#}"));
            eprintln!(
                "{} {message}",
                console::style("error:").for_stderr().red().bold()
            );
            if wants_json {
                show::json(&serde_json::json!({"error": message})).ok();
            }
            ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
        }
    }
}
