"""The source of the pytest file that goes with a generated module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..record.verdicts import Reference
from .layout import assignment

ORIGIN = "The expected values come from the density as given, in 100-digit mpmath."
NUMPY = ("import numpy as np", "from numpy.testing import assert_allclose")

_TESTS = """
def test_logpdf_matches_high_precision():
    assert estimator.logpdf(DATA, **PARAMS) == approx(LOGPDF, rel=1e-11, abs=1e-11)


def test_loglik_is_the_sum_of_the_log_densities():
    assert estimator.loglik(DATA, **PARAMS) == approx(sum(LOGPDF), rel=1e-11, abs=1e-11 * len(DATA))


def test_score_matches_high_precision_differences():
    assert estimator.score(DATA, **PARAMS) == approx(SCORE, rel=1e-10, abs=1e-10 * len(DATA))


def test_draws_follow_the_density():
    draws = estimator.rvs(50_000, 1, **PARAMS)
    for point, mass in CDF:
        assert binomtest(int((draws <= point).sum()), len(draws), mass).pvalue > 1e-7


def test_a_missing_value_is_reported_with_its_position():
    with raises(DataError, match=r"data\\[1\\]"):
        estimator.fit([DATA[0], float("nan")], **KNOWN)
"""
_POINT = """
def test_fit_matches_the_high_precision_maximum():
    fit = estimator.fit(DATA, **KNOWN)
    assert fit.params == approx(ESTIMATE, rel=1e-10)
    assert {{name: fit.stderr[name] for name in STDERR}} == approx(STDERR, rel=1e-7)
    assert fit.loglik == approx(LOGLIK, rel=1e-10, abs=1e-10 * len(DATA))


def test_fit_recovers_the_parameters_of_a_seeded_sample():
    draws = estimator.rvs(20_000, 2, **PARAMS)
    gain = estimator.fit(draws, **KNOWN).loglik - estimator.loglik(draws, **PARAMS)
    # Twice the gain is chi-squared, with at most two degrees of freedom for each unknown.
    assert {least}2 * gain < chi2.isf(1e-7, 2 * len(ESTIMATE))
"""
_CENSORED = """
def test_a_censored_fit_matches_the_one_that_quadrature_in_mpmath_confirmed():
    fit = estimator.fit(CASE["data"], right_censored=CASE["censored"], **CASE["known"])
    assert fit.params == approx(CASE["estimate"], rel=1e-9)
    assert fit.loglik == approx(CASE["loglik"], rel=1e-9)


def test_an_interval_with_no_end_is_censored_on_the_right():
    ends = [float("inf" if censored else "nan") for censored in CASE["censored"]]
    fit = estimator.fit(CASE["data"], interval_end=ends, **CASE["known"])
    assert fit.params == approx(CASE["estimate"], rel=1e-8)
"""
_POSTERIOR = """
def test_the_posterior_matches_direct_quadrature():
    posterior = estimator.fit(DATA, **KNOWN)
    values = {
        "log_evidence": lambda name, at: posterior.log_evidence,
        "predictive": lambda name, at: posterior.predictive.pdf(at),
        "predictive mean": lambda name, at: posterior.predictive.mean(),
        "predictive variance": lambda name, at: posterior.predictive.var(),
        "mean": lambda name, at: posterior.mean[name],
        "variance": lambda name, at: posterior.variance[name],
        "pdf": lambda name, at: posterior.marginal(name).pdf(at),
        "cdf": lambda name, at: posterior.marginal(name).cdf(at),
    }
    for what, name, at, expected in POSTERIOR:
        assert values[what](name, at) == approx(expected, rel=1e-8, abs=1e-8 * ("mean" in what))


def test_an_update_equals_one_fit_of_all_the_data():
    whole = estimator.fit(DATA + DATA, **KNOWN)
    updated = estimator.fit(DATA, **KNOWN).update(DATA)
    for name, ends in whole.interval().items():
        assert updated.interval()[name] == approx(ends, rel=1e-8)


def test_draws_follow_the_posterior_of_a_seeded_sample():
    posterior = estimator.fit(estimator.rvs(300, 2, **PARAMS), **KNOWN)
    for name, draws in posterior.rvs(2000, 3).items():
        cut = posterior.marginal(name).median()
        mass = min(posterior.marginal(name).cdf(cut), 1)
        assert binomtest(int((draws <= cut).sum()), len(draws), mass).pvalue > 1e-7
"""


def assembled(
    doc: str,
    imports: Sequence[str],
    module: str,
    alias: str,
    values: Mapping[str, object],
    tests: str,
) -> str:
    """A pytest file: the `values` as constants, and `tests` of the module that lies beside it."""
    own = [f"from . import {module} as {alias}"]
    own += ["from .runtime import DataError"] * ("DataError" in tests)
    constants = [line for name, value in values.items() for line in assignment(name, value)]
    blocks = ([f'"""{doc}"""'], imports, own, constants)
    return "\n\n".join(map("\n".join, blocks)) + "\n\n\n" + tests.lstrip()


def expected(reference: Reference) -> dict[str, object]:
    """The constants of every estimator's tests."""
    values: dict[str, object] = {
        "DATA": list(reference.data),
        "PARAMS": reference.params,
        "KNOWN": {name: reference.params[name] for name in reference.known},
        "LOGPDF": list(reference.logpdf),
        "SCORE": reference.score,
    }
    if reference.estimate:
        values |= {"ESTIMATE": reference.estimate, "STDERR": reference.stderr}
        values["LOGLIK"] = reference.loglik
    return values


def source(module: str, reference: Reference, prior: bool) -> str:
    """Tests of the named module, which lies beside them."""
    values = expected(reference) | {"CDF": list(reference.cdf)}
    if reference.estimate:
        own = _POINT.format(least="" if prior else "-1e-7 < ")  # a prior may pull the fit away
    elif reference.calls:
        values["CASE"], own = reference.calls["fit"][1], _CENSORED
    else:
        values["POSTERIOR"], own = list(reference.posterior), _POSTERIOR
    imports = [
        "from pytest import approx, raises",
        "from scipy.stats import binomtest" + ", chi2" * bool(reference.estimate),
    ]
    return assembled(ORIGIN, imports, module, "estimator", values, f"{_TESTS}\n{own}")
