"""Verification on explicit vectors and matrices, of several sizes."""
