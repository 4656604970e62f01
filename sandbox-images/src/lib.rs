//! The sandbox image's recipe, and building it.
