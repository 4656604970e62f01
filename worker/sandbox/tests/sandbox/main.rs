//! Each protection, shown from inside a real container of the real image.

mod daemon;
mod helper;
mod isolation;
mod lifecycle;
mod limits;
mod rig;
