"""Bayesian inference, and a misprint.

The posterior is Gaussian, and so is the predictive, whose variance is the noise's plus the
posterior's. The notes print a smaller one, which `check` refutes.
"""

import numpy as np

import symdens as sd

PRINTED = {
    "theta_N": "(N*sigma_0^2*mean(x) + sigma_eta^2*theta_0) / (N*sigma_0^2 + sigma_eta^2)",
    "posterior.variance": "sigma_eta^2*sigma_0^2 / (N*sigma_0^2 + sigma_eta^2)",
    "predictive.mean": "theta_N",
}
MISPRINT = "sigma_eta^2 + sigma_eta^2*sigma_N^2/(sigma_N^2 + sigma_eta^2)"


def work(book):
    noisy = sd.families.normal(mu="theta", sigma="sigma_eta")
    d = sd.derive_posterior(noisy, {"theta": sd.families.normal(mu="theta_0", sigma="sigma_0")})
    yield book.shipped(d)
    posterior = d.fit(np.random.default_rng(1).normal(2, 3, 100), sigma_eta=3, theta_0=0, sigma_0=1)
    yield book.figure(
        "Prior, likelihood and posterior; and the posterior as N grows",
        lambda figure: posterior.plot(["posterior", "narrowing"], figure),
    )
    yield "## The formulas as printed"
    for name, formula in PRINTED.items():
        yield book.claim(d, name, formula)
    yield book.claim(d, "predictive.variance", MISPRINT, holds=False)
