"""Problem in, record out."""
