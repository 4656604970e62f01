//! A Remyx engine as a source of papers.
