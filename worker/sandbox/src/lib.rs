//! Runs one command in a locked-down container.
