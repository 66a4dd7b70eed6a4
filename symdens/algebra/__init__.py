"""Bounded symbolic algebra, and the time limit."""
