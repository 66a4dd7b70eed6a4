"""Time posteriors and modes beside conjugate-models and SciPy, and print Markdown tables.

pip install ".[benchmarks]" && python benchmarks/bayes_speed.py
"""

import warnings
from functools import partial

import numpy as np
from conjugate import distributions, models
from fit_speed import SIZES, cell, seconds
from scipy import integrate, optimize, stats

import symdens as sd

AB = {"alpha_0": 2, "beta_0": 3}
NIG = {"mu": "normal(mu=mu_0, sigma=sqrt(v/kappa_0))", "v": "inverse_gamma"}


def gamma_table(update, x):
    law = update(n=len(x), x_total=x.sum(), prior=distributions.Gamma(2, 3)).dist
    return law.mean(), law.var()


def nig_table(x):
    prior = distributions.NormalInverseGamma(mu=0, nu=1, alpha=2, beta=3)
    found = models.normal(x_total=x.sum(), x2_total=x @ x, n=len(x), prior=prior)
    law = found.inverse_gamma.dist
    return law.mean(), law.var()


def cauchy(x, mu):
    return -np.log1p((x - mu) ** 2).sum() - mu**2 / 200


def weibull(x, logs, k, s):
    z = logs - np.log(s)
    return (np.log(k / s) + (k - 1) * z - np.exp(k * z)).sum() + np.log(k * s) - k - s


def weibull_mode(x, logs=None):
    logs = np.log(x) if logs is None else logs
    return optimize.minimize(lambda u: -weibull(x, logs, *np.exp(u)) / len(x), [0, 0])


def cauchy_quad(x):
    """As a careful user would: find the mode, and integrate around it."""
    top = optimize.minimize_scalar(lambda mu: -cauchy(x, mu), bracket=np.quantile(x, [0.4, 0.6]))
    ends = top.x + np.array([-15, 15]) / np.sqrt(len(x))

    def moments(mu):
        return np.exp(cauchy(x, mu) + top.fun) * (mu - top.x) ** np.arange(3)

    return integrate.quad_vec(moments, *ends, epsrel=1e-8)


def weibull_quad(x):
    logs = np.log(x)
    top = weibull_mode(x, logs)
    mode = np.exp(top.x)

    def moments(points):
        heights = np.array([weibull(x, logs, *point) for point in points]) + top.fun * len(x)
        d = points - mode
        return np.exp(heights)[:, None] * np.column_stack([np.ones(len(d)), d, d * d])

    box = mode * np.exp(np.array([[-7], [7]]) / np.sqrt(len(x)))
    return integrate.cubature(moments, *box, rtol=1e-8)


def moments(derivation, constants, x):
    posterior = derivation.fit(x, **constants)
    return posterior.mean, posterior.variance, posterior.log_evidence


def rows():
    """A name, the member to sample, our call, the peer's, and the largest sample that it bears."""
    priors = dict.fromkeys(("shape", "scale"), "gamma(alpha=2, beta=1)")
    nig = sd.derive_posterior(sd.families.normal(sigma="sqrt(v)"), NIG)
    location = sd.derive_posterior(sd.families.cauchy(gamma=1), "normal(mu=0, sigma=10)")
    lifetimes = stats.weibull_min(1.7, scale=3)
    for name, member, update in [
        ("poisson", stats.poisson(4), models.poisson_gamma),
        ("exponential", stats.expon(scale=4), models.exponential_gamma),
    ]:
        ours = partial(moments, sd.derive_posterior(name), AB)
        yield f"{name}, gamma prior", member, ours, partial(gamma_table, update), np.inf
    ours = partial(moments, nig, {"mu_0": 0, "kappa_0": 1, **AB})
    yield "normal, normal–inverse-gamma prior", stats.norm(3, 2), ours, nig_table, np.inf
    ours = partial(moments, location, {})
    yield "Cauchy location, by quadrature", stats.cauchy(3), ours, cauchy_quad, np.inf
    ours = partial(moments, sd.derive_posterior("weibull", priors), {})
    yield "Weibull, by quadrature", lifetimes, ours, weibull_quad, 10_000
    yield "Weibull, the mode", lifetimes, sd.derive_map("weibull", priors).fit, weibull_mode, np.inf


def uses():
    """What is asked of a gamma posterior, beside SciPy's frozen gamma and Lomax."""
    posterior = sd.derive_posterior("exponential").fit([1, 2, 4], **AB)
    law, predictive = stats.gamma(5, scale=0.1), stats.lomax(5, scale=10)
    yield "predictive.pdf", posterior.predictive.pdf, predictive.pdf
    yield "predictive.cdf", posterior.predictive.cdf, predictive.cdf
    yield "rvs", lambda x: posterior.rvs(len(x)), lambda x: law.rvs(len(x))


def main():
    warnings.simplefilter("ignore")
    print("| Model |", " | ".join(f"N = {n:,}" for n in SIZES), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    for name, member, ours, theirs, most in rows():
        cells = []
        for n in SIZES:
            x = member.rvs(n, random_state=np.random.default_rng(n))
            if n <= most:
                cells.append(cell(*seconds(partial(ours, x), partial(theirs, x))))
            else:
                cells.append(f"peer not run ({seconds(partial(ours, x))[0]:.3g} s)")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print("\n| Call | 100 points | 1,000,000 points |\n|---|---|---|")
    for name, ours, theirs in uses():
        arrays = (np.linspace(0, 9, n) for n in (100, 1_000_000))
        cells = [cell(*seconds(partial(ours, x), partial(theirs, x))) for x in arrays]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
