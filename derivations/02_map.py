"""The mode of the posterior, under a Gaussian prior.

The mode is a weighted mean of the data's mean and the prior's. It tends to the first as N grows or
the prior widens. It is near θ₀ only if σ_η²/σ₀² is large beside N, and not merely beside 1.
"""

import symdens as sd


def work(book):
    noisy = sd.families.normal(mu="theta", sigma="sigma_eta")
    mode = sd.derive_map(noisy, {"theta": sd.families.normal(mu="theta_0", sigma="sigma_0")})
    yield book.shipped(mode)
    ratio = "sigma_eta^2/sigma_0^2"
    yield book.claim(mode, "theta", f"(N*mean(x) + theta_0*{ratio}) / (N + {ratio})")
