//! What a repository works on, read from a commit and its history.
