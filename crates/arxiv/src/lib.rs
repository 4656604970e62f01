//! arXiv's OAI-PMH and query interfaces.
