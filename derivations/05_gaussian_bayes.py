"""The Gaussian mean under a Gaussian prior, and a misprint.

The mode is a weighted mean of the data's mean and the prior's. It is near θ₀ only if σ_η²/σ₀² is
large beside N. The posterior is Gaussian, and so is the predictive, whose variance is the noise's
plus the posterior's. A set of lecture notes prints a smaller one, which `check` refutes.
"""

import symdens as sd

PRINTED = {
    "theta_N": "(N*sigma_0^2*mean(x) + sigma_eta^2*theta_0) / (N*sigma_0^2 + sigma_eta^2)",
    "posterior.variance": "sigma_eta^2*sigma_0^2 / (N*sigma_0^2 + sigma_eta^2)",
    "predictive.variance": "sigma_eta^2 + sigma_eta^2*sigma_N^2/(sigma_N^2 + sigma_eta^2)",
}


def work(out):
    noisy = sd.families.normal(mu="theta", sigma="sigma_eta")
    prior = {"theta": sd.families.normal(mu="theta_0", sigma="sigma_0")}

    mode = sd.derive_map(noisy, prior)
    mode.write(out)
    yield mode.to_markdown()
    claim = "(N*mean(x) + theta_0*sigma_eta^2/sigma_0^2) / (N + sigma_eta^2/sigma_0^2)"
    yield f"The claim `theta = {claim}` is {mode.check('theta', claim)}"

    posterior = sd.derive_posterior(noisy, prior)
    posterior.write(out)
    yield posterior.to_markdown()
    for name, claim in PRINTED.items():
        yield f"The claim `{name} = {claim}` is {posterior.check(name, claim)}"
