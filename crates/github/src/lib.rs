//! The GitHub calls that Outrider makes.
