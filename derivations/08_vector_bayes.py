"""Conjugate priors for a mean vector, for a mean with its covariance, and for shares.

Under a Gaussian prior the precisions add up, and the predictive covariance is the noise's plus the
posterior's. With the covariance unknown too, the predictive is Student's t.
"""

import symdens as sd


def work(out):
    mean = sd.derive_posterior("multivariate_normal", {"mu": "multivariate_normal"})
    mean.verify()
    yield mean.to_markdown()

    for name in ("multivariate_normal", "multinomial"):
        derivation = sd.derive_posterior(name)
        derivation.write(out)
        yield derivation.to_markdown()
