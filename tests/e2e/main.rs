//! Drives the built binary with real NATS, Docker, git and Claude Code. GitHub and the model are fakes.

mod bad_input;
mod catalog;
mod containment;
mod docs;
mod durability;
mod orientation;
mod paper_filters;
mod paper_routes;
mod paper_selection;
mod publishing;
mod repair;
mod rig;
mod statuses;
mod terminal;
mod verification;
