"""The Gaussian variance, and its bias.

The estimate divides by N, so the familiar N − 1 is not the maximum. It is what removes the bias.
"""

import symdens as sd


def work(book):
    both = sd.derive_ml(sd.families.normal(sigma="sqrt(v)"))
    yield book.shipped(both)
    yield book.claim(both, "v", "sum((x - mean(x))^2) / (N - 1)", holds=False)
    yield book.shipped(both.theory)
