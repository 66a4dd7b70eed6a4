"""Many groups at once, against SciPy and against each group's own fit."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from conftest import derived
from pytest import approx
from scipy import special, stats

import symdens as sd

BURR = sd.Family(
    "a*b*x^(a - 1)/(1 + x^a)^(b + 1)", support="positive", params={"a": "positive", "b": "positive"}
)
CASES = [
    ("normal", stats.norm(1e9, 2)),
    ("gamma", stats.gamma(2, scale=1e-30)),
    ("beta", stats.beta(2, 3)),
    ("weibull", stats.weibull_min(1.5, scale=400)),
    ("logistic", stats.logistic(-50, 3)),
    ("cauchy", stats.cauchy(3, 2)),
    ("student_t", stats.t(4)),
    ("laplace", stats.laplace(2)),
    ("pareto", stats.pareto(3, scale=2)),
    ("von_mises", stats.vonmises(2, 3)),
    ("negative_binomial", stats.nbinom(4, 0.6)),
    (BURR, stats.burr12(2, 3)),
]


def assert_each_alone(d, fits, parts, **known):
    for i, (x, options) in enumerate(parts):
        try:
            alone = d.fit(x, **options, **known)
        except sd.NoSolutionError:
            assert fits.status[i] == "no_maximum" and np.isnan(fits.loglik[i]) and fits.note[i]
            continue
        assert (fits.status[i], fits.n[i]) == (alone.status, approx(alone.n))
        assert fits.loglik[i] == approx(alone.loglik, rel=1e-10)
        assert fits.cov[i] == approx(
            alone.cov, rel=1e-6, abs=1e-9 * np.nanmax(alone.cov), nan_ok=True
        )
        for name, value in alone.params.items():
            assert fits.params[name][i] == approx(value, rel=1e-10, abs=1e-11 * abs(value) ** 0)


@pytest.mark.parametrize(("family", "law"), CASES, ids=lambda each: getattr(each, "name", each))
def test_ragged_weighted_groups_match_their_own_fits(family, law):
    rng = np.random.default_rng(1)
    x, by, w = (
        law.rvs(400, rng),
        rng.choice(8, 400, p=np.arange(2, 10) / 44),
        rng.integers(1, 4, 400),
    )
    fits = derived(family).fit(x, by=by, weights=w)
    assert_each_alone(
        derived(family), fits, [(x[by == i], {"weights": w[by == i]}) for i in range(8)]
    )


@pytest.mark.parametrize("family", ["normal", "gamma", "gumbel", "cauchy", BURR])
def test_ordinary_groups_need_no_fit_of_their_own(family):
    fits = derived(family).fit(stats.lognorm(0.5).rvs((300, 30), np.random.default_rng(0)), axis=1)
    assert not fits._table.alone and np.isfinite(fits.loglik).all()


def test_a_location_with_many_maxima_gets_the_highest():
    x, grid = (
        stats.cauchy(0, 20).rvs((200, 5), np.random.default_rng(0)),
        np.linspace(-0.5, 0.5, 2001),
    )
    fits = derived("cauchy", "gamma").fit(x, axis=1, gamma=0.1)
    trials = (x[:, :, None] + grid).reshape(200, -1, 1)
    assert (fits.loglik >= stats.cauchy.logpdf(x[:, None], trials, 0.1).sum(2).max(1) - 1e-9).all()


def test_any_axis_keeps_the_shape_of_the_rest():
    x = np.random.default_rng(0).normal(size=(3, 20, 4))
    fits = derived("normal").fit(x, axis=1, weights=np.arange(20))
    assert fits.params["mu"] == approx(np.average(x, 1, np.arange(20)))
    assert fits.cov.shape == (3, 4, 2, 2) and fits[2, 1].params["mu"] == approx(
        fits.params["mu"][2, 1]
    )
    x[1, 7, 2] = np.nan
    with pytest.raises(sd.DataError, match=r"data\[1, 7, 2\] is missing"):
        derived("normal").fit(x, axis=1)
    fits = derived("normal").fit(x, axis=-2, nan_policy="omit")
    assert fits.params["sigma"] == approx(np.nanstd(x, 1)) and fits.omitted == 1


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_groups_come_in_the_order_of_their_labels(kind):
    fits = derived("exponential").fit([1, 10, 3, 30, 5], by=kind(["é", "b", "é", "b", "Z"]))
    assert list(fits) == ["Z", "b", "é"] and fits.params["lambda"] == approx([1 / 5, 1 / 20, 1 / 2])
    assert pickle.loads(pickle.dumps(fits))["b"].params == {"lambda": 0.05}


def test_a_group_with_no_answer_harms_no_other():
    x, by = [1, 2, 4, 3, 3, 3, None, 7], ["a", "a", "a", "b", "b", "b", "c", None]
    fits = derived("gamma").fit(x, by=by, nan_policy="omit")
    assert fits.status.tolist() == ["global", "no_maximum", "no_data"] and fits.omitted == 2
    expected = [stats.gamma.fit([1, 2, 4], floc=0)[0], np.nan, np.nan]
    assert fits.params["alpha"] == approx(expected, nan_ok=True)
    assert fits.aic[0] == approx(4 - 2 * fits.loglik[0])
    weighted = derived("gamma").fit(x, by=by, weights=np.full(8, 2.5), nan_policy="omit")
    assert weighted.n.tolist() == [7.5, 7.5, 0]


def test_likelihoods_that_level_off_are_told_together():
    x = stats.poisson(5).rvs((60, 30), np.random.default_rng(0))
    fits = derived("negative_binomial").fit(x, axis=1)
    assert ((fits.status == "no_maximum") == (x.var(1) <= x.mean(1) + 1e-12)).all()


def test_a_hill_below_an_endless_rise_is_found():
    fits = derived("lomax").fit([0.072, 2.005], by=[0, 0])
    assert_each_alone(derived("lomax"), fits, [([0.072, 2.005], {})])


def test_masks_and_long_labels_survive():
    row, d = np.ma.masked_equal([1, 999, 3], 999), derived("normal")
    for data in ([row], da.from_array(row[None])):
        assert d.fit(data, axis=1, nan_policy="omit").params["mu"] == [2]
    labels = pd.Series([2**60 + 1, 2**60 + 2, None], dtype="Int64")
    assert list(d.fit([1, 2, 3], by=labels, nan_policy="omit")) == [2**60 + 1, 2**60 + 2]


def test_many_groups_of_two_iterated_unknowns_match_scipy():
    x = stats.beta(0.4, 30).rvs((250, 20), np.random.default_rng(0))
    fits = derived("beta").fit(x, axis=1)
    a, b = fits.params.values()
    assert special.digamma(a) - special.digamma(a + b) == approx(np.log(x).mean(1), rel=1e-12)
    first, second, both = special.polygamma(1, [a, b, a + b])
    variance = (second - both) / (first * second - both * (first + second)) / 20
    assert fits.stderr["alpha"] ** 2 == approx(variance, rel=1e-10)


def test_modes_and_vectors_have_groups_too():
    x = np.random.default_rng(0).poisson(3, (5, 7))
    modes = sd.derive_map("poisson").fit(x, axis=1, alpha_0=2, beta_0=3)
    assert modes.params["lambda"] == approx((x.sum(1) + 1) / 10)
    rows = np.random.default_rng(0).normal(size=(20, 2))
    fits = derived("multivariate_normal").fit(rows, by=np.arange(20) % 2)
    assert fits.params["Sigma"][1] == approx(np.cov(rows[1::2].T, bias=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": [1, 2]}, "one label for each"),
        ({"by": ["a", float("nan"), "a"]}, r"by\[1\] is missing"),
        ({"by": ["a", 1, "a"]}, "cannot be sorted"),
        ({"by": [2, 1, 1], "axis": 0}, "Pass one"),
        ({"by": [2, 1, 1]}, r"data\[0\] is -1"),
        ({"axis": 1}, "no axis 1"),
    ],
)
def test_faults_are_named(options, words):
    with pytest.raises(sd.DataError, match=words):
        derived("gamma").fit([-1, 2, 3], **options)


def test_a_group_sees_a_higher_limit_beyond_a_valley():
    x = stats.skewnorm(3).rvs((50, 25), np.random.default_rng(0))[[1, 8]]
    fits = derived("skew_normal").fit(x, axis=1)
    edge = stats.halfnorm.logpdf(
        x, low := x.min(1, keepdims=True), np.sqrt(((x - low) ** 2).mean(1, keepdims=True))
    )
    assert (higher := edge.sum(1) > fits.loglik).any()
    assert list(fits.status == "local") == list(higher)


def test_a_group_over_many_decades_gets_the_maximum_among_its_least():
    rng = np.random.default_rng(0)
    x = np.append(10 ** rng.uniform(-1, 1, 2), 10 ** rng.uniform(30, 32, 10))
    fits = derived("lomax").fit([x, stats.lomax(1).ppf(np.arange(1, 13) / 13)], axis=1)
    assert fits.loglik[0] > stats.lomax(0.016, scale=0.06).logpdf(x).sum()
    assert np.isfinite(fits.loglik).all()


def test_each_rounded_estimate_keeps_its_group_in_the_support():
    d = sd.derive_ml(sd.Family("r", support="[0, 1/r]", params={"r": "positive"}))
    x = np.random.default_rng(0).uniform(0, 9, (200, 3))
    assert (1 / d.fit(x, axis=1).params["r"] >= x.max(1)).all()


def test_a_mode_among_the_data_is_found_far_from_the_prior():
    density = "a/s*(x/s)^(-1 - a)*exp(-(x/s)^(-a))"
    family = sd.Family(density, support="positive", params=dict.fromkeys("as", "positive"))
    d = sd.derive_map(family, dict.fromkeys("as", "lognormal(mu=0, sigma=2)"))
    x = np.array([91, 104, 99, 112, 87, 101, 95, 108, 118, 93]) * 1e3

    def height(a, s):
        return stats.invweibull(a, scale=s).logpdf(x).sum() + stats.lognorm(2).logpdf([a, s]).sum()

    fits = d.fit([x], axis=1)
    assert height(fits.params["a"][0], fits.params["s"][0]) > height(11, 96e3)
