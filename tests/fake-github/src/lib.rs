//! A stateful fake GitHub for tests: REST and git over HTTP.
