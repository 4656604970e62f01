//! Decides whether an agent's shell command may run.
