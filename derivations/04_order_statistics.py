"""Maxima that no derivative finds.

Where the support moves with an unknown, the estimate is an extreme of the data. Where the density
has an absolute value, it is the median.
"""

import symdens as sd


def work(out):
    for family in (sd.families.uniform, sd.families.pareto, sd.families.laplace):
        derivation = sd.derive_ml(family)
        derivation.write(out)
        yield derivation.to_markdown()
