//! The command lines of `rank`, `papers` and `search`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum, value_parser};
use jiff::civil::Date;

use super::AnyInterest;

/// A group of commands that all take `--format`.
#[derive(Args)]
pub struct Group<C: Subcommand> {
    #[command(subcommand)]
    pub command: C,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Format {
    /// `json` is the same as --json
    #[arg(long, short, global = true, default_value = "text", ignore_case = true)]
    #[arg(value_parser = ["text", "json"])]
    format: String,
}

impl Format {
    pub fn is_json(&self) -> bool {
        self.format.eq_ignore_ascii_case("json")
    }
}

#[derive(Args)]
pub struct RankArgs {
    /// A git repository. Without it, this folder, unless there is an interest or a context
    #[arg(long, value_name = "DIR")]
    pub repo: Option<PathBuf>,
    /// Add an interest's text, and what its merged and closed PRs showed
    #[arg(long, short, value_name = "NAME|ID")]
    pub interest: Option<String>,
    /// Add prose on what you want papers about
    #[arg(long, short, value_name = "TEXT")]
    pub context: Option<String>,
    /// The first day of the window. Without it, the window is a week long
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub from: Option<Date>,
    /// The last day of the window. Without it, that of the newest stored listing
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub to: Option<Date>,
    /// How many papers to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 25, value_parser = value_parser!(u32).range(1..=1000))]
    pub top: u32,
    #[command(flatten)]
    pub format: Format,
}

fn day(text: &str) -> Result<Date, &'static str> {
    text.trim().parse().map_err(|_| "give a day as YYYY-MM-DD")
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Period {
    /// The newest listing
    Today,
    /// The 7 days up to it
    Week,
    /// Every stored paper that has a date
    All,
}

#[derive(Subcommand)]
pub enum PapersCommand {
    /// Show the best papers of each active interest
    Digest {
        /// The most papers for an interest. It gets no more than its daily count for each day
        #[arg(long, short = 'n', default_value_t = 5, value_parser = value_parser!(u32).range(1..=10))]
        limit: u32,
        #[arg(long, short, default_value = "today", ignore_case = true)]
        period: Period,
        /// Do not shorten titles and reasons
        #[arg(long)]
        full: bool,
    },
    /// List the best papers of one interest, or of all active ones together
    List {
        #[command(flatten)]
        only: AnyInterest,
        /// How many papers to print
        #[arg(long, short = 'n', default_value_t = 20, value_parser = value_parser!(u32).range(1..=50))]
        limit: u32,
        #[arg(long, short, default_value = "all", ignore_case = true)]
        period: Period,
        /// There is one kind of source
        #[arg(long, short, value_parser = ["arxiv_paper"], value_name = "TYPE")]
        source_type: Option<String>,
        /// Do not shorten titles and reasons
        #[arg(long)]
        full: bool,
    },
    /// Harvest what is new on arXiv
    Refresh(RefreshArgs),
    /// Say how a refresh stands. Exits 1 if it failed
    RefreshStatus {
        /// What `refresh` printed. Without it, the newest
        task: Option<String>,
    },
    /// Load papers from JSON Lines. Exits 2 if a line is bad, once the good ones are stored
    #[command(after_help = r#"A line:
  {"id": "2401.12345", "title": "…", "abstract": "…", "categories": ["cs.LG"], "published": "2024-01-23"}"#)]
    Import {
        /// A file, or - for standard input
        file: PathBuf,
    },
}

#[derive(Args)]
pub struct RefreshArgs {
    #[command(flatten)]
    pub only: AnyInterest,
    /// With --wait, how many papers to show for an interest. Without it, its daily count
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u32).range(1..=50))]
    pub num_results: Option<u32>,
    /// Show the progress until it ends, then the best papers of those days
    #[arg(long, short)]
    pub wait: bool,
    /// How many days up to the newest listing to cover
    #[arg(long, default_value_t = 7, value_parser = value_parser!(u32).range(1..=366))]
    pub days: u32,
    /// End the pause that follows a 403. Use it only once the cause is put right
    #[arg(long)]
    pub lift_pause: bool,
}

#[derive(Subcommand)]
pub enum SearchCommand {
    /// Find stored papers by words of their title and abstract
    Query {
        #[arg(required = true)]
        text: Vec<String>,
        /// How many papers to print
        #[arg(long, short = 'n', value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=1000))]
        max_results: u32,
        #[command(flatten)]
        within: Categories,
    },
    /// List stored papers, newest first
    List {
        /// How many papers to print
        #[arg(long, short = 'n', default_value_t = 20, value_parser = value_parser!(u32).range(1..=1000))]
        limit: u32,
        /// How many to pass over first
        #[arg(long, short, default_value_t = 0)]
        offset: u32,
        #[command(flatten)]
        within: Categories,
    },
    /// Show one stored paper
    Info {
        /// An id such as 2401.12345, or the paper's link
        arxiv_id: String,
    },
    /// Say what the store holds, and how the harvest stands
    Stats,
}

#[derive(Args)]
pub struct Categories {
    /// Only papers in this category, such as cs.LG. It can be repeated
    #[arg(long, short, value_delimiter = ',')]
    pub category: Vec<String>,
}
