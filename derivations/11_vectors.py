"""A covariance matrix, shares that add up to 1, and a prior for a matrix.

The covariance is the scatter matrix over N. The multinomial's shares need a Lagrange multiplier.
With mean and covariance both unknown, the predictive is Student's t.
"""

import symdens as sd


def work(book):
    yield book.shipped(both := sd.derive_ml("multivariate_normal"))
    yield book.claim(both, "Sigma", "sum((x - mu)*transpose(x - mu))/(N - 1)", holds=False)
    yield book.shipped(sd.derive_ml("multinomial"))
    yield book.shipped(sd.derive_posterior("multivariate_normal"))
