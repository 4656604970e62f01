//! The search index of papers, and their ranking for a repository.
