"""A constructed prior, a prior that is not conjugate, and two unknowns.

Nothing here is looked up. The uniform's prior is built from its likelihood, and comes out as
Pareto's. The Cauchy location has no sufficient statistic, so its posterior is integrated. The
Gaussian with both parameters unknown has a Student t for the mean and for a new observation.
"""

import symdens as sd


def work(book):
    uniform = sd.families.uniform(a=0, b="theta", params={"theta": "positive"})
    by_precision = sd.families.normal(sigma="1/sqrt(tau)", name="normal_gamma")
    for family, prior in [
        (uniform, "conjugate"),
        (sd.families.cauchy, {"mu": "normal"}),
        (by_precision, {"mu": "normal(mu=mu_0, sigma=1/sqrt(kappa_0*tau))", "tau": "gamma"}),
    ]:
        yield book.shipped(sd.derive_posterior(family, prior))
