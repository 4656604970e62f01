//! Runs the real tools on small projects, in the sandbox.

mod go;
mod node;
mod python;
mod repo;
mod rig;
mod rust;
