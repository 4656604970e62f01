use crate::{MAX_COMMAND_BYTES, MAX_NESTING, MAX_PIPES, WORKSPACE};

/// Why a command is refused, in one sentence for the agent. It never quotes the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error(
        "Installing packages (`{0}`) is refused; use what is already installed, and name any \
         missing dependency in your summary."
    )]
    PackageInstall(&'static str),
    #[error(
        "Plain `npx` may install a package and is refused; run an installed tool with \
         `npx --no-install TOOL`."
    )]
    Npx,
    #[error("Using the network (`{0}`) is refused; work from the files in {WORKSPACE}.")]
    Network(&'static str),
    #[error("Using GitHub is refused; leave your edits in {WORKSPACE} for Outrider to publish.")]
    GitHub,
    #[error("`git push` is refused; leave your edits in {WORKSPACE} for Outrider to publish.")]
    Push,
    #[error("Skipping git's hooks (`--no-verify`) is refused; fix what they report instead.")]
    SkippedHooks,
    #[error("Signalling processes is refused; start a command under `timeout` if it may hang.")]
    Signal,
    #[error(
        "Recursive deletion is refused except below {WORKSPACE} or /tmp; name what you want \
         deleted there by its absolute path."
    )]
    Deletion,
    #[error("A hard reset to the main branch is refused; undo your edits file by file instead.")]
    HardReset,
    #[error(
        "A command that is put together at run time cannot be checked and is refused; write out \
         the program and its arguments."
    )]
    Opaque,
    #[error(
        "This command could not be parsed and is refused; check its quoting, or split it into \
         simpler commands."
    )]
    Unparseable,
    #[error(
        "This command is refused for its size (over {} KiB, over {MAX_PIPES} `|` characters, or \
         too much to expand); split it, or write long text with a file-editing tool.",
        MAX_COMMAND_BYTES >> 10
    )]
    TooLarge,
    #[error(
        "This command nests or chains more than {MAX_NESTING} levels and is refused; split it \
         into simpler commands."
    )]
    TooDeep,
}
