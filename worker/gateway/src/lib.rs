//! The only door out of a sandbox: filters, meters and forwards model calls.
