//! Finds a paper's code and models, and their licences.
