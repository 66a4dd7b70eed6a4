"""No closed form: gamma and Weibull.

One unknown is eliminated, and one equation is left. The gamma family has sufficient statistics, so
its data are read once; Weibull's equation needs the data at every iteration.
"""

import symdens as sd


def work(out):
    for family in (sd.families.gamma, sd.families.weibull(shape="k", scale="lambda")):
        derivation = sd.derive_ml(family)
        derivation.write(out)
        yield derivation.to_markdown()
