"""Record in, text or LaTeX out."""
