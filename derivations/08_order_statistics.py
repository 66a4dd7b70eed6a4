"""Maxima that no derivative finds.

Where the support moves with an unknown, the estimate is an extreme of the data, and the Cramér–Rao
bound does not hold. Where the density has an absolute value, the estimate is the median.
"""

import symdens as sd


def work(book):
    yield book.shipped(uniform := sd.derive_ml("uniform"))
    yield book.verified(uniform.theory)
    yield book.shipped(sd.derive_ml("laplace"))
