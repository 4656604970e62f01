//! Pulls runs and takes them through the pipeline.
