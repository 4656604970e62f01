//! An Anthropic Messages server on loopback that plays a script.
//!
//! A script is a function from a [`Request`] to a [`Reply`]. Every request carries the whole
//! conversation, so a script needs no state and can serve many sessions at once:
//!
//! ```text
//! ScriptedModel::start(|request| match request.turn() {
//!     0 => Reply::bash("cargo test"),
//!     _ => Reply::text("The tests pass."),
//! })
//! ```

mod reply;
mod request;
mod server;
mod wire;

pub use reply::Reply;
pub use request::Request;
pub use server::ScriptedModel;
