"""Families whose variable or parameters are vectors or matrices."""
