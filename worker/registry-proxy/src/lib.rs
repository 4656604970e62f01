//! A read-only proxy from a unix socket to the package registries that this machine uses.
//!
//! A client names a registry by its route, such as `/pypi/0/`, and never by its address. The
//! proxy adds the credentials, follows redirects itself, and turns the links in a registry's
//! answers into links to itself.

mod forward;
mod links;
mod pages;
mod registry;
mod server;
mod settings;
mod target;
mod upstream;

pub use registry::{Kind, Registry};
pub use server::Proxy;
pub use settings::Settings;
