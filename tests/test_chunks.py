"""Arrays on disk and on Dask's workers give what the same numbers give in memory."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from conftest import derived
from distributed import Client, LocalCluster
from pytest import approx
from scipy import stats

import symdens as sd
from symdens.runtime import chunks

RNG = np.random.default_rng(0)
X, W = np.sort(RNG.gamma(3, 2, 60_000)), RNG.random(60_000)
OWN = sd.Family(
    "a*b*x^(a - 1)/(1 + x^a)^(b + 1)", support="positive", params={"a": "positive", "b": "positive"}
)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def test_two_workers_fit_update_and_report_a_fault(cluster):
    lazy = da.from_array(X, 7000)
    with dask.config.set(scheduler=cluster):
        fit = derived("weibull").fit(lazy, weights=da.from_array(W, 9000))
        posterior = sd.derive_posterior("exponential").fit(lazy, alpha_0=1, beta_0=2)
        with pytest.raises(sd.DataError, match=r"data\[50000\] is -1"):
            derived("gamma").fit(da.where(da.arange(len(X)) == 50_000, -1, lazy))
    assert fit.params == approx(derived("weibull").fit(X, weights=W).params, rel=1e-11)
    assert posterior.mean["lambda"] == approx((1 + len(X)) / (2 + X.sum()), rel=1e-13)


def counting(x):
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    return da.from_array(x, 7000).map_blocks(read, meta=x[:0]), lambda: sum(reads) / len(x)


@pytest.mark.parametrize(
    ("family", "most"),
    [("normal", 1), ("gamma", 1), ("pareto", 1), ("weibull", 7), (OWN, 7), ("laplace", 12)],
)
def test_few_passes_give_the_same_fit(family, most):
    lazy, passes = counting(X)
    fit, whole = derived(family).fit(lazy), derived(family).fit(X)
    assert passes() <= most
    assert fit.params == approx(whole.params, rel=1e-11) and fit.loglik == approx(whole.loglik)


@pytest.mark.parametrize("family", ["normal", "gamma"])
def test_statistics_merge_without_losing_digits(family):
    x = 1e9 + X
    fit = derived(family).fit(da.from_array(x, 1500))
    assert fit.params == approx(derived(family).fit(x).params, rel=1e-12)


def test_missing_values_filters_and_masks():
    holed = np.where((np.arange(len(X)) < 8000) | (W < 0.1), np.nan, X)
    fit = derived("exponential").fit(lazy := da.from_array(holed, 7000), nan_policy="omit")
    assert fit.omitted == np.isnan(holed).sum() and fit.params["lambda"] == approx(
        1 / np.nanmean(holed)
    )
    assert derived("exponential").fit(lazy[~da.isnan(lazy)]).params == approx(fit.params)
    censored = sd.derive_ml("exponential", censored=True).fit(
        da.from_array(X, 7000), right_censored=W < 0.3
    )
    assert censored.params["lambda"] == approx((W >= 0.3).sum() / X.sum(), rel=1e-13)


def test_a_job_that_needs_all_the_data_has_a_limit():
    with pytest.raises(sd.DataError, match="200,000,000"):
        derived("normal").fit(da.ones((10**5, 10**5)), axis=1)


def test_a_weighted_median_is_exact():
    x = RNG.normal(size=20_001)
    fit = derived("laplace").fit(da.from_array(x, 3000), weights=W[: len(x)])
    assert fit.params["mu"] == np.quantile(x, 0.5, weights=W[: len(x)], method="inverted_cdf")


@pytest.mark.parametrize("family", ["gamma", "gumbel"])
def test_a_memory_mapped_array_is_read_in_blocks(family, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK", 2**16)
    x = stats.gamma(3).rvs(2_000_000, RNG).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    expected = derived(family).fit(x).params
    tracemalloc.start()
    fit = derived(family).fit(np.load(tmp_path / "x.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.params == approx(expected, rel=1e-11) and peak < x.nbytes
