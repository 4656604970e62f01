//! The client against the fake GitHub, over real HTTP and git.

mod activity;
mod app;
mod failures;
mod git;
mod once;
mod repo;
mod rig;
