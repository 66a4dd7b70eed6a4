"""The Gaussian in l dimensions, and two more maxima in matrix notation.

The mean is the sample mean whatever the covariance is. With both unknown, the covariance is the
scatter matrix over N, not over N − 1. Student's t has no formula, and the multinomial's shares
need a Lagrange multiplier.
"""

import symdens as sd


def work(out):
    mean = sd.derive_ml(sd.families.multivariate_normal(mu="theta"), known=["Sigma"])
    mean.verify()
    yield mean.to_markdown()
    yield f"The claim `theta = sum(x)/N` is {mean.check('theta', 'sum(x)/N')}"

    both = sd.derive_ml("multivariate_normal")
    both.write(out)
    yield both.to_markdown()
    claim = "sum((x - mu)*transpose(x - mu))/(N - 1)"
    yield f"The claim `Sigma = {claim}` is {both.check('Sigma', claim)}"

    for name in ("multivariate_t", "multinomial"):
        derivation = sd.derive_ml(name)
        derivation.write(out)
        yield derivation.to_markdown()
