"""Maximum entropy: an interval, a mean and a variance, and a loaded die.

With nothing known but the interval, the density is uniform. A mean and a variance give the
Gaussian, for a number and for a vector. Jaynes's die has no formula, so its dual is minimised.
"""

import symdens as sd


def work(out):
    covariance = {"x": "mu", "(x - mu)*transpose(x - mu)": "Sigma"}
    for name, support, constraints in [
        ("interval", "[x1, x2]", {}),
        ("variance", "real", {"x": "mu", "(x - mu)^2": "v"}),
        ("covariance", "real^l", covariance),
        ("die", "1..6", {"x": 4.5}),
    ]:
        derivation = sd.derive_maxent(support, constraints, name=name)
        derivation.write(out)
        yield derivation.to_markdown()
