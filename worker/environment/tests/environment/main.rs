//! Installs for real, in Docker.

mod python;
mod rig;
