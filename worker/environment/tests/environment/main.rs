//! Installs for real, in Docker.

mod cache;
mod command;
mod go;
mod node;
mod python;
mod registry;
mod rig;
mod rust;
