"""Maxima and posteriors in matrix notation, for a symbolic size."""
