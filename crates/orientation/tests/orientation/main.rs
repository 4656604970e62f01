//! Orientation of real git repositories.

mod files;
mod languages;
mod page;
mod rig;
mod text;
