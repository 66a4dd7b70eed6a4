"""Record in; text, Markdown, LaTeX or HTML out."""
