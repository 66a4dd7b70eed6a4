"""Parzen estimates, against plain sums of kernels that are written out here."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pytest
from conftest import slow
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import symdens as sd

KERNELS = {
    "gaussian": stats.norm.pdf,
    "box": lambda u: 1.0 * (abs(u) <= 0.5),
    "epanechnikov": lambda u: 0.75 * np.maximum(1 - u * u, 0),
    "cosine": lambda u: np.pi / 4 * np.cos(np.pi / 2 * u) * (abs(u) <= 1),
    "laplace": stats.laplace.pdf,
    "gumbel": lambda u: stats.gumbel_r.pdf(np.maximum(u, -50)),
}
HALF = stats.halfnorm
RULES = ["silverman", "scott", "sj", "isj", "lscv"]
SHAPES = {
    "plain": lambda z: z,
    "rounded": lambda z: z.round(1),
    "sorted": lambda z: np.sort(z, axis=0),
    "offset": lambda z: z + 1e9,
    "heavy": lambda z: z / np.roll(z, 3),
    "two values": lambda z: np.where(z > 0, 0.0137, 0.91),
    "far apart": lambda z: z + 1e12 * (np.roll(z, 3) > 1),
}


@cache
def derived(name):
    own = {"laplace": {"mu": 0, "b": 1}, "gumbel": {"mu": 0, "beta": 1}}
    return sd.derive_parzen(sd.families.get(name)(**own[name]) if name in own else name)


def fit(data, *h, kernel="gaussian", **options):
    return derived(kernel).fit(data, *h, **options)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def plain(kernel, x, points, h, weights=None):
    x, points = (np.reshape(each, (len(each), -1)) for each in (x, points))
    terms = ((KERNELS[kernel]((x - each) / h) / h).prod(1) for each in points)
    return np.array([np.average(each, weights=weights) for each in terms])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kernel", "size"), [*((name, 1) for name in KERNELS), ("gaussian", 2), ("box", 2)]
)
def test_the_error_keeps_to_the_tolerance(kernel, size, shape):
    x, h = SHAPES[shape](normal(20_000 // size**2, size)), np.array([0.2, 0.3][:size])
    points = x[:3000] + (normal(3000, size, seed=1) / 3).round(1)
    for weights in None, np.random.default_rng(2).random(len(x)) ** 4:
        exact = plain(kernel, x, points[::100], h, weights)
        for tol in 0, 1e-3, 1e-6:
            found = fit(x, h, kernel=kernel, tol=tol, weights=weights).pdf(points)[::100]
            assert_allclose(found, exact, rtol=1e-10, atol=(tol or 1e-15) * exact.max())


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-9])
def test_the_bound_holds_wherever_a_tie_lies_in_its_bin(tol):
    points = np.linspace(-5, 7, 500)
    for place in np.random.default_rng(0).uniform(1, 2, 30):
        found = fit(np.append(np.full(50_000, place), 0), 1, tol=tol).pdf(points)
        exact = plain("gaussian", [place, 0], points, 1, [50_000, 1])
        assert_allclose(found, exact, rtol=0, atol=tol * exact.max())


def test_a_large_sample_keeps_its_counts():
    x, points = np.repeat([0.1234, 0.7, 2.5], 400_000), np.linspace(-1, 4, 200)
    exact = plain("gaussian", x[::400_000], points, 0.3)
    assert_allclose(fit(x, 0.3, tol=1e-5).pdf(points), exact, rtol=0, atol=1e-5 * exact.max())


@pytest.mark.parametrize(("kernel", "tol"), [("gaussian", 1e-4), ("gumbel", 1e-4), ("cosine", 0)])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_grid_holds_the_estimate_and_its_mass(kernel, tol, size):
    x, counts = normal(4000 if tol else 300, size), [60, 50, 40][:size]
    axes, values = fit(x, 0.6, kernel=kernel, tol=tol).grid(counts)
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, size)
    some = np.argsort(values.ravel())[-1 :: -(values.size // 30)]
    exact = plain(kernel, x, points[some], 0.6)
    assert_allclose(values.ravel()[some], exact, rtol=0, atol=(tol or 1e-14) * exact.max())
    assert values.sum() * np.prod([np.diff(a)[0] for a in axes]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("size", [1, 2, 10])
def test_the_logarithm_is_right_far_out(size):
    x = normal(3000, size)
    points = np.outer(np.append(np.linspace(-8, 8, 200), [30, -500, 1e6]), np.ones(size))
    terms = stats.norm.logpdf(points[:, None], x, 0.3).sum(2)
    exact = special.logsumexp(terms, 1) - np.log(len(x))
    assert_allclose(fit(x, 0.3).logpdf(points), exact, rtol=1e-13, atol=1e-6)
    assert_allclose(fit(x, 0.3, tol=0).logpdf(points), exact, rtol=1e-13, atol=1e-11)


def test_the_box_includes_its_edges():
    x = np.repeat(np.arange(50.0), 1000)
    assert_allclose(fit(x, 2, kernel="box").pdf(np.tile([0, 7, 7.5], 500))[:3], [0.02, 0.03, 0.02])


def test_one_point_and_collinear_data_are_fine():
    assert fit([3], 2).pdf(4) == pytest.approx(stats.norm.pdf(4, 3, 2))
    line = np.outer(normal(50), [1, 2])
    assert_allclose(fit(line, 0.5).pdf([[0, 1]]), plain("gaussian", line, [[0, 1]], 0.5))


def test_memory_is_not_that_of_all_pairs():
    estimate, points = fit(normal(8000, 4), 1, tol=0), normal(2000, 4)
    tracemalloc.start()
    estimate.pdf(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 2000  # an eighth of their floats


def test_points_keep_their_shape_and_their_gaps():
    found = fit([0, 1], 1).pdf([[0, np.nan], [np.inf, 1]])
    assert_allclose(found, [[0.3204565, np.nan], [0, 0.3204565]], rtol=1e-6)
    assert fit([0, 1], 1).pdf([]).shape == (0,) and np.ndim(fit([[0, 1]], 1).pdf([0, 0])) == 0


def test_an_estimate_keeps_its_own_data_and_pickles():
    estimate = fit(x := normal(100), bounds=(-9, None))
    before, x[:] = estimate.pdf(0), 0
    assert pickle.loads(pickle.dumps(estimate)).pdf(0) == before


@pytest.mark.parametrize("bounds", [None, (0, None), (None, 1), (0, 1)])
@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.7), ("box", 0.3), ("gumbel", 0.1)])
def test_an_estimate_is_a_distribution_within_its_bounds(kernel, h, bounds):
    x, weights = np.random.default_rng(0).beta(0.7, 2, 40), np.arange(1, 41)
    estimate = fit(x, h, kernel=kernel, bounds=bounds, weights=weights, tol=0)
    lo, hi = (
        far if end is None else end for end, far in zip(bounds or [None] * 2, (-6, 7), strict=True)
    )
    grid = np.linspace(lo, hi, 100_001)
    images = [grid] + [2 * end - grid for end in bounds or () if end is not None]
    if bounds == (0, 1):
        images = [sign * grid + 2 * k for sign in (1, -1) for k in range(-4, 5)]
    density = estimate.pdf(grid)
    exact = sum(plain(kernel, x, each[7::9000], h, weights) for each in images)
    assert_allclose(density[7::9000], exact, rtol=1e-10, atol=1e-14)

    slop = 1e-3 if kernel == "box" else 1e-7
    below = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert_allclose(estimate.cdf(grid[::100]), below[::100], atol=slop)
    assert below[-1] == pytest.approx(1, abs=slop)
    mean, square, entropy = (
        np.trapezoid(each, grid)
        for each in (grid * density, grid**2 * density, special.entr(density))
    )
    found = estimate.mean(), estimate.var(), estimate.entropy()
    assert found == pytest.approx((mean, square - mean**2, entropy), abs=10 * slop)
    assert_allclose(estimate.cdf(estimate.ppf([0.01, 0.6])), [0.01, 0.6], atol=1e-12)
    assert stats.kstest(estimate.rvs(5000, 0), estimate.cdf).pvalue > 1e-4


def test_bounds_reflect_on_each_axis():
    x, points = np.random.default_rng(0).random((500, 2)), np.random.default_rng(1).random((50, 2))
    mirrored = np.vstack([x * [a, b] + [0, 1 - b] for a in (1, -1) for b in (1, -1)])
    estimate = fit(x, 0.1, bounds=[(0, None), (None, 1)])
    assert_allclose(estimate.pdf(points), 4 * plain("gaussian", mirrored, points, 0.1), atol=1e-6)
    assert estimate.pdf([-0.01, 0.5]) == 0 and estimate.rvs(1000, 0)[:, 0].min() >= 0


def test_reflection_doubles_the_far_tail_at_a_bound():
    expected = stats.norm.logpdf(100) + np.log(2)
    assert fit([100], 1, bounds=(0, None)).logpdf(0) == pytest.approx(expected, rel=1e-14)


def pairs(x, width, order):
    """The mean over all pairs of the Gaussian's derivative of this even order, in size."""
    u = np.subtract.outer(x, x) / width
    return abs(np.mean(special.eval_hermitenorm(order, u) * stats.norm.pdf(u))) / width ** (
        order + 1
    )


@pytest.mark.parametrize(
    "x", [normal(200), np.exp(normal(300)), normal(300) + 5 * (normal(300, seed=1) > 0)]
)
def test_the_rules_are_their_definitions(x):
    n, spread = len(x), min(x.std(ddof=1), stats.iqr(x) / 1.349)
    robust = min(x.std(ddof=1), stats.iqr(x) / 1.34) * n**-0.2
    pilot = pairs(x, 1.24 * spread * n ** (-1 / 7), 4) / pairs(x, 1.23 * spread * n ** (-1 / 9), 6)

    def sj(h):
        roughness = pairs(x, 1.357 * pilot ** (1 / 7) * h ** (5 / 7), 4) * n / (n - 1)
        return (2 * np.sqrt(np.pi) * n * roughness) ** -0.2 - h

    def isj(h):
        roughness = pairs(x, np.sqrt(2) * h, 14)
        for s in range(6, 1, -1):
            factor = (1 + 0.5 ** (s + 0.5)) / 3 * special.factorial2(2 * s - 1) / np.sqrt(np.pi / 2)
            roughness = pairs(x, np.sqrt(2) * (factor / n / roughness) ** (1 / (3 + 2 * s)), 2 * s)
        return (2 * np.sqrt(np.pi) * n * roughness) ** -0.2 - h

    def lscv(h):
        return pairs(x, np.sqrt(2) * h, 0) - 2 * (n * pairs(x, h, 0) - stats.norm.pdf(0) / h) / (
            n - 1
        )

    h = {rule: fit(x, rule).h for rule in RULES}
    assert [h["silverman"], h["scott"]] == pytest.approx([0.9 * robust, 1.06 * robust], rel=1e-12)
    assert h["sj"] == pytest.approx(optimize.brentq(sj, 0.02, 2), rel=1e-3)
    assert isj(h["isj"] * 0.99) > 0 > isj(h["isj"] * 1.01)
    assert lscv(h["lscv"]) <= min(map(lscv, np.geomspace(0.03, 1, 25))) + 1e-7


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_follows_the_units_and_copes_with_awkward_data(rule):
    x = normal(5000)
    h = fit(x, rule).h
    for factor in 1e-200, -3.7, 1e200:
        assert fit(x * factor, rule).h == pytest.approx(h * abs(factor), rel=1e-3)
    for awkward in x + 1e9, np.append(x, [1e15, -1e300]), x.round(1), np.append(x, np.zeros(500)):
        assert fit(awkward, rule).h == pytest.approx(h, rel=0.3)
    assert 0.1 < fit(normal(100_000).round(), rule).h / (0.1 if rule[1] in "ic" else 0.6) < 1.5
    for few in [0, 1], [0] * 99 + [1]:
        assert 0.01 < fit(few, rule).h < 2


def test_a_rule_is_converted_to_the_kernel():
    x = normal(500, 2)
    # The canonical bandwidths of the Epanechnikov and Gaussian kernels, in one and two dimensions.
    assert fit(x[:, 0], kernel="epanechnikov").h / fit(x[:, 0]).h == pytest.approx(
        1.7188 / 0.7764, 1e-4
    )
    assert_allclose(fit(x, kernel="epanechnikov").h / fit(x).h, (9 * 4 * np.pi) ** (1 / 6))
    assert_allclose(fit(x * [1, 100]).h, fit(x).h * [1, 100], rtol=1e-4)


def test_equal_weights_change_no_rule():
    x = normal(300)
    for rule in RULES:
        assert fit(x, rule, weights=np.full(300, 7)).h == pytest.approx(fit(x, rule).h, rel=1e-6)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "empty"),
        ([1, np.nan], {"h": 1}, r"data\[1\] is missing"),
        ([2, 2, 2], {}, "no spread"),
        ([[1, 2], [3, 2]], {}, "no spread in column 1"),
        ([1, 2], {"h": 0}, "positive number"),
        ([1, 2], {"h": -1}, "positive number"),
        ([[1, 2]], {"h": [1, 2, 3]}, "each of the 2 axes"),
        ([1, 2], {"h": "best"}, "silverman"),
        ([1, 2], {"tol": -1}, "share of the peak"),
        ([1, 2], {"weights": [1, -1]}, r"weights\[1\]"),
        ([1, 2], {"weights": [0, 0]}, "Every weight"),
        ([1, 2], {"weights": [1]}, "shape"),
        ([1, 2], {"bounds": (0, 1.5)}, "outside the bounds"),
        ([1, 2], {"bounds": (3, 0)}, "lower"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(sd.DataError, match=message):
        fit(data, **options)


@pytest.mark.parametrize("rule", RULES[2:])
def test_a_rule_sees_through_inexact_ties_and_copies(rule):
    x = normal(20_000)
    for offset in 0, 1e9:
        difference = (x + offset).round(1) - (normal(20_000, seed=1) + offset).round(1)
        expected = fit(difference.round(1), rule).h
        assert fit(difference, rule).h == pytest.approx(expected, rel=0.01)
    x, best = x[:1000], (4 / 3 / 1000) ** 0.2
    assert fit(np.repeat(x, 3), rule).h == pytest.approx(fit(x, rule).h, rel=0.01)
    assert 0.5 < fit(np.random.default_rng(0).choice(x, 1000), rule).h / best < 2


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_moments_follow_the_units(unit):
    assert fit([-unit, unit], unit).std() / unit == pytest.approx(np.sqrt(2))
    folded = fit([0], unit, bounds=(0, None))
    found = folded.mean() / unit, folded.std() / unit, folded.entropy() - np.log(unit)
    assert found == pytest.approx([f() for f in (HALF.mean, HALF.std, HALF.entropy)], rel=1e-9)


def test_distant_values_take_no_digits():
    assert fit([-1e17, 0, 1, 2], 1, weights=[1e-40, 1, 1, 1]).mean() == pytest.approx(1)
    assert fit([1e17], 1).entropy() == pytest.approx(stats.norm.entropy())
    assert stats.kstest(fit([0], 1, bounds=(0, 1e20)).rvs(2000, 0), HALF.cdf).pvalue > 1e-4
    peak = fit(np.zeros((1, 3)), [1e-200, 1e-200, 1e200]).pdf([0, 0, 0])
    assert peak == pytest.approx(1e200 * stats.norm.pdf(0) ** 3)
    with pytest.raises(sd.NoSolutionError, match="too many bandwidths"):
        fit([0, 1e17], 1, bounds=(0, None)).mean()


def test_a_quantile_is_right_or_refused():
    assert fit([1e9], 1e-9).ppf(0.3) == pytest.approx(1e9, abs=1e-6)
    assert fit([0], 1e-308).ppf(0.1) / 1e-308 == pytest.approx(stats.norm.ppf(0.1))
    with pytest.raises(sd.NoSolutionError, match="Keep q between"):
        fit([0], 1).ppf(1e-20)


def test_the_gaps_to_outliers_are_no_steps_of_rounding():
    assert fit(np.concatenate([np.zeros(1000), normal(200), 1e9 * np.arange(1, 5)])).h < 1


@pytest.mark.parametrize("h", [0.3, 1, 40])
@pytest.mark.parametrize("bounds", [(0, 100), (0, None), (None, 100)])
@pytest.mark.parametrize(("kernel", "law"), [("gumbel", stats.gumbel_r), ("gaussian", stats.norm)])
def test_reflection_is_right_in_either_far_tail(kernel, law, bounds, h):
    x, data = np.linspace(0, 100, 21), np.array([50, 57])
    images = [x] + [2 * end - x for end in bounds if end is not None]
    if None not in bounds:
        images = [sign * x + 200 * k for sign in (1, -1) for k in range(-20, 21)]
    with np.errstate(over="ignore"):
        terms = law.logpdf((data[:, None, None] - np.array(images)) / h)
    exact = special.logsumexp(terms, (0, 1)) - np.log(2 * h)
    found = fit(data, h, kernel=kernel, bounds=bounds, tol=0).logpdf(x)
    assert_allclose(found, exact, rtol=1e-12, atol=1e-11)


@pytest.mark.parametrize(
    ("size", "h", "call"), [(3, 0.3, "pdf"), slow(2, 0.5, "logpdf"), slow(1, 4, "cdf")]
)
def test_images_are_summed_in_blocks(size, h, call):
    x, points = (np.random.default_rng(n).random((n, size)) for n in (3, 15_000))
    estimate = fit(x, h, bounds=(0, 1))
    tracemalloc.start()
    found = getattr(estimate, call)(points).ravel()[::500]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6
    images = np.array([sign * x + 2 * k for sign in (1, -1) for k in range(-50, 51)])
    law = stats.norm(images[:, :, None], h)
    terms = law.cdf(points[::500]) - law.cdf(0) if call == "cdf" else law.pdf(points[::500])
    exact = terms.sum(0).prod(2).mean(0)
    assert_allclose(np.exp(found) if call == "logpdf" else found, exact, rtol=0, atol=1e-6)


@pytest.mark.parametrize("rule", RULES[2:])
def test_rows_of_no_weight_change_no_rule(rule):
    x, other = normal(500), normal(500, seed=1)
    pairs = (x, other.round(1)), (x, 0 * x), (x.round(1), other), (np.repeat(x[:250], 2), other)
    for heavy, light in pairs:
        found = fit(np.append(heavy, light), rule, weights=np.repeat([1, 1e-9], 500)).h
        assert found == pytest.approx(fit(heavy, rule).h, rel=0.01)


def test_a_rule_takes_a_few_floats_for_each_observation():
    x = np.random.default_rng(0).normal(size=10**6)
    fit(x[:100], "isj")
    tracemalloc.start()
    h, peak = fit(x, "isj").h, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert h == pytest.approx((4 / 3 / len(x)) ** 0.2, rel=0.03) and peak < 50 * len(x)
