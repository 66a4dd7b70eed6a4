"""The source of the pytest file that goes with a generated module."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping

from ..record.verdicts import Reference
from .layout import WIDTH, listing, text

_TESTS = """
def test_logpdf_matches_high_precision():
    assert estimator.logpdf(DATA, **PARAMS) == approx(LOGPDF, rel=1e-11, abs=1e-11)


def test_loglik_is_the_sum_of_the_log_densities():
    assert estimator.loglik(DATA, **PARAMS) == approx(sum(LOGPDF), rel=1e-11, abs=1e-11 * len(DATA))


def test_score_matches_high_precision_differences():
    assert estimator.score(DATA, **PARAMS) == approx(SCORE, rel=1e-10, abs=1e-10 * len(DATA))


def test_fit_matches_the_high_precision_maximum():
    fit = estimator.fit(DATA, **KNOWN)
    assert fit.params == approx(ESTIMATE, rel=1e-10)
    assert {name: fit.stderr[name] for name in STDERR} == approx(STDERR, rel=1e-7)
    assert fit.loglik == approx(LOGLIK, rel=1e-10, abs=1e-10 * len(DATA))


def test_draws_follow_the_density():
    draws = estimator.rvs(50_000, 1, **PARAMS)
    for point, mass in CDF:
        assert binomtest(int((draws <= point).sum()), len(draws), mass).pvalue > 1e-7


def test_fit_recovers_the_parameters_of_a_seeded_sample():
    draws = estimator.rvs(20_000, 2, **PARAMS)
    gain = estimator.fit(draws, **KNOWN).loglik - estimator.loglik(draws, **PARAMS)
    # Twice the gain is chi-squared, with at most two degrees of freedom for each unknown.
    assert -1e-7 < 2 * gain < chi2.isf(1e-7, 2 * len(ESTIMATE))


def test_a_missing_value_is_reported_with_its_position():
    with raises(DataError, match=r"data\\[1\\]"):
        estimator.fit([DATA[0], float("nan")], **KNOWN)
"""


def source(module: str, reference: Reference) -> str:
    """Tests of the named module, which lies beside them."""

    def numbers(name: str, values: Iterable[object]) -> list[str]:
        rows = textwrap.wrap(
            " ".join(f"{value!r}," for value in values), WIDTH - 4, break_on_hyphens=False
        )
        return [f"{name} = [", *(f"    {row}" for row in rows), "]"]

    def table(name: str, values: Mapping[str, float]) -> list[str]:
        return listing(f"{name} = {{", [f"{text(k)}: {v!r}" for k, v in values.items()], "}", 0)

    lines = [
        f'"""Tests of {module}. The values come from the density as given, in 100-digit mpmath."""',
        "",
        "from pytest import approx, raises",
        "from scipy.stats import binomtest, chi2",
        "",
        f"from . import {module} as estimator",
        "from .runtime import DataError",
        "",
        *numbers("DATA", reference.data),
        *table("PARAMS", reference.params),
        *numbers("LOGPDF", reference.logpdf),
        *table("SCORE", reference.score),
        *numbers("CDF", reference.cdf),
        *table("ESTIMATE", reference.estimate),
        *table("STDERR", reference.stderr),
        f"LOGLIK = {reference.loglik!r}",
        "KNOWN = {name: value for name, value in PARAMS.items() if name not in ESTIMATE}",
    ]
    return "\n".join(lines) + "\n\n" + _TESTS
