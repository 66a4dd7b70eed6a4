"""One battery for every family of the catalogue, with SciPy as the oracle."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pytest
from conftest import derived, float_peak, slow
from numpy.testing import assert_allclose
from scipy import integrate, stats

import symdens as sd


def kumaraswamy(a, b):
    power = stats.beta(1, b)  # the law of x^a
    return SimpleNamespace(
        logpdf=lambda x: power.logpdf(x**a) + np.log(a * x ** (a - 1)),
        cdf=lambda x: power.cdf(x**a),
        rvs=lambda size, random_state: power.rvs(size, random_state) ** (1 / a),
    )


def lindley(theta):
    w = theta / (1 + theta)  # the weight of the exponential in a mixture with a gamma
    one, two = (stats.gamma(shape, scale=1 / theta) for shape in (1, 2))
    return SimpleNamespace(
        logpdf=lambda x: np.log(w * one.pdf(x) + (1 - w) * two.pdf(x)),
        cdf=lambda x: w * one.cdf(x) + (1 - w) * two.cdf(x),
        rvs=lambda size, random_state: random_state.gamma(
            1 + (random_state.random(size) > w), 1 / theta
        ),
    )


def von_mises(mu, kappa):
    law = stats.vonmises(kappa, mu)
    return SimpleNamespace(
        logpdf=law.logpdf, cdf=lambda x: law.cdf(x) - law.cdf(-np.pi), rvs=law.rvs
    )


def extreme_value(mu, sigma, xi):
    return stats.genextreme(-xi, mu, sigma)


def excess(sigma, xi):
    return stats.genpareto(xi, 0, sigma)


def gig(p, a, b):
    law = stats.geninvgauss(p, np.sqrt(a * b), 0, np.sqrt(b / a))

    def cdf(x):  # SciPy's own integrates to 1e-8 only
        return integrate.quad_vec(lambda t: x * law.pdf(x * t), 0, 1, epsrel=1e-13)[0]

    return SimpleNamespace(logpdf=law.logpdf, cdf=cdf, rvs=law.rvs)


class Row(NamedTuple):
    law: Any  # takes the parameters in the catalogue's order
    truth: tuple
    closed_form: bool
    status: str
    fixed: Any = None  # what SciPy's `fit` must hold, to fit the same family


LOC, BOTH = {"floc": 0}, {"floc": 0, "fscale": 1}
SHOWN, FOUND = "global", "best_found"
# fmt: off
ROWS = {
    "normal": Row(stats.norm, (1.5, 2), True, SHOWN, {}),
    "half_normal": Row(lambda s: stats.halfnorm(0, s), (2,), True, SHOWN, LOC),
    "lognormal": Row(lambda m, s: stats.lognorm(s, 0, np.exp(m)), (0.7, 0.6), True, SHOWN, LOC),
    "skew_normal": Row(lambda m, s, a: stats.skewnorm(a, m, s), (1, 2, 3), False, FOUND, {}),
    "exponential": Row(lambda r: stats.expon(0, 1 / r), (2.5,), True, SHOWN, LOC),
    "erlang": Row(lambda k, r: stats.gamma(k, 0, 1 / r), (4, 1.5), False, FOUND),
    "gamma": Row(lambda a, r: stats.gamma(a, 0, 1 / r), (2.5, 1.5), False, SHOWN, LOC),
    "inverse_gamma": Row(lambda a, s: stats.invgamma(a, 0, s), (3.5, 2), False, SHOWN, LOC),
    "chi_squared": Row(stats.chi2, (4.5,), False, SHOWN, BOTH),
    "beta": Row(stats.beta, (2.5, 4), False, SHOWN, BOTH),
    "kumaraswamy": Row(kumaraswamy, (2.5, 4), False, FOUND),
    "uniform": Row(lambda a, b: stats.uniform(a, b - a), (-1, 3), True, SHOWN, {}),
    "pareto": Row(lambda a, m: stats.pareto(a, 0, m), (2.5, 3), True, SHOWN, LOC),
    "lomax": Row(lambda a, s: stats.lomax(a, 0, s), (1.5, 3), False, FOUND, LOC),
    "beta_prime": Row(lambda a, b, s: stats.betaprime(a, b, 0, s), (3, 2, 2), False, FOUND, LOC),
    "laplace": Row(stats.laplace, (1.5, 2), True, SHOWN, {}),
    "generalised_normal": Row(lambda m, s, b: stats.gennorm(b, m, s), (1, 2, 3), False, FOUND, {}),
    "logistic": Row(stats.logistic, (1.5, 2), False, SHOWN, {}),
    "log_logistic": Row(lambda s, c: stats.fisk(c, 0, s), (2, 3.5), False, SHOWN, LOC),
    "cauchy": Row(stats.cauchy, (1.5, 2), False, FOUND, {}),
    "student_t": Row(lambda m, s, nu: stats.t(nu, m, s), (1.5, 2, 3), False, FOUND, {}),
    "rayleigh": Row(lambda s: stats.rayleigh(0, s), (2,), True, SHOWN, LOC),
    "maxwell": Row(lambda s: stats.maxwell(0, s), (2,), True, SHOWN, LOC),
    "nakagami": Row(lambda m, w: stats.nakagami(m, 0, np.sqrt(w)), (2.5, 3), False, SHOWN, LOC),
    "rice": Row(lambda nu, s: stats.rice(nu / s, 0, s), (4, 1.5), False, FOUND, LOC),
    "weibull": Row(lambda k, s: stats.weibull_min(k, 0, s), (1.7, 3), False, SHOWN, LOC),
    "gumbel": Row(stats.gumbel_r, (1.5, 2), False, SHOWN, {}),
    "generalised_extreme_value": Row(extreme_value, (1.5, 2, 0.2), False, "local", {}),
    "generalised_pareto": Row(excess, (2, -0.2), False, "local", LOC),
    "gompertz": Row(lambda eta, b: stats.gompertz(eta, 0, 1 / b), (0.4, 1.5), False, FOUND, LOC),
    "inverse_gaussian": Row(lambda m, s: stats.invgauss(m / s, 0, s), (2, 5), True, SHOWN, LOC),
    "generalised_inverse_gaussian": Row(gig, (0.7, 0.5, 1.5), False, SHOWN),
    "levy": Row(lambda c: stats.levy(0, c), (2,), True, SHOWN, LOC),
    "lindley": Row(lindley, (0.7,), True, SHOWN),
    "von_mises": Row(von_mises, (2, 3), False, SHOWN),
    "bernoulli": Row(stats.bernoulli, (0.3,), True, SHOWN),
    "binomial": Row(stats.binom, (20, 0.45), False, FOUND),
    "poisson": Row(stats.poisson, (3.5,), True, SHOWN),
    "geometric": Row(lambda p: stats.geom(p, loc=-1), (0.3,), True, SHOWN),
    "negative_binomial": Row(stats.nbinom, (2.5, 0.3), False, FOUND),
    "beta_binomial": Row(stats.betabinom, (12, 2.5, 1.5), False, "boundary"),
    "beta_geometric": Row(lambda a, b: stats.betanbinom(1, a, b), (2.5, 4), False, FOUND),
}
# fmt: on
# The likelihood has no slope in these, so they are held to an order statistic or to every integer.
ORDER = {"uniform": {"a": min, "b": max}, "pareto": {"x_m": min}, "laplace": {"mu": np.median}}
WHOLE = {"erlang": "k", "binomial": "n"}
each_family = pytest.mark.parametrize("name", ROWS)


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def sample(name):
    return ROWS[name].law(*ROWS[name].truth).rvs(size=301, random_state=np.random.default_rng(1))


def loglik(name, x, params):
    law = ROWS[name].law(*(params[key] for key in sd.families.get(name).params))
    return log_density(law, x).sum()


def test_the_battery_covers_the_catalogue():
    scalar = [name for name in sd.families.names() if not sd.families.get(name).has_arrays]
    assert sorted(ROWS) == sorted(scalar)


@each_family
def test_density_and_cdf_are_scipys(name):
    d, row, x = derived(name), ROWS[name], sample(name)
    law, params = row.law(*row.truth), dict(zip(d.family.params, row.truth, strict=True))
    assert_allclose(d.module.logpdf(x, **params), log_density(law, x), rtol=1e-12, atol=1e-12)
    assert_allclose(d.module.distribution(**params).cdf(x), law.cdf(x), rtol=1e-9)


@each_family
def test_the_estimate_and_its_errors_are_those_of_scipys_density(name):
    x = sample(name)
    fit = derived(name).fit(x)
    assert fit.loglik == pytest.approx(loglik(name, x, fit.params), rel=1e-12)
    for key, statistic in ORDER.get(name, {}).items():
        assert fit.params[key] == statistic(x)
    rough = [
        *ORDER.get(name, ()),
        *(k for k, d in derived(name).family.params.items() if d.integer),
    ]
    if smooth := {key: value for key, value in fit.params.items() if key not in rough}:
        peak, cov = float_peak(lambda **free: loglik(name, x, fit.params | free), smooth)
        rows = [list(fit.params).index(key) for key in smooth]
        errors = np.sqrt(cov.diagonal())
        assert smooth == pytest.approx(peak, rel=1e-8)
        assert_allclose([fit.stderr[key] for key in smooth], errors, rtol=1e-5)
        assert_allclose(
            (fit.cov[np.ix_(rows, rows)] - cov) / np.outer(errors, errors), 0, atol=2e-5
        )


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row.fixed is not None])
def test_scipys_own_fit_is_no_higher(name):
    row, x = ROWS[name], sample(name)
    family = row.law(*row.truth).dist
    with np.errstate(all="ignore"):
        rival = family.logpdf(x, *family.fit(x, **row.fixed)).sum()
    assert derived(name).fit(x).loglik >= rival - 1e-12 * abs(rival)


@pytest.mark.parametrize("name", WHOLE)
def test_no_other_integer_is_higher(name):
    x = sample(name)

    def profile(n):
        other = {"lambda": n / x.mean()} if name == "erlang" else {"p": min(x.mean() / n, 1)}
        return loglik(name, x, {WHOLE[name]: n} | other)

    fit = derived(name).fit(x)
    assert fit.params[WHOLE[name]] == max(range(1, 100), key=profile)
    assert np.isnan(fit.stderr[WHOLE[name]])


@each_family
def test_closed_form_and_status_are_as_expected(name):
    d, row = derived(name), ROWS[name]
    assert (d.closed_form, d.fit(sample(name)).status) == (row.closed_form, row.status)


COSTLY = ("generalised_inverse_gaussian", "generalised_extreme_value", "skew_normal", "beta_prime")


@pytest.mark.parametrize("name", [slow(name) if name in COSTLY else name for name in ROWS])
def test_the_derivation_verifies(name):
    verification = derived(name).verify()
    assert verification.ok, str(verification)
