"""Maximum entropy on an interval.

With nothing known but the interval, one multiplier is enough, and the density is uniform.
"""

import symdens as sd


def work(book):
    uniform = sd.derive_maxent("[x1, x2]", name="interval")
    yield book.shipped(uniform)
    yield book.claim(uniform, "density", "exp(lambda - 1)")
    yield book.claim(uniform, "density", "1/(x2 - x1)")
