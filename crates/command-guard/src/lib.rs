//! Decides whether an agent's shell command may run.
//!
//! The container is the boundary; this is a second layer, and a signal. It reads the command line
//! alone, so it cannot see what a script file, a Makefile or `python -c` goes on to do.

mod denial;
mod programs;
mod shell;

pub use denial::Denial;

/// The longest command that is read. Linux takes no longer argument for `bash -c`.
pub const MAX_COMMAND_BYTES: usize = 128 << 10;

/// The most `|` characters in a script. On a long pipeline that ends in a syntax error, the
/// parser needs memory in proportion to the square of its length.
pub const MAX_PIPES: usize = 1024;

/// How deeply syntax, wrappers and inner scripts may nest, all counted together.
pub const MAX_NESTING: usize = 128;

/// Where the agent's commands are taken to start.
const WORKSPACE: &str = "/workspace";

/// Stands in a word for text that is known only at run time. After it may come the name of the
/// variable that supplies the text. It is a private-use character, so it parses as a letter.
const UNKNOWN: &str = "\u{e000}";

/// Allows `command` unless some part of it is refused or cannot be understood. It runs nothing.
pub fn check(command: &str) -> Result<(), Denial> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(Denial::TooLarge);
    }
    shell::Shell::new().script(command).map(drop)
}
