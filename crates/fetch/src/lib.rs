//! Fetches an untrusted link, if it is public and small enough.
