//! A model server that plays a script, for the demo, tests and benchmarks.
