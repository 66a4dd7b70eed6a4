"""Distribution against SciPy and mpmath, from the log-density alone."""

import pickle
from math import inf, nan, pi

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from symdens.runtime.distribution import Distribution
from symdens.runtime.errors import NoSolutionError
from symdens.runtime.interval import Interval

REAL, POSITIVE, UNIT = Interval(), Interval(0, inf), Interval(0, 1)
COUNTS, NATURALS = Interval(0, inf, "[)", integer=True), Interval(1, inf, "[)", integer=True)
LEVELS = np.array([1e-12, 1e-8, 1e-4, 0.013, 0.21, 0.47, 0.77, 0.993, 1 - 1e-4, 1 - 1e-8])

CONTINUOUS = {
    "normal": stats.norm(),
    "narrow": stats.norm(100, 0.1),
    "offset": stats.norm(1e9, 1),
    "huge units": stats.norm(3e200, 1e200),
    "tiny units": stats.norm(3e-200, 1e-200),
    "huge gamma": stats.gamma(2, scale=1e200),
    "tiny gamma": stats.gamma(0.5, scale=1e-200),
    "two poles": stats.beta(0.3, 0.2),
    "strong pole": stats.gamma(0.05),
    "pole at five": stats.gamma(0.05, loc=5),
    "offset exponential": stats.expon(1e9),
    "uniform": stats.uniform(2, 3),
    "cauchy": stats.cauchy(3, 2),
    "levy": stats.levy(),
    "pareto": stats.pareto(0.3),
    "t": stats.t(0.5),
    "lognormal": stats.lognorm(3),
    "laplace": stats.laplace(0.7, 2),
    "triangular": stats.triang(0.3),
    "cusp": stats.gennorm(0.5, loc=1.7),
    "gumbel": stats.gumbel_r(1000, 2),
    "gompertz": stats.gompertz(0.01),
    "reflected weibull": stats.weibull_max(0.7, loc=-2),
}
DISCRETE = {
    "bernoulli": stats.bernoulli(0.3),
    "binomial": stats.binom(5000, 0.4),
    "poisson": stats.poisson(3.5),
    "geometric": stats.geom(1e-6),
    "negative binomial": stats.nbinom(0.4, 0.001),
    "all integers": stats.dlaplace(0.002, loc=-40),
    "uniform integers": stats.randint(-5, 10**7),
}
ORACLES = CONTINUOUS | DISCRETE


def imitate(oracle, hints=()):
    lo, hi = map(float, oracle.support())
    if hasattr(oracle, "pmf"):
        return Distribution(oracle.logpmf, Interval(lo, hi, "[]", integer=True), hints)
    return Distribution(oracle.logpdf, Interval(lo, hi), hints)


def yule_simon(rho):
    """Written with gammaln, which cancels to noise beyond 1e8 and to nonsense beyond 1e16."""
    constant = np.log(rho) + special.gammaln(rho + 1)
    return Distribution(
        lambda k: constant + special.gammaln(k) - special.gammaln(k + rho + 1), NATURALS
    )


@pytest.mark.parametrize("name", ORACLES)
def test_mass_and_both_tails_match_scipy(name):
    oracle = ORACLES[name]
    d, x = imitate(oracle), oracle.ppf(LEVELS)
    assert d.mass() == pytest.approx(1, abs=1e-11)
    assert_allclose(d.cdf(x), oracle.cdf(x), atol=1e-11, rtol=0)
    assert_allclose(d.cdf(x), oracle.cdf(x), rtol=1e-7, atol=1e-16)
    assert_allclose(d.sf(x), oracle.sf(x), rtol=1e-7)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_quantiles_match_scipy(name):
    assert_allclose(imitate(ORACLES[name]).ppf(LEVELS), ORACLES[name].ppf(LEVELS), rtol=1e-7)


@pytest.mark.parametrize("name", DISCRETE)
def test_integer_quantiles_invert_the_cdf_exactly(name):
    d, k = imitate(ORACLES[name]), ORACLES[name].ppf(LEVELS[2:-1])
    assert_array_equal(d.ppf(d.cdf(k)), k)
    assert_array_equal(d.cdf(k + 0.5), d.cdf(k))


@pytest.mark.parametrize(
    "name", ["offset", "two poles", "pole at five", "lognormal", "cusp", "gumbel", "poisson"]
)
def test_moments_match_scipy(name):
    oracle = ORACLES[name]
    d = imitate(oracle)
    expected = [oracle.mean(), oracle.var(), oracle.entropy()]
    assert_allclose([d.mean(), d.var(), d.entropy()], expected, rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_std_survives_where_the_variance_does_not(unit):
    assert imitate(stats.norm(0, unit)).std() / unit == pytest.approx(1, rel=1e-11)


@pytest.mark.parametrize(
    ("d", "mean", "var"),
    [
        (Distribution(lambda x: -np.log1p(x * x), REAL), nan, nan),
        (imitate(stats.levy()), inf, inf),
        (imitate(stats.levy_l()), -inf, inf),
        (imitate(stats.t(2, loc=1)), 1, inf),
        (imitate(stats.pareto(1.01)), 101, inf),
        (imitate(stats.pareto(2.01)), 2.01 / 1.01, stats.pareto.var(2.01)),
        (yule_simon(1), inf, inf),
        (yule_simon(2), 2, inf),
    ],
)
def test_a_moment_is_finite_only_if_it_converges(d, mean, var):
    assert_allclose([d.mean(), d.var()], [mean, var], rtol=1e-8)


def test_expectation_takes_signs_jumps_and_logarithms():
    normal, beta = imitate(stats.norm()), imitate(stats.beta(0.3, 0.2))
    assert normal.expect(np.cos) == pytest.approx(np.exp(-0.5), rel=1e-11)
    assert normal.expect(np.exp) == pytest.approx(np.exp(0.5), rel=1e-11)
    assert normal.expect(lambda x: x > 1.3) == pytest.approx(stats.norm.sf(1.3), rel=1e-11)
    assert beta.expect(lambda x: np.log1p(-x)) == pytest.approx(special.psi(0.2) - special.psi(0.5))
    assert beta.expect(lambda x: 1 / x) == inf


@pytest.mark.parametrize(
    ("logpdf", "support", "mass"),
    [
        (lambda x: -x * x / 2, REAL, np.sqrt(2 * pi)),
        (lambda x: 0.0, Interval(-1, 2), 3),
        (lambda x: 1e6 * (np.cos(x - 1) - 1), Interval(-pi, pi), 2 * pi * special.i0e(1e6)),
        (lambda x: -0.7 * np.log(1 - x**2.5), UNIT, special.beta(0.4, 0.3) / 2.5),
        (lambda x: -x - 0.7 * np.log(1 - np.exp(-x)), POSITIVE, 1 / 0.3),
        (lambda x: np.log((x > 3) & (x < 4.5), dtype=float), REAL, 1.5),
        (lambda k: np.where(k % 2, -inf, -k / 1000), COUNTS, -1 / np.expm1(-0.002)),
        (lambda k: -np.log1p(k * k), Interval(integer=True), pi / np.tanh(pi)),
        (lambda x: -np.log(x), UNIT, inf),
        (lambda x: -np.log1p(-x), UNIT, inf),
        (lambda x: -np.log1p(x * x) / 2, REAL, inf),
        (lambda x: -x, REAL, inf),
        (lambda x: x * x, REAL, inf),
        (lambda k: -np.log(k), NATURALS, inf),
        (lambda x: -inf, REAL, 0),
    ],
)
def test_mass_is_that_of_the_formula_as_given(logpdf, support, mass):
    assert Distribution(logpdf, support).mass() == pytest.approx(mass, rel=1e-9)


def test_moments_reach_into_a_tail_that_is_extrapolated_early():
    d = Distribution(lambda x: np.log(0.3 / 5.29) - 0.7 * np.log(1 - x / 5.29), Interval(0, 5.29))
    oracle = stats.beta(1, 0.3, scale=5.29)
    expected = [oracle.mean(), oracle.var(), oracle.entropy(), oracle.sf(5.28)]
    assert_allclose([d.mean(), d.var(), d.entropy(), d.expect(lambda x: x > 5.28)], expected)


@pytest.mark.parametrize("hints", [(), (0.3, 0.31, 0.8, -4, 1e300, nan)])
def test_jumps_are_found_with_or_without_hints(hints):
    oracle = stats.rv_histogram(([1, 5, 0, 2], [0, 0.3, 0.31, 0.8, 1]), density=True)
    x = np.linspace(0, 1, 201)
    assert_allclose(imitate(oracle, hints).cdf(x), oracle.cdf(x), atol=1e-11, rtol=0)


@pytest.mark.parametrize("centres", [(0, 1000), (-50, 70), (1000, 1030), (1, 1e7)])
def test_both_modes_of_a_mixture_are_found(centres):
    d = Distribution(lambda x: np.logaddexp(*(stats.norm.logpdf(x, c) for c in centres)), REAL)
    assert d.mass() == pytest.approx(2, abs=1e-11)
    assert_allclose(d.ppf([0.25, 0.75]), centres, atol=1e-8, rtol=0)


def test_a_hint_reveals_a_needle_on_a_broad_density():
    def logpdf(x):
        return np.logaddexp(stats.cauchy.logpdf(x), stats.norm.logpdf(x, 3.3, 1e-7))

    assert Distribution(logpdf, REAL, [3.3]).mass() == pytest.approx(2, abs=1e-11)


@pytest.mark.parametrize("oracle", [stats.gamma(1e8), stats.poisson(1e9)])
def test_a_noisy_formula_is_integrated_to_its_own_accuracy(oracle):
    d, x = imitate(oracle), oracle.ppf([0.01, 0.4, 0.9])
    assert d.mass() == pytest.approx(1, abs=1e-5)
    assert_allclose(d.cdf(x), oracle.cdf(x), atol=1e-6)
    assert d.std() == pytest.approx(oracle.std(), rel=1e-6)


def test_power_law_sums_match_mpmath():
    zipf, k = Distribution(lambda k: -1.5 * np.log(k), NATURALS), [1, 7, 900, 10**5, 10**20]
    assert zipf.mass() == pytest.approx(special.zeta(1.5), rel=1e-12)
    expected = [float(mpmath.zeta(1.5, n + 1) / mpmath.zeta(1.5)) for n in k]
    assert_allclose(zipf.sf(k), expected, rtol=1e-11)
    expected = [float(n * mpmath.beta(n, 1.5)) for n in k[:-1]]
    assert_allclose(yule_simon(0.5).sf(k[:-1]), expected, rtol=1e-8)


def test_a_point_mass_has_no_spread():
    d = imitate(stats.bernoulli(0))
    assert [d.mass(), d.mean(), d.var(), d.entropy(), d.cdf(0), d.ppf(0.99)] == [1, 0, 0, 0, 1, 0]
    assert not d.rvs(100, 0).any()


@pytest.mark.parametrize("name", ["normal", "two poles", "pareto", "poisson", "geometric"])
def test_draws_are_quantiles_of_uniforms_inside_the_support(name):
    d = imitate(ORACLES[name])
    x, q = d.rvs(50_000, random_state=1), np.random.default_rng(1).random(50_000)
    assert d.support.contains(x).all()
    assert x.dtype == (np.int64 if name in DISCRETE else np.float64)
    assert_allclose(x, d.ppf(q), rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", ["strong pole", "poisson"])
def test_shapes_and_edge_values_follow_scipy(name):
    oracle = ORACLES[name]
    d, x = imitate(oracle), np.array([[-inf, -1, nan], [2, 2.5, inf]])
    q = [-0.1, 0, 1, 1.1, nan]
    assert_allclose(d.cdf(x), oracle.cdf(x))
    assert_allclose(d.sf(x), oracle.sf(x))
    assert_array_equal(d.ppf(q), oracle.ppf(q))
    assert_array_equal(d.pdf(x)[0], [0, 0, nan])
    assert all(np.isscalar(f(0.5)) for f in (d.pdf, d.logpdf, d.cdf, d.sf, d.ppf))
    assert np.isscalar(d.rvs())
    assert [d.rvs((2, 3)).shape, d.rvs(0).shape, d.cdf([]).shape] == [(2, 3), (0,), (0,)]


def test_construction_evaluates_nothing():
    Distribution(pytest.fail, REAL, [1.0])


def test_a_used_distribution_pickles():
    d = Distribution(np.negative, POSITIVE)
    mean = d.mean()
    assert pickle.loads(pickle.dumps(d)).expect(np.abs) == pytest.approx(mean)


@pytest.mark.parametrize(
    ("logpdf", "support"),
    [
        (lambda x: np.log(1 + np.sin(1e9 * x)), UNIT),
        (lambda x: np.log(x - 0.3), UNIT),
        (lambda x: -0.9 * np.log(np.abs(x - 0.3)), UNIT),
        (lambda x: -(((x - 1e9) * 1e8) ** 2), REAL),
        (lambda x: 0 * x, REAL),
    ],
)
def test_what_cannot_be_integrated_raises(logpdf, support):
    with pytest.raises(NoSolutionError, match="density"):
        Distribution(logpdf, support).cdf(0.5)


def test_a_logarithmic_tail_counts_its_mass_beyond_the_floats():
    d = Distribution(lambda x: -np.log(x) - 2 * np.log(np.log(x)), Interval(2, inf))
    assert d.mass() == pytest.approx(1 / np.log(2), rel=1e-10)


@pytest.mark.parametrize(
    "name", ["offset", "tiny gamma", "two poles", "cauchy", "cusp", "binomial", "geometric"]
)
def test_many_points_get_what_few_do(name):
    d, q = imitate(ORACLES[name]), special.expit(np.random.default_rng(0).normal(0, 4, 40_000))
    x = d.ppf(q)
    assert_allclose(x[:300], d.ppf(q[:300]), rtol=1e-12)
    assert_allclose(d.cdf(x)[:300], d.cdf(x[:300]), rtol=1e-12)
    assert_allclose(d.sf(x)[:300], d.sf(x[:300]), rtol=1e-12)


def test_many_points_keep_the_digits_of_a_tail_that_ends():
    d = Distribution(lambda x: 3 * np.log1p(-np.abs(x)), Interval(-1, 1), [0])
    x = np.geomspace(1e-4, 1, 40_000) - 1
    assert_allclose(d.cdf(x), (1 + x) ** 4 / 2, rtol=1e-10)
