"""The source of the pytest file that goes with a generated module for arrays."""

from __future__ import annotations

from ...record.verdicts import Reference
from ..tests import NUMPY, ORIGIN, assembled, expected

_TESTS = """
def close(got, expected, digits):
    assert_allclose(got, expected, rtol=0, atol=10.0**-digits * max(np.abs(expected).max(), 1))


def test_logpdf_matches_high_precision():
    close(estimator.logpdf(DATA, **PARAMS), LOGPDF, 11)


def test_loglik_is_the_sum_of_the_log_densities():
    close(estimator.loglik(DATA, **PARAMS), sum(LOGPDF), 11)


def test_score_matches_high_precision_differences():
    for name, expected in SCORE.items():
        close(estimator.score(DATA, **PARAMS)[name], expected, 9)


def test_a_missing_value_is_reported_with_its_position():
    data = np.array(DATA)
    data[1] = np.nan
    with raises(DataError, match=r"data\\[1"):
        estimator.fit(data, **KNOWN)


def test_a_wrong_shape_is_reported():
    with raises(DataError, match="shape"):
        estimator.fit([DATA, DATA], **KNOWN)
"""
_POINT = """
def test_fit_matches_the_high_precision_maximum():
    fit = estimator.fit(DATA, **KNOWN)
    close(fit.loglik, LOGLIK, 10)
    for name, expected in ESTIMATE.items():
        close(fit.params[name], expected, 10)
        close(fit.stderr[name], STDERR[name], 7)
"""
_RECOVERY = """

def test_fit_recovers_the_parameters_of_a_seeded_sample():
    fit = estimator.fit(estimator.rvs(20_000, 2, **PARAMS), **KNOWN)
    for name, value in fit.params.items():
        assert np.all(np.abs(value - np.array(PARAMS[name])) < 6 * fit.stderr[name])
"""
_POSTERIOR = """
def test_the_posterior_is_prior_times_likelihood_over_the_evidence():
    posterior = estimator.fit(DATA, **KNOWN)
    values = {
        "log_evidence": lambda at: posterior.log_evidence,
        "logpdf": lambda at: posterior.logpdf(**at),
        "predictive": lambda at: posterior.predictive.logpdf(at),
    }
    for what, at, expected in POSTERIOR:
        close(values[what](at), expected, 10)


def test_an_update_equals_one_fit_of_all_the_data():
    updated = estimator.fit(DATA, **KNOWN).update(DATA[:5])
    for name, expected in estimator.fit(DATA + DATA[:5], **KNOWN).params.items():
        close(updated.params[name], expected, 12)
"""


def source(module: str, reference: Reference, sampler: bool) -> str:
    """Tests of the named module, which lies beside them."""
    values, own = expected(reference), _POINT + _RECOVERY * sampler
    if not reference.estimate:
        values["POSTERIOR"] = [(what, at, value) for what, _, at, value in reference.posterior]
        own = _POSTERIOR
    imports = [*NUMPY, "from pytest import raises"]
    return assembled(ORIGIN, imports, module, "estimator", values, f"{_TESTS}\n{own}")
