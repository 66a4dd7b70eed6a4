"""Record in, source text out."""
