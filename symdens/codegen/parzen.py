"""The source of a module that gives Parzen estimates, and of its tests."""

from __future__ import annotations

import sympy as sp

from ..model.space import centres, signs_of
from ..record.verdicts import Reference
from ..record.windows import Smoothing
from .density import write_support
from .tests import NUMPY, assembled
from .writer import Writer

INTERFACE = '''
def fit(data, /, h="isj", *, tol=1e-6, weights=None, bounds=None):
    """The estimate, with pdf, logpdf, cdf, rvs and grid.

    `h` is a number, one for each axis, or a rule: silverman, scott, sj, isj or lscv. `tol` bounds
    the error as a share of the peak. No mass goes beyond `bounds`, a pair such as (0, None).
    """
    return smooth(MODEL, data, h, tol, weights, bounds)
'''
_TESTS = """
def test_the_estimate_matches_high_precision():
    assert_allclose(parzen.fit(DATA, H, tol=0).logpdf(POINTS), LOGPDF, rtol=1e-11, atol=1e-11)


def test_a_large_sample_keeps_to_the_tolerance():
    x = np.linspace(min(DATA) - 1, max(DATA) + 1, 2000)
    exact = parzen.fit(DATA, H, tol=0).pdf(x)
    quick = parzen.fit(np.tile(DATA, 5000), H, tol=1e-5).pdf(x)
    assert_allclose(quick, exact, rtol=0, atol=1e-5 * exact.max())


def test_draws_follow_the_cdf():
    estimate = parzen.fit(DATA, H)
    draws = estimate.rvs(100_000, 1)
    assert_allclose([np.mean(draws <= x) for x in POINTS], estimate.cdf(POINTS), rtol=0, atol=0.01)
"""


def write_kernel(writer: Writer, record: Smoothing) -> None:
    write_support(writer, record)
    family = record.family
    peaks = centres(family.density, family.variable, family.support, signs_of(family))
    if peaks := [u for u in peaks if u.is_real and u != 0]:
        writer.listed("centres", "Where the kernel may have a narrow peak.", peaks)
    numbers = [sp.Rational(str(e)) if e.is_Float else e for e in record.constants.values()]
    writer.listed("constants", "The kernel's mean, mean square and roughness.", numbers)
    writer.print.used |= {"nan"} if sp.nan in numbers else set()
    poly = record.log_density.as_poly(writer.x)
    if (
        poly is not None
        and poly.degree() == 2
        and record.family.support.lo == -record.family.support.hi == -sp.oo
    ):
        a, b, c = poly.all_coeffs()
        writer.listed(
            "bell",
            "a, b and c in ln phi(u) = c - a(u - b)^2.",
            [-a, -b / (2 * a), c - b**2 / (4 * a)],
        )


def tests(module: str, reference: Reference) -> str:
    """Tests of the named module, which lies beside them."""
    values = {
        "DATA": list(reference.data),
        "H": reference.params["h"],
        "POINTS": reference.params["points"],
        "LOGPDF": list(reference.logpdf),
    }
    doc = "The expected values are sums of the kernel as given, in 100 digits."
    return assembled(doc, NUMPY, module, "parzen", values, _TESTS)
