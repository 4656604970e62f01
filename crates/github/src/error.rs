use std::time::Duration;

const OUTAGE_WAIT: Duration = Duration::from_secs(30);

/// Why a GitHub call failed. Text from the server is one short line, with the token removed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument was refused before any request.
    #[error("{0}")]
    BadInput(String),

    #[error(
        "the GitHub App credentials are unusable: {0}. The App's settings page shows its ID and \
         generates a private key; pass the whole .pem file"
    )]
    BadAppKey(String),

    #[error("cannot set up HTTPS: {0}. Check the system's CA certificates and proxy variables")]
    Setup(String),

    #[error(
        "GitHub refused the credentials: {0}. Replace an expired or revoked token; for an App, \
         check its ID, its private key and this machine's clock"
    )]
    BadCredentials(String),

    #[error(
        "GitHub has no {0}, or the credentials cannot see it. Check the name, the API URL and \
         the token's repository access"
    )]
    NotFound(String),

    #[error(
        "the GitHub App is not installed on {0}. Check the name and the App ID, then add the \
         repository to the App's installation"
    )]
    AppNotInstalled(String),

    #[error(
        "the GitHub App may not write `{permission}` on {repo}. Grant it in the App's settings, \
         then accept the change on the installation"
    )]
    MissingPermission {
        repo: String,
        permission: &'static str,
    },

    #[error(
        "GitHub denied access: {0}. The credentials need write access to the repository's \
         contents, pull requests and Issues"
    )]
    Forbidden(String),

    #[error("GitHub's rate limit is reached. Try again in {} s", wait.as_secs())]
    RateLimited { wait: Duration },

    /// A 5xx, a timeout or a broken connection. A write may have landed all the same.
    #[error("GitHub is unavailable: {0}. Check the network and the API URL, or try again later")]
    Unavailable(String),

    #[error("cannot use GitHub's answer: {0}. Check the API URL and any proxy in front of it")]
    BadAnswer(String),

    #[error("the repository is archived, so it is read-only. Unarchive it in its settings")]
    Archived,

    #[error("pull requests are turned off in this repository. Turn them on in its settings")]
    PullRequestsDisabled,

    #[error(
        "this repository's plan has no draft pull requests. Open one from the branch by hand, \
         or move the repository to a plan that has drafts"
    )]
    DraftsUnsupported,

    #[error("Issues are turned off in this repository. Turn them on in its settings")]
    IssuesDisabled,

    #[error(
        "the branch has no commits that its base lacks, so there is nothing to propose. Check \
         whether it was already merged"
    )]
    NoCommits,

    /// A pull request from the head branch is open, and it is not ours.
    #[error("someone else has opened a pull request from this branch. Review or close that one")]
    PullExists,

    /// The [`Fence`](crate::Fence) failed with this error, so the create was not sent.
    #[error("stopped before writing to GitHub: {0}")]
    Fenced(Box<dyn std::error::Error + Send + Sync>),

    #[error(
        "GitHub rejected the request with status {status}: {message}. Sending it again unchanged \
         will not help"
    )]
    Rejected { status: u16, message: String },
}

impl Error {
    /// How long to wait before the same call may succeed; `None` if waiting will not help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { wait } => Some(*wait),
            Self::Unavailable(_) => Some(OUTAGE_WAIT),
            _ => None,
        }
    }
}

/// The innermost cause, which says what happened where the outer ones only say "error sending
/// request".
pub(crate) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
