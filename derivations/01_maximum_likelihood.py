"""Maximum likelihood: the Gaussian mean in l dimensions.

The covariance is known. The gradient of a quadratic form gives the score, and the estimate is the
sample mean whatever the covariance is.
"""

import symdens as sd


def work(book):
    mean = sd.derive_ml(sd.families.multivariate_normal(mu="theta"), known=["Sigma"])
    yield book.verified(mean)
    yield book.claim(mean, "theta", "sum(x)/N")
