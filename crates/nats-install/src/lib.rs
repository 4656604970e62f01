//! Finds or installs a NATS server.
