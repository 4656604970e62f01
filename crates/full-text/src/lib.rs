//! A paper's text with its equations, from HTML, LaTeX or PDF.
