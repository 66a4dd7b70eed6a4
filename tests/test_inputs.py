"""Containers, missing values and weights."""

import mpmath as mp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import derived
from pytest import approx
from scipy import stats

import symdens as sd

X = [1.0, 2.0, 3.0, 5.0, 8.0, 13.0]
COUNTS = [2, 0, 5, 1, 3, 4]
OWN = sd.Family(
    "a*b*(x/5)^(a - 1)/(1 + (x/5)^a)^(b + 1)/5",
    support="positive",
    params={"a": "positive", "b": "positive"},
)


@pytest.mark.parametrize(
    "data",
    [
        *(np.array(X, kind) for kind in (np.int8, np.uint64, np.float16, np.longdouble, object)),
        np.ma.array(X),
        pd.Series(X, index=[9, 8, 7, 6, 5, 4]),
        pd.Series(X).astype("Int64"),
        pd.DataFrame({"x": X}),
        pl.Series(X).cast(pl.UInt8),
        pl.Series(X).cast(pl.Decimal(10, 2)),
    ],
    ids=lambda data: type(data).__name__,
)
def test_any_container_gives_the_same_fit(data):
    assert derived("normal").fit(data).params == approx({"mu": np.mean(X), "sigma": np.std(X)})


HOLED = [*X[:2], None, *X[2:]]


@pytest.mark.parametrize(
    "data",
    [
        HOLED,
        np.array(HOLED, float),
        np.ma.array([*X[:2], -99, *X[2:]], mask=np.arange(7) == 2, dtype=int),
        pd.Series(HOLED, dtype="Int64"),
        pd.Series([*X[:2], pd.NA, *X[2:]], dtype=object),
        pl.Series(HOLED),
    ],
    ids=lambda data: type(data).__name__,
)
def test_a_missing_value_is_an_error_or_is_counted(data):
    with pytest.raises(sd.DataError, match=r"data\[2\] is missing.*omit"):
        derived("gamma").fit(data)
    fit = derived("gamma").fit(data, nan_policy="omit")
    assert (fit.n, fit.omitted) == (6, 1) and "1 omitted" in str(fit)
    assert fit.params["alpha"] == approx(stats.gamma.fit(X, floc=0)[0])


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([None, 1, -2], {"nan_policy": "omit"}, r"data\[2\] is -2"),
        ([-5, 1, -2], {"weights": [0, 1, 1]}, r"data\[2\] is -2"),
        ([None], {"nan_policy": "omit"}, "Every observation is missing"),
        (X, {"weights": [0] * 6}, "no weight"),
        (X, {"weights": [1, 1, -1, 1, 1, 1]}, r"weights\[2\] is -1"),
        (X, {"weights": [1, 1, 1, None, 1, 1]}, r"weights\[3\] is missing"),
        (X, {"weights": [1, np.inf, 1, 1, 1, 1]}, r"weights\[1\] is inf"),
        (X, {"weights": [1e308] * 6}, "sum of the weights"),
        (X, {"weights": [1, 2]}, "one entry for each"),
        (X, {"weights": list("abcdef")}, r"weights\[0\] is 'a'"),
        (X, {"nan_policy": "drop"}, "omit"),
        (X, {"right_censored": [False] * 6}, "censored=True"),
        (pd.Series(pd.date_range("2020", periods=3)), {}, "not a real number"),
    ],
)
def test_a_fault_is_named_with_its_position(data, options, words):
    with pytest.raises(sd.DataError, match=words):
        derived("gamma").fit(data, **options)


@pytest.mark.parametrize(
    "name", ["normal", "gamma", "laplace", "uniform", "cauchy", "poisson", OWN]
)
def test_whole_weights_are_repeats(name):
    weighted, repeated = (
        derived(name).fit(X, weights=COUNTS),
        derived(name).fit(np.repeat(X, COUNTS)),
    )
    assert weighted.params == approx(repeated.params, rel=1e-11) and weighted.n == 15
    assert weighted.stderr == approx(repeated.stderr, rel=1e-7, nan_ok=True)
    assert weighted.loglik == approx(repeated.loglik, rel=1e-11)
    assert derived(name).module.loglik(X, weights=COUNTS, **weighted.params) == approx(
        weighted.loglik
    )


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_real_weights_keep_their_digits_far_from_zero(scale):
    rng = np.random.default_rng(0)
    x, w = 1e7 + rng.normal(size=3000), rng.lognormal(0, 3, 3000)
    with mp.workdps(60):
        mean, log = (mp.fdot(w, map(f, x)) / mp.fsum(w) for f in (mp.mpf, mp.log))
        alpha = mp.findroot(lambda a: (mp.log(a / mean) - mp.digamma(a) + log) * a, 1e14)
    assert derived("gamma").fit(x, weights=w * scale).params["alpha"] == approx(
        float(alpha), rel=1e-11
    )


def test_rounded_weights_break_no_tie_for_the_median():
    assert derived("laplace").fit([1, 2, 10, 20, 30, 40], weights=[0.1] * 6).params["mu"] == 15


def test_weights_serve_the_mode_and_the_posterior():
    w, prior = np.array([0.5, 0, 1.25, 2, 0.1, 3]), {"alpha_0": 2, "beta_0": 3}
    alpha, beta = 2 + w @ X, 3 + w.sum()
    assert sd.derive_map("poisson").fit(X, weights=w, **prior).params["lambda"] == approx(
        (alpha - 1) / beta
    )
    posterior = sd.derive_posterior("poisson").fit(X[:3], weights=w[:3], **prior)
    posterior = posterior.update([*X[3:], None], weights=[*w[3:], 1], nan_policy="omit")
    assert posterior.params == approx({"alpha_N": alpha, "beta_N": beta}, rel=1e-14)
    assert (posterior.n, posterior.omitted) == (approx(w.sum()), 1)


def test_weights_serve_a_posterior_by_quadrature():
    d = sd.derive_posterior(sd.families.cauchy(gamma=1), {"mu": sd.families.normal(mu=0, sigma=5)})
    w, grid = np.array([0.5, 0, 1.25, 2, 0.1, 3]), np.linspace(-60, 60, 24001)
    height = np.exp(stats.cauchy.logpdf(grid[:, None], X) @ w) * stats.norm.pdf(grid, 0, 5)
    posterior = d.fit(X, weights=w)
    assert posterior.mean["mu"] == approx(np.average(grid, weights=height), rel=1e-9)
    assert posterior.log_evidence == approx(np.log(np.trapezoid(height, grid)), rel=1e-9)


def test_weights_and_missing_rows_serve_vectors():
    rng = np.random.default_rng(0)
    x, w = rng.standard_t(3, size=(60, 2)), rng.integers(0, 4, 60)
    holed = np.vstack([[1, np.nan], x])
    fit = derived("multivariate_normal").fit(holed, weights=[1, *w / 2], nan_policy="omit")
    assert fit.params["Sigma"] == approx(np.cov(x.T, aweights=w, bias=True))
    assert (fit.n, fit.omitted) == (w.sum() / 2, 1)
    weighted, repeated = (
        derived("multivariate_t").fit(*a, **k)
        for a, k in (([x], {"weights": w}), ([x.repeat(w, 0)], {}))
    )
    assert weighted.params["nu"] == approx(repeated.params["nu"], rel=1e-7)
    assert weighted.stderr["mu"] == approx(repeated.stderr["mu"], rel=1e-5)


def test_weights_serve_maximum_entropy():
    d = sd.derive_maxent("positive", ["x"])
    fitted = d.fit([*X, None], weights=[*COUNTS, 1], nan_policy="omit")
    assert (fitted.mean(), fitted.omitted) == (approx(np.average(X, weights=COUNTS)), 1)


def test_a_row_keeps_its_position_after_others_are_left_out():
    with pytest.raises(sd.DataError, match=r"data\[3\] add up to 4, .* data\[1\]"):
        derived("multinomial").fit([[None, 1], [1, 2], [2, 1], [2, 2]], nan_policy="omit")
