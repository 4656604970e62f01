//! Drives the built binary with real NATS, Docker, git and Claude Code. GitHub and the model are fakes.

mod bad_input;
mod containment;
mod docs;
mod durability;
mod orientation;
mod publishing;
mod repair;
mod rig;
mod statuses;
mod terminal;
mod verification;
