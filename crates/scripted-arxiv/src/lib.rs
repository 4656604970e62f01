//! An arXiv that serves the papers it is given, for the demo and tests.
