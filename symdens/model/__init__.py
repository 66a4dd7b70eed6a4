"""Formulas, domains, families, and their separation into statistics."""
