//! Two git trees in, verdicts out.
