"""Sums of two floats, against mpmath."""

import mpmath
import numpy as np
import pytest
from conftest import derived
from pytest import approx
from scipy import stats

from symdens.runtime import fit
from symdens.runtime.wide import WIDE, Wide

MP = mpmath.mp.clone()
MP.dps = 80
RNG = np.random.default_rng(0)
POSITIVE = np.r_[10 ** RNG.uniform(-30, 30, 20), RNG.uniform(0.1, 40, 20)]
SIGNED = np.r_[10 ** RNG.uniform(-30, 2.5, 40)] * RNG.choice([-1, 1], 40)


def exact(z):
    return [MP.mpf(a) + b for a, b in zip(np.ravel(z.value), np.ravel(z.rest), strict=True)]


def worst(found, right):
    return max(abs(a / b - 1) for a, b in zip(exact(found), right, strict=True))


@pytest.mark.parametrize(
    ("name", "first", "right", "x"),
    [
        ("exp", (), MP.exp, SIGNED),
        ("expm1", (), MP.expm1, SIGNED),
        ("expit", (), MP.sigmoid, SIGNED),
        ("log", (), MP.log, np.r_[POSITIVE, 3 + 2.0 ** -np.arange(1, 40)]),
        ("log1p", (), MP.log1p, np.r_[POSITIVE, -POSITIVE[POSITIVE < 1]]),
        ("log1mexp", (), lambda z: MP.log1p(-MP.exp(z)), -abs(SIGNED)),
        ("logaddexp", (0,), lambda z: MP.log1p(MP.exp(z)), SIGNED),
        ("sqrt", (), MP.sqrt, POSITIVE),
        ("gammaln", (), MP.loggamma, POSITIVE),
        ("digamma", (), MP.digamma, POSITIVE),
        ("polygamma", (1,), lambda z: MP.psi(1, z), POSITIVE),
        ("polygamma", (3,), lambda z: MP.psi(3, z), POSITIVE),
        ("minimum", (0.25,), lambda z: min(z, 0.25), SIGNED),
        ("absolute", (), abs, SIGNED),
        ("arctan", (), MP.atan, SIGNED),
    ],
)
def test_a_function_has_25_digits(name, first, right, x):
    z = Wide.of(x) / 3
    assert worst(WIDE.names[name](*first, z), map(right, exact(z))) < 1e-25


@pytest.mark.parametrize("power", [2, 3, 7, 1.5])
def test_a_power_has_25_digits(power):
    z = Wide.of(POSITIVE) / 3
    assert worst(z**power, [each**power for each in exact(z)]) < 1e-25


@pytest.mark.parametrize("count", [1, 7, 1000])
def test_sums_have_25_digits(count):
    z = Wide.of(np.resize(POSITIVE, count)) / 3
    assert worst(z.sum(), [MP.fsum(exact(z))]) < 1e-25
    assert worst(z.sum_of_logs(), [MP.fsum(map(MP.log, exact(z)))]) < 1e-25


def gamma_shape(x, weights):
    def mean(f):
        return MP.fdot(weights.tolist(), [f(MP.mpf(each)) for each in x]) / MP.fsum(weights)

    gap = MP.log(mean(lambda v: v)) - mean(MP.log)
    return float(MP.findroot(lambda a: MP.log(a) - MP.digamma(a) - gap, 1 / (2 * gap)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [500, 1e5])
def test_a_fit_that_floats_leave_short_needs_no_mpmath_ascent(shape, weighted, monkeypatch):
    monkeypatch.delattr(fit, "careful")
    x = stats.gamma(shape).rvs((12, 30), np.random.default_rng(1))
    weights = np.arange(1, 31) / 7 if weighted else np.ones(30)
    options = {"weights": weights} if weighted else {}
    right = [gamma_shape(row, weights) for row in x]
    fits = derived("gamma").fit(x, axis=1, **options)
    assert not fits._table.alone and fits.params["alpha"] == approx(right, rel=2e-13)
    assert derived("gamma").fit(x[0], **options).params["alpha"] == approx(right[0], rel=2e-13)


def test_groups_with_light_tails_keep_the_digits_of_nu():
    x = stats.t(20, 5).rvs((40, 200), np.random.default_rng(2))
    fits = derived("student_t").fit(x, axis=1)
    together = [i for i in range(40) if i not in fits._table.alone and fits.params["nu"][i] > 20]
    assert len(together) > 5
    for i in together[:2]:

        def scores(mu, sigma, nu, row=x[i]):
            z = [(MP.mpf(each) - mu) / sigma for each in row]
            shrunk = [(nu + 1) / (nu + each**2) for each in z]
            logs = MP.fsum(MP.log1p(each**2 / nu) for each in z) / len(z)
            square = MP.fdot(shrunk, [each**2 for each in z]) / len(z)
            return (
                MP.fdot(shrunk, z),
                square - 1,
                MP.psi(0, (nu + 1) / 2) - MP.psi(0, nu / 2) - logs,
            )

        found = [fits.params[name][i] for name in ("mu", "sigma", "nu")]
        assert found == approx([*map(float, MP.findroot(scores, found, tol=1e-40))], rel=2e-13)


def test_weights_whose_products_underflow_cost_no_digits():
    x, weights = stats.gamma(1e6, scale=1e-16).rvs(30, RNG), np.arange(1, 31) / 7e300
    right = gamma_shape(x, weights)
    assert derived("gamma").fit(x, weights=weights).params["alpha"] == approx(right, rel=1e-12)
    fits = derived("gamma").fit([x, x], axis=1, weights=weights)
    assert fits.params["alpha"] == approx(right, rel=1e-12)


@np.errstate(all="ignore")
def test_an_overflow_is_not_hidden_by_a_maximum():
    assert np.isnan(WIDE.names["maximum"](1, Wide.of(1e301) * 2).value)
