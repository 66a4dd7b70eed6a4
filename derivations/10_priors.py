"""A constructed prior, and a prior that is not conjugate.

Nothing here is looked up. The uniform's prior is built from its likelihood, and comes out as
Pareto's. The Cauchy location has no sufficient statistic, so its posterior is integrated.
"""

import symdens as sd


def work(book):
    uniform = sd.families.uniform(a=0, b="theta", params={"theta": "positive"})
    yield book.shipped(sd.derive_posterior(uniform))
    yield book.shipped(sd.derive_posterior("cauchy", {"mu": "normal"}))
