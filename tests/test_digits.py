"""Data on which floats lose digits unseen, held to mpmath. benchmarks/digits.py sweeps for more."""

import numpy as np
import pytest
from conftest import derived, exact_peak, mp

from symdens.runtime import special

log = mp.log
# fmt: off
LOGPDF = {
    "cauchy": lambda x, mu, s: -log(mp.pi * s * (1 + ((x - mu) / s) ** 2)),
    "gamma": lambda x, a, b: a * log(b) + (a - 1) * log(x) - b * x - mp.loggamma(a),
    "gompertz": lambda x, eta, b: log(b * eta) + b * x - eta * mp.expm1(b * x),
    "von_mises": lambda x, mu, k: k * mp.cos(x - mu) - log(2 * mp.pi * mp.besseli(0, k)),
    "weibull": lambda x, k, s: log(k / s) + (k - 1) * log(x / s) - (x / s) ** k,
}
# fmt: on


def rng(seed):
    return np.random.default_rng(seed)


def total(logpdf, x, *params):
    values, counts = (each.tolist() for each in np.unique(x, return_counts=True))
    return mp.fsum(n * logpdf(mp.mpf(v), *params) for v, n in zip(values, counts, strict=True))


def assert_twelve_digits(name, x):
    fit = derived(name).fit(x)
    params, _, height = exact_peak(lambda **at: total(LOGPDF[name], x, *at.values()), fit.params)
    assert fit.params == pytest.approx(params, rel=1e-12, abs=0)
    assert fit.loglik == pytest.approx(height, rel=1e-10)


@pytest.mark.parametrize("name", ["gamma", "von_mises"])
def test_the_sum_of_many_ties_does_not_drift(name):
    for centre in np.linspace(0.3, 0.5, 6):
        gap = 0.11 if name == "von_mises" else 0.11 * centre
        assert_twelve_digits(name, np.repeat([centre - gap, centre + gap], 4999))


def test_a_formula_that_magnifies_an_iterated_unknowns_error_is_audited():
    for offset in range(20, 200, 15):
        assert_twelve_digits("gompertz", offset + rng(0).normal(size=8))


@pytest.mark.parametrize("x", [[3e-300, 1e5, 1e22, 1e23, 1e90], [1e-200, 1e-150, 1e-99, 1e250]])
def test_a_change_of_units_spares_the_extremes(x):
    assert_twelve_digits("weibull", x)


def test_a_cluster_far_tighter_than_the_quartiles_is_resolved():
    # Half of the data are in it, so the likelihood is nearly level and floats are not enough.
    near = [-5.9, -5.7, -3.5, -3.4, -3.3, -1.5, -1.4, -1.1, 0.1, 0.2, 0.5, 0.6]
    far = [3.6, 4.1, 5.1, 5.6, 7.2, 7.9, 8.1, 8.4, 9.3, 11.1, 11.6, 11.8]
    assert_twelve_digits("cauchy", 10 ** np.array(near + far))


@pytest.mark.parametrize("seed", range(3))
def test_a_large_integer_beats_its_neighbours(seed):
    x = rng(seed).gamma(2e8, size=12)
    k, mean = derived("erlang").fit(x).params["k"], mp.fsum(x) / len(x)
    below, here, above = (total(LOGPDF["gamma"], x, n, n / mean) for n in (k - 1, k, k + 1))
    assert below < here > above


@pytest.mark.parametrize("seed", range(2))
def test_an_integer_on_its_edge_beats_the_next(seed):
    x = 1_500_000_000 - rng(seed).binomial(40, 0.12, 24)

    def profile(n):
        p = mp.fsum(x.tolist()) / len(x) / n
        return total(lambda v: log(mp.binomial(n, v) * p**v * (1 - p) ** (n - v)), x)

    n = derived("binomial").fit(x).params["n"]
    assert profile(n - 1) < profile(n) > profile(n + 1)


def test_logpdf_is_right_at_one_cancelling_point_among_many():
    x = np.append([0, 1e15, 1e30], np.arange(5000))
    found = derived("poisson").module.logpdf(x, lambda_=1e15)
    assert found[1] == pytest.approx(-18.18832673066, rel=1e-12)


@pytest.mark.parametrize("point", [(0, 2), (-0.7, 0.01), (3.2, 150)])
@pytest.mark.parametrize("times", [1, 2])
def test_bessel_k_has_its_derivatives_by_the_order(point, times):
    with mp.workdps(25):
        found = special.differentiate(mp, "besselk", (times, 0), *point)
        expected = mp.diff(mp.besselk, point, (times, 0))
        assert abs(found - expected) < 1e-20 * mp.besselk(*point)


def test_data_over_hundreds_of_decades_are_searched_in_each_part():
    """The search near the median ends lower than the mixture's own member."""
    x = np.append(10 ** rng(0).uniform(-1, 1, 3), 10 ** rng(1).uniform(60, 200, 9))
    fit = derived("lomax").fit(x)

    def loglik(alpha, scale):
        return mp.fsum(log(alpha / scale) - (alpha + 1) * mp.log1p(mp.mpf(v) / scale) for v in x)

    def profile(scale):
        return loglik(len(x) / mp.fsum(mp.log1p(mp.mpf(v) / scale) for v in x), scale)

    assert fit.loglik >= max(profile(mp.mpf(10) ** k) for k in range(-5, 205))
    assert fit.loglik == pytest.approx(float(loglik(*fit.params.values())), rel=1e-12)


@pytest.mark.parametrize("xi", [-0.3, -0.7, -0.9, -1.1])
def test_the_last_float_inside_a_moving_end_has_its_density(xi):
    module, end = derived("generalised_pareto").module, -1 / mp.mpf(xi)
    for x in np.nextafter(float(end), [0, float(end), 9]):
        right = (-1 / mp.mpf(xi) - 1) * log(1 + mp.mpf(xi) * x) if x < end else -np.inf
        assert module.logpdf(x, sigma=1, xi=xi) == pytest.approx(float(right), rel=1e-12)
        assert module.loglik([x], sigma=1, xi=xi) == pytest.approx(float(right), rel=1e-12)
