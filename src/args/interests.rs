//! The command line of `interests`.

use clap::{Args, Subcommand, value_parser};

#[derive(Subcommand)]
pub enum InterestsCommand {
    /// List the interests
    List,
    /// Show an interest
    Get(OneInterest),
    /// Create an interest from prose. It asks for a name or a context that is missing
    Create {
        /// What you want papers about, or the URL of a GitHub repository or a Hugging Face model
        #[arg(long, short, value_name = "TEXT|URL")]
        context: Option<String>,
        #[command(flatten)]
        new: NewInterest,
    },
    /// Create an interest from a repository's code, citations and shipping history
    FromRepo {
        /// OWNER/NAME, a GitHub URL, or the path of a local clone
        repo: String,
        /// How long the clone may take
        #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
        timeout: u32,
        #[command(flatten)]
        new: NewInterest,
    },
    /// Change an interest
    Update {
        #[command(flatten)]
        which: OneInterest,
        #[command(flatten)]
        changes: InterestChanges,
    },
    /// Make an active interest inactive, or the reverse
    Toggle(OneInterest),
    /// Delete an interest. It asks first
    Delete {
        #[command(flatten)]
        which: OneInterest,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct OneInterest {
    /// The interest's name or id
    #[arg(long, short, value_name = "NAME|ID")]
    pub interest: String,
}

#[derive(Args)]
pub struct AnyInterest {
    /// An interest's name or id. Without it, all that are active
    #[arg(long, short, value_name = "NAME|ID")]
    pub interest: Option<String>,
}

#[derive(Args)]
pub struct NewInterest {
    /// A name that no other interest has
    #[arg(long, short)]
    pub name: Option<String>,
    /// How many papers a digest shows for each day
    #[arg(long, short, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=10))]
    pub daily_count: u32,
    /// Leave it out of digests
    #[arg(long)]
    pub inactive: bool,
    /// Harvest what is missing of the last week from arXiv. This is the default
    #[arg(long, overrides_with = "no_refresh")]
    refresh: bool,
    /// Do not contact arXiv
    #[arg(long)]
    pub no_refresh: bool,
    /// Show the harvest's progress until it ends
    #[arg(long, short)]
    pub wait: bool,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct InterestChanges {
    /// A new name
    #[arg(long, short)]
    pub name: Option<String>,
    /// New prose, or the URL of a GitHub repository or a Hugging Face model
    #[arg(long, short, value_name = "TEXT|URL")]
    pub context: Option<String>,
    /// How many papers a digest shows for each day
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u32).range(1..=10))]
    pub daily_count: Option<u32>,
    /// Put it in digests
    #[arg(long, conflicts_with = "deactivate")]
    pub activate: bool,
    /// Leave it out of digests
    #[arg(long)]
    pub deactivate: bool,
}
