//! What a change to source code defines, and what reaches it.

mod files;

pub use files::is_test_file;
