"""Vectors and matrices of symbolic size: their nodes, normal form, calculus and values.

SymPy's own matrix expressions differentiate most log-likelihoods to 0 without a word.
"""
