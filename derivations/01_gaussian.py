"""The Gaussian mean and variance.

With the variance known, the mean's estimate is the sample mean. With both unknown, the variance's
estimate divides by N, so the familiar N − 1 is not the maximum.
"""

import symdens as sd


def work(out):
    mean_only = sd.derive_ml(sd.families.normal(mu="theta"), known=["sigma"])
    mean_only.verify()
    yield mean_only.to_markdown()

    both = sd.derive_ml(sd.families.normal)
    both.write(out)
    yield both.to_markdown()
    claim = "sqrt(sum((x - mean(x))^2) / (N - 1))"
    yield f"The claim `sigma = {claim}` is {both.check('sigma', claim)}"
