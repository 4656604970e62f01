//! The gateway between a real HTTP client on its socket and a fake provider on loopback.

mod allow_lists;
mod key;
mod provider_failures;
mod proxy;
mod rig;
mod socket;
mod spending;
