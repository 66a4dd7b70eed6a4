"""What the generated estimators do with hard data, bad data, and data that have no maximum."""

import pickle
import re
import warnings
from functools import cache

import numpy as np
import pytest
from conftest import custom, derived, exact_peak, mp
from scipy import stats

import symdens as sd
from symdens.runtime import blocks

log, exp, pi = mp.log, mp.exp, mp.pi
# fmt: off
LOGPDF = {
    "normal": lambda x, mu, s: -((x - mu) / s) ** 2 / 2 - log(s) - log(2 * pi) / 2,
    "lognormal": lambda x, mu, s: LOGPDF["normal"](log(x), mu, s) - log(x),
    "gamma": lambda x, a, b: a * log(b) + (a - 1) * log(x) - b * x - mp.loggamma(a),
    "beta": lambda x, a, b: (a - 1) * log(x) + (b - 1) * log(1 - x) - log(mp.beta(a, b)),
    "weibull": lambda x, k, s: log(k / s) + (k - 1) * log(x / s) - (x / s) ** k,
    "gumbel": lambda x, mu, s: -(x - mu) / s - exp(-(x - mu) / s) - log(s),
    "logistic": lambda x, mu, s: -log(4 * s * mp.cosh((x - mu) / (2 * s)) ** 2),
    "cauchy": lambda x, mu, s: -log(pi * s * (1 + ((x - mu) / s) ** 2)),
    "inverse_gaussian": lambda x, m, s: log(s / (2 * pi * x**3)) / 2 - s * (x / m - 1)**2 / (2 * x),
    "von_mises": lambda x, mu, k: k * mp.cos(x - mu) - log(2 * pi * mp.besseli(0, k)),
    "lindley": lambda x, t: log(t**2 / (1 + t) * (1 + x)) - t * x,
    "poisson": lambda x, r: x * log(r) - r - mp.loggamma(x + 1),
}
# fmt: on
Z = np.random.default_rng(0).normal(size=20)
Y = np.exp(Z / 2)


def assert_digits(fit, loglik):
    """Eleven digits of each estimate, ten of the log-likelihood and seven of each error."""
    params, stderr, height = exact_peak(loglik, fit.params)
    assert fit.params == pytest.approx(params, rel=1e-11, abs=0)
    assert fit.stderr == pytest.approx(stderr, rel=1e-7, abs=0)
    assert fit.loglik == pytest.approx(height, rel=1e-10)


HARD = {
    **{
        f"{name} at 1e9": 1e9 + Z
        for name in ("normal", "lognormal", "gumbel", "logistic", "cauchy")
    },
    **{
        f"{name} in units of {unit:g}": unit * Y
        for name in ("normal", "gamma", "weibull", "gumbel", "cauchy", "inverse_gaussian")
        for unit in (1e-200, 1e200)
    },
    "gamma at 1e8": 1e8 + Z,
    "gamma of tiny shape": np.exp(-60 * Y),
    "inverse_gaussian at 1e8": 1e8 + Z,
    "beta concentrated": 0.3 + 1e-7 * Z,
    "weibull of shape in the hundreds": 1000 + 2 * Z,
    "weibull at 1e9": 1e9 + Z,
    "von_mises concentrated": 1 + 1e-6 * Z,
    "lindley large": 1e12 * Y,
    "lindley small": 1e-12 * Y,
    "poisson large": np.round(1e15 + 3e7 * Z),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_data_lose_no_digits(case):
    name, points = case.split()[0], [mp.mpf(x) for x in HARD[case]]
    assert_digits(
        derived(name).fit(HARD[case]),
        lambda **at: mp.fsum(LOGPDF[name](x, *at.values()) for x in points),
    )


@cache
def cluster(centre, width):
    return centre + width * np.random.default_rng(1).normal(size=100_000)


def total(term, data):
    with mp.workdps(50):
        return mp.fsum(term(mp.mpf(x)) for x in data.tolist())


def test_a_large_cluster_gives_the_gamma_shape_in_full():
    x = cluster(1e8, 1)
    n, sum_x, sum_log = len(x), total(mp.mpf, x), total(log, x)
    assert_digits(
        derived("gamma").fit(x),
        lambda alpha, beta: (
            n * (alpha * log(beta) - mp.loggamma(alpha)) + (alpha - 1) * sum_log - beta * sum_x
        ),
    )


def test_a_large_cluster_gives_the_concentration_in_full():
    x = cluster(1, 1e-6)
    n, c, s = len(x), total(mp.cos, x), total(mp.sin, x)
    assert_digits(
        derived("von_mises").fit(x),
        lambda mu, kappa: (
            kappa * (c * mp.cos(mu) + s * mp.sin(mu)) - n * log(2 * pi * mp.besseli(0, kappa))
        ),
    )


def test_a_large_cluster_gives_the_weibull_shape_in_full():
    # With logarithms taken about the centre, floats are enough for the profile equation.
    x = cluster(1e9, 1)
    u, fit = np.log1p((x - 1e9) / 1e9), derived("weibull").fit(x)
    shape = fit.params["shape"]

    def slope(k):
        return 1 / k + u.mean() - np.average(u, weights=np.exp(k * u))

    assert slope(shape * (1 - 1e-11)) > 0 > slope(shape * (1 + 1e-11))
    scale = 1e9 + 1e9 * np.expm1(np.log(np.exp(shape * u).mean()) / shape)
    assert fit.params["scale"] == pytest.approx(scale, rel=1e-15)


# The power of the unit that each parameter carries; a family on the real line has a location first.
POWERS = {
    "normal": (1, 1),
    "laplace": (1, 1),
    "uniform": (1, 1),
    "logistic": (1, 1),
    "gumbel": (1, 1),
    "cauchy": (1, 1),
    "student_t": (1, 1, 0),
    "skew_normal": (1, 1, 0),
    "gamma": (0, -1),
    "weibull": (0, 1),
    "log_logistic": (1, 0),
    "nakagami": (0, 2),
    "pareto": (0, 1),
}


@pytest.mark.parametrize("name", POWERS)
def test_the_estimate_follows_the_units(name):
    rng = np.random.default_rng(4)
    x = rng.lognormal(0, 0.5, 150)
    base = derived(name).fit(x)
    for unit in 10 ** rng.uniform(-100, 100, 3):
        fit, factors = derived(name).fit(unit * x), unit ** np.array(POWERS[name], dtype=float)
        for got, expected, digits in (fit.params, base.params, 9), (fit.stderr, base.stderr, 6):
            scaled = np.array([*got.values()]) / factors
            np.testing.assert_allclose(scaled, [*expected.values()], rtol=10.0**-digits)
        assert fit.loglik == pytest.approx(base.loglik - len(x) * np.log(unit), rel=1e-11)


@pytest.mark.parametrize("name", list(POWERS)[:8])
def test_the_estimate_follows_an_offset(name):
    rng = np.random.default_rng(5)
    x = np.round(rng.lognormal(0, 0.5, 150) * 2**16) / 2**16  # so that adding an offset is exact
    base = derived(name).fit(x)
    locations = ["a", "b"] if name == "uniform" else list(base.params)[:1]
    for offset in np.round([1, -1, 1] * 10 ** rng.uniform(2, 10, 3)):
        fit = derived(name).fit(x + offset)
        for key, value in base.params.items():
            shift = offset * (key in locations)
            assert fit.params[key] - shift == pytest.approx(value, abs=1e-9 + abs(shift) * 1e-15)
        assert fit.loglik == pytest.approx(base.loglik, rel=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_the_highest_of_many_cauchy_modes_is_found(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice(rng.uniform(-50, 50, 8), 30) + rng.normal(0, 0.4, 30)
    grid = np.linspace(-55, 55, 22001)
    heights = stats.cauchy.logpdf(x, grid[:, None], 0.1).sum(axis=1)
    assert ((heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])).sum() > 3
    fit = derived("cauchy", "gamma").fit(x, gamma=0.1)
    assert fit.params["mu"] == pytest.approx(grid[heights.argmax()], abs=0.005)
    assert fit.loglik >= heights.max() and fit.status == "best_found"


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("normal", [2, 2, 2], "as sigma runs to 0."),
        ("normal", [0.1] * 7, "as sigma runs to 0."),
        ("lognormal", [3], "as sigma runs to 0."),
        ("laplace", [1, 1], "as b runs to 0."),
        ("logistic", [1, 1], "as s runs to 0."),
        ("gumbel", [1, 1], "as beta runs to 0."),
        ("cauchy", [1, 1, 1, 5], "as gamma runs to 0."),
        ("exponential", [0, 0], "as lambda runs to infinity."),
        ("inverse_gaussian", [3, 3], "as lambda runs to infinity."),
        ("pareto", [2, 2], "as alpha runs to infinity."),
        ("weibull", [3, 3, 3], "as shape runs to infinity."),
        ("von_mises", [1, 1], "as kappa runs to infinity."),
        ("gamma", [3, 3], "as alpha runs to infinity and beta runs to infinity."),
        ("beta", [0.3, 0.3], "as alpha runs to infinity and beta runs to infinity."),
        ("erlang", [2, 2], "as k runs to infinity and lambda runs to infinity."),
        ("lomax", [1, 2, 3, 4], "as alpha runs to infinity and lambda runs to infinity."),
        ("gompertz", [0.1, 0.2, 0.5, 3, 20], "as eta runs to infinity and b runs to 0."),
        ("negative_binomial", [2, 3, 3, 4, 3], "as r runs to infinity and p runs to 1."),
        ("binomial", [0, 1, 9, 2, 14], "as n runs to infinity and p runs to 0."),
        ("student_t", np.linspace(-1, 1, 21), "as nu runs to infinity."),
        ("skew_normal", [0.1, 0.2, 0.3, 0.5, 0.9, 1.5, 3], "as alpha runs to infinity."),
        ("skew_normal", [-0.1, -0.2, -0.3, -0.5, -0.9, -1.5, -3], "as alpha runs to −infinity."),
        ("uniform", [1, 1], "near a = 1, b = 1 it is unbounded"),
        ("cauchy", [1, 5], "level"),  # every point of a half circle is as high
    ],
)
def test_with_no_maximum_the_error_says_what_runs_where(name, data, words):
    with pytest.raises(
        sd.NoSolutionError, match=f"{name} likelihood has no max.*{re.escape(words)}"
    ):
        derived(name).fit(data)


@pytest.mark.parametrize("seed", range(4))
def test_the_skew_normals_inflection_is_not_an_estimate(seed):
    # The normal fit, with alpha = 0, is stationary for any data, and for skewed data no maximum.
    x = np.random.default_rng(seed).normal(size=100)
    fit = derived("skew_normal").fit(x)
    assert fit.params["alpha"] * np.sign(stats.skew(x)) > 0.05
    assert fit.loglik > stats.norm.logpdf(x, x.mean(), x.std()).sum() + 1e-6


def test_an_interior_maximum_of_an_unbounded_likelihood_is_not_called_global():
    x = 5 + stats.weibull_min.rvs(2.5, size=60, random_state=np.random.default_rng(0))
    d = custom(
        "k/s*((x - a)/s)^(k - 1)*exp(-((x - a)/s)^k)",
        "(a, oo)",
        a="real",
        s="positive",
        k="positive",
    )
    fit = d.fit(x)
    assert fit.status in ("local", "best_found")
    assert fit.params["k"] > 1 and fit.params["a"] < x.min()


def test_a_limit_with_a_sharp_edge_is_seen_beyond_a_valley():
    positive = dict.fromkeys("cks", "positive")
    burr = sd.Family(
        "c*k/s*(x/s)^(c - 1)/(1 + (x/s)^c)^(k + 1)", support="positive", params=positive
    )
    rng, statuses = np.random.default_rng(0), []
    derivation = sd.derive_ml(burr)
    for x in [stats.burr12(8, 0.2).rvs(25, random_state=rng) for _ in range(5)][3:]:
        fit = derivation.fit(x)
        limit = stats.pareto(1 / np.log(x / x.min()).mean(), scale=x.min()).logpdf(x).sum()
        assert (fit.status == "local") == (limit > fit.loglik)
        statuses.append(fit.status)
    assert statuses == ["best_found", "local"]


def test_a_maximum_with_higher_ground_elsewhere_is_local():
    x = np.array([1, 1000, 2000, 3000])
    fit = derived("lomax").fit(x)
    assert fit.loglik < stats.expon.logpdf(x, scale=x.mean()).sum()
    assert fit.status == "local" and "lambda runs to infinity" in fit.note and fit.note in str(fit)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("gamma", [1, -0.3, 2], "data[1] is -0.3, but the gamma density needs x > 0."),
        ("gamma", [1, 2, 0, -1], "data[2] is 0, but the gamma density needs x > 0 (2 values"),
        ("gamma", np.r_[np.ones(200_000), -2], "data[200000] is -2,"),
        ("beta", [0.5, 1], "data[1] is 1, but the beta density needs 0 < x < 1."),
        ("pareto", [1, -1], "data[1] is -1,"),
        ("poisson", [1, 2.5], "data[1] is 2.5, but the poisson density needs an integer x ≥ 0."),
        ("poisson", [1] * 999 + [2.5], "data[999] is 2.5,"),
        ("bernoulli", [0, 2], "data[1] is 2,"),
        ("normal", [1, 2, np.nan], "data[2] is missing"),
        ("laplace", [1, None, 2], "data[1] is missing"),
        ("uniform", [1, np.nan, 2], "data[1] is missing"),
        ("normal", np.ma.array([1, 2, 3], mask=[0, 1, 0]), "data[1] is missing"),
        ("normal", [1, np.inf], "data[1] is inf,"),
        ("cauchy", [-np.inf, 1, 2], "data[0] is -inf,"),
        ("normal", [1, "2"], "data[1] is '2', which is not a real number"),
        ("normal", [1, 1j], "data[1] is 1j, which is not a real number"),
        ("normal", [1, 10**400], "past 1.8e308"),
        ("normal", [], "empty"),
        ("normal", 5, "shape ()"),
        ("normal", [[1, 2], [3, 4]], "shape (2, 2)"),
        ("normal", [[1, 2], [3]], "differ in length"),
    ],
)
def test_bad_data_are_named_by_position_and_value(name, data, words):
    with pytest.raises(sd.DataError, match=re.escape(words)):
        derived(name).fit(data)


@pytest.mark.parametrize(
    ("constants", "words"),
    [
        ({}, "n has no value"),
        ({"n": 2}, "data[1] is 3, but the binomial density needs an integer 0 ≤ x ≤ 2."),
        ({"n": 3.5}, "n is 3.5, but the binomial family needs an integer n ≥ 1."),
        ({"n": -1}, "n is -1,"),
        ({"n": np.nan}, "n is nan,"),
        ({"n": "5"}, "n is '5',"),
        ({"n": 5, "p": 0.1}, "p is not expected here"),
    ],
)
def test_bad_constants_are_named_with_their_value(constants, words):
    with pytest.raises(sd.DataError, match=re.escape(words)):
        derived("binomial", "n").fit([1, 3], **constants)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_integers_do_not_wrap(dtype):
    top = np.iinfo(dtype).max
    x = np.array([top // 2, top] * 200, dtype=dtype)
    a, b = float(top // 2), float(top)
    assert derived("poisson").fit(x).params["lambda"] == pytest.approx((a + b) / 2, rel=1e-14)
    assert derived("normal").fit(x).params["sigma"] == pytest.approx((b - a) / 2, rel=1e-14)
    assert derived("half_normal").fit(x).params["sigma"] == pytest.approx(np.hypot(a, b) / 2**0.5)


@pytest.mark.parametrize("form", [tuple, iter, np.float32, lambda x: np.array(x)[:, None]])
def test_any_sequence_of_numbers_is_data(form):
    fit = derived("weibull").fit(form([1, 2, 3, 5, 8, 13]))
    expected = {"shape": 1.32846625523553, "scale": 5.82341178113789}
    assert fit.params == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("name", ["normal", "laplace", "gamma", "weibull", "cauchy", "poisson"])
@pytest.mark.parametrize("offset", [1, 1e9])
def test_a_fit_leaves_the_data_alone_and_warns_of_nothing(name, offset):
    x = offset + np.random.default_rng(6).poisson(9, 2001).astype(float)
    before, module = x.copy(), derived(name).module
    with warnings.catch_warnings(action="error"), np.errstate(all="warn"):
        fit = module.fit(x)
        assert np.isfinite(fit.cov).all()
        module.logpdf([-1e308, -1, 0, 1e-320, 1e308], **fit.params)
        module.score(x, **fit.params)
    assert (x == before).all()


@pytest.mark.parametrize("name", ["normal", "gamma", "weibull", "cauchy"])
def test_the_number_of_threads_changes_no_bit(name, monkeypatch):
    x = np.random.default_rng(7).gamma(3, size=5 * blocks.BLOCK + 17)
    monkeypatch.setattr(blocks, "WORTH_A_THREAD", 0)
    fits = set()
    for threads in (1, 2, 4):
        monkeypatch.setattr(blocks, "THREADS", threads)
        fits.add(repr(derived(name).fit(x)))
    assert len(fits) == 1


@pytest.mark.parametrize("name", ["weibull", "laplace"])
def test_fits_and_derivations_pickle(name):
    d = derived(name)
    fit = d.fit(Y)
    d_copy, fit_copy, function = pickle.loads(pickle.dumps((d, fit, d.fit)))
    assert repr(fit_copy) == repr(d_copy.fit(Y)) == repr(function(Y)) == repr(fit)
    assert fit_copy.distribution.cdf(1.0) == fit.distribution.cdf(1.0)
    assert (d_copy.results, d_copy.steps) == (d.results, d.steps)


@pytest.mark.parametrize(
    ("name", "x", "params", "expected"),
    [
        ("laplace", 900, {"mu": 0, "b": 1}, -900 - np.log(2)),
        ("normal", 1e100, {"mu": 0, "sigma": 1}, -5e199),
        ("logistic", -900, {"mu": 0, "s": 1}, -900),
        ("logistic", 900, {"mu": 0, "s": 1}, -900),
        ("cauchy", 1e200, {"mu": 0, "gamma": 1}, -400 * np.log(10) - np.log(np.pi)),
        ("poisson", 1e15, {"lambda": 1e15}, -18.18832673066),
        ("gamma", 1e15, {"alpha": 1e15 + 1, "beta": 1}, -18.18832673066),
        ("von_mises", 0, {"mu": 0, "kappa": 1e14}, np.log(1e14 / (2 * np.pi)) / 2),
        (
            "skew_normal",
            -40,
            {"xi": 0, "omega": 1, "alpha": 1},
            float(log(2 * mp.npdf(40) * mp.ncdf(-40))),
        ),
        ("poisson", 0, {"lambda": 0}, 0),
        ("poisson", 1.5, {"lambda": 1}, -np.inf),
        ("gamma", -1, {"alpha": 2, "beta": 1}, -np.inf),
    ],
)
def test_the_log_density_holds_far_out(name, x, params, expected):
    assert derived(name).module.logpdf(x, **params) == pytest.approx(expected, rel=1e-12)
