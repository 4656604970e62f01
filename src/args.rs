//! The command line.

mod catalog;
mod interests;

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;

pub use catalog::*;
use clap::{Arg, ArgMatches, Args, FromArgMatches, Parser, Subcommand};
pub use interests::*;
use outrider_proto::inputs::{GivenInputs, INPUTS, Support};

/// Turns a design brief into a reviewed draft pull request.
#[derive(Parser)]
#[command(name = "outrider", version, max_term_width = 100)]
#[command(after_help = "Start with `outrider demo`, which needs no key and no account.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

impl Cli {
    pub fn read() -> Self {
        let mut cli = Self::parse();
        cli.global.json |= match &cli.command {
            Command::Rank(RankArgs { format, .. })
            | Command::Papers(Group { format, .. })
            | Command::Search(Group { format, .. })
            | Command::Interests(Group { format, .. }) => format.is_json(),
            _ => false,
        };
        cli
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Print one JSON value on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// A scheduler to use in place of the local stack. Its token is read from OUTRIDER_TOKEN
    #[arg(long, global = true, env = "OUTRIDER_SERVER", value_name = "HOST:PORT")]
    pub server: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Submit a run and follow it. Ctrl-C cancels it
    #[command(after_help = "Example:\n  outrider run --repo acme/widgets --brief @retries.md")]
    Run(RunArgs),
    /// Submit a run without waiting for it
    #[command(
        after_help = "Example:\n  outrider trigger --repo . --brief 'Add a --quiet flag to the CLI'"
    )]
    Trigger(RunArgs),
    /// Look at runs, or cancel one
    #[command(subcommand)]
    Runs(RunsCommand),
    /// Rank stored papers for a repository, with no agent and no outside request
    #[command(
        after_help = "Example:\n  outrider papers refresh --wait\n  outrider rank --repo . --top 10"
    )]
    Rank(RankArgs),
    /// Fetch or import papers, and see the best ones for your interests
    Papers(Group<PapersCommand>),
    /// Look through the stored papers
    Search(Group<SearchCommand>),
    /// Say what you want papers about
    Interests(Group<InterestsCommand>),
    /// Run a brief and a paper on a small bundled repository, with a scripted model
    Demo,
    /// Check the set-up, and say how to fix it
    Doctor,
    /// Judge the change between two commits by the deterministic gates, with no Docker or NATS
    #[command(after_help = "Example:\n  outrider gate --repo . --base origin/main")]
    Gate(GateArgs),
    /// Start the local stack, with the keys of this shell, and return once it is ready
    Up {
        /// Where the API listens. Without it, a free port on 127.0.0.1
        #[arg(long, value_name = "ADDR", value_parser = loopback)]
        listen: Option<SocketAddr>,
    },
    /// Stop the local stack. Unfinished runs go on when it starts again
    Down,
    /// Run a scheduler in the foreground
    Scheduler(SchedulerArgs),
    /// Run a worker in the foreground
    Worker(WorkerArgs),
}

#[derive(Args)]
pub struct RunArgs {
    /// OWNER/NAME, a GitHub URL, or the path of a local clone. Without it, this checkout's origin
    #[arg(long)]
    pub repo: Option<String>,
    /// The change to make, or @FILE to read it from a file
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["lead-content", "lead_content_file"])]
    pub brief: Option<String>,
    /// Read --lead-content from a file
    #[arg(long, value_name = "FILE", conflicts_with = "lead-content")]
    pub lead_content_file: Option<PathBuf>,
    /// A file that holds the GitHub token. The token itself is never an argument
    #[arg(long, value_name = "@FILE")]
    pub github_token: Option<String>,
    #[command(flatten)]
    pub inputs: InputFlags,
}

#[derive(Subcommand)]
pub enum RunsCommand {
    /// List runs, newest first
    List {
        #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: u32,
    },
    /// Show a run's outcome, stages, checks and spend
    Show(RunName),
    /// Print what a run and its agent did
    Logs {
        #[command(flatten)]
        run: RunName,
        /// Keep printing until the run ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Print a run's change as a patch for `git apply`, published or not
    Diff(RunName),
    /// Print one of the artifacts that `show` lists
    Artifact {
        #[command(flatten)]
        run: RunName,
        name: String,
    },
    /// Stop a run and keep its diff
    Cancel(RunName),
}

#[derive(Args)]
pub struct RunName {
    /// The run's id, or the start of it
    #[arg(value_name = "RUN")]
    pub id: String,
}

#[derive(Args)]
pub struct GateArgs {
    /// A git repository, which may be bare
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    #[arg(long, value_name = "REV")]
    pub base: String,
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub head: String,
    /// Comma-separated globs of paths that the change must not touch
    #[arg(
        long,
        value_name = "GLOBS",
        default_value = "",
        hide_default_value = true
    )]
    pub guardrails_blocklist: String,
    /// Under `soft` and `off`, a call from a test counts as a use of new code
    #[arg(
        long,
        value_name = "POLICY",
        default_value = "strict",
        ignore_case = true
    )]
    #[arg(value_parser = ["strict", "soft", "off"])]
    pub test_integration_policy: String,
}

#[derive(Args)]
pub struct RoleArgs {
    /// The NATS server. To keep a password out of the process list, use the variable
    #[arg(
        long,
        env = "OUTRIDER_NATS_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub nats: String,
    /// A file to write once the role is ready
    #[arg(long, value_name = "FILE")]
    pub ready_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct SchedulerArgs {
    #[command(flatten)]
    pub role: RoleArgs,
    /// Where the API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411", value_parser = loopback)]
    pub listen: SocketAddr,
    /// How long a worker may be silent before its run goes to another
    #[arg(
        long,
        env = "OUTRIDER_LEASE_SECONDS",
        default_value = "30",
        value_name = "SECONDS"
    )]
    pub lease_seconds: NonZero<u16>,
}

#[derive(Args)]
pub struct WorkerArgs {
    #[command(flatten)]
    pub role: RoleArgs,
    /// How many runs to work on at once
    #[arg(long, env = "OUTRIDER_SLOTS", default_value = "4")]
    pub slots: NonZero<u16>,
    /// Let runs name repositories on this machine
    #[arg(long)]
    pub allow_local_repos: bool,
    /// Each container's memory
    #[arg(
        long,
        env = "OUTRIDER_SANDBOX_MEMORY_MB",
        default_value = "8192",
        value_name = "MIB"
    )]
    pub sandbox_memory_mb: NonZero<u32>,
    /// How much each container may write to disk
    #[arg(
        long,
        env = "OUTRIDER_SANDBOX_DISK_MB",
        default_value = "20480",
        value_name = "MIB"
    )]
    pub sandbox_disk_mb: NonZero<u32>,
    /// How much disk the cached environments of target repositories may take
    #[arg(
        long,
        env = "OUTRIDER_ENVIRONMENT_CACHE_MB",
        default_value = "40960",
        value_name = "MIB"
    )]
    pub environment_cache_mb: NonZero<u32>,
}

pub fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    match text.replace("localhost", "127.0.0.1").parse::<SocketAddr>() {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => Err(
            "the API has no TLS, so it listens on loopback only; reach it through an SSH tunnel",
        ),
        Err(_) => Err("give an address and a port, such as 127.0.0.1:7411"),
    }
}

/// One flag for each input, made from the inputs' definition.
pub struct InputFlags(pub GivenInputs);

impl Args for InputFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(INPUTS.iter().map(|input| {
            let default = if input.default.is_empty() {
                String::new()
            } else {
                format!("; default {}", input.default)
            };
            let is_switch = matches!(input.default, "true" | "false");
            Arg::new(input.name)
                .long(input.name)
                .aliases((input.name == "model-base-url").then_some("base-url"))
                .value_name("VALUE")
                .num_args(usize::from(!is_switch)..=1)
                .default_missing_values(is_switch.then_some("true"))
                .allow_hyphen_values(input.name == outrider_proto::inputs::BRIEF)
                .help(format!("{} [{}{default}]", input.help, (input.expected)()))
                .help_heading("Inputs")
                .hide(input.support != Support::Used)
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for InputFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = INPUTS.iter().filter_map(|input| {
            Some((
                input.name.into(),
                matches.get_one::<String>(input.name)?.clone(),
            ))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}
