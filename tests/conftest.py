"""Derivations that the tests share, and oracles that use nothing of symdens."""

import gc
import os
import subprocess
import sys
from functools import cache

import mpmath
import numpy as np
import pytest

import symdens as sd

mp = mpmath.mp.clone()
mp.dps = 120
gc.set_threshold(50_000)  # the cached derivations make each collection costly


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@cache
def derived(name, *known):
    return sd.derive_ml(name, known=known)


@cache
def custom(density, support, /, known=(), **params):
    return sd.derive_ml(sd.Family(density, support=support, params=params), known=known)


def python(*args, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def _differences(f, point, steps):
    """The gradient and Hessian by central differences, in units of the steps."""
    axes, middle = np.diag(steps), f(point)
    up, down = (np.array([f(point + sign * axis) for axis in axes]) for sign in (1, -1))
    hessian = np.diag(up - 2 * middle + down)
    for i, j in zip(*np.tril_indices(len(point), -1), strict=True):
        both = f(point + axes[i] + axes[j]) + f(point - axes[i] - axes[j]) - 2 * middle
        hessian[i, j] = hessian[j, i] = (both - hessian[i, i] - hessian[j, j]) / 2
    return (up - down) / 2, hessian


def float_peak(loglik, start):
    """The maximum near `start` and its covariance, by Newton's method on Richardson differences."""
    point = np.array(list(start.values()), dtype=float)

    def f(values):
        return loglik(**dict(zip(start, values, strict=True)))

    for _ in range(3):
        steps = 2e-3 * np.maximum(abs(point), 0.05)
        (g1, h1), (g2, h2) = (_differences(f, point, steps * k) for k in (1, 2))
        cov = np.linalg.inv((h2 / 4 - 4 * h1) / 3)
        point = point + steps * (cov @ (4 * g1 - g2 / 2) / 3)
    assert (np.linalg.eigvalsh(cov) > 0).all(), "not a maximum"
    return dict(zip(start, point, strict=True)), cov * steps * steps[:, None]


def exact_peak(loglik, start):
    """The maximum near `start`, its standard errors and its height, to 25 digits, as floats."""
    point = np.array([mp.mpf(value) for value in start.values()])

    def f(values):
        return loglik(**dict(zip(start, values, strict=True)))

    for _ in range(12):
        steps = np.array([abs(value or 1) * mp.mpf("1e-35") for value in point])
        gradient, hessian = _differences(f, point, steps)
        cov = np.array((-(mp.matrix(hessian.tolist()) ** -1)).tolist())
        move = cov @ gradient
        point = point + steps * move
        if max(abs(move)) < 1e10:
            errors = [float(mp.sqrt(v) * h) for v, h in zip(cov.diagonal(), steps, strict=True)]
            named = (dict(zip(start, map(float, row), strict=True)) for row in (point, errors))
            return *named, float(f(point))
    raise AssertionError(f"There is no stationary point near {start}.")


@cache
def inferred(family, /, **prior):
    return sd.derive_posterior(family, prior)


@cache
def modal(family, /, **prior):
    return sd.derive_map(family, prior)


def by_quadrature(prior, likelihood, data, cuts, new):
    """Mean, variance, log-evidence and predictive density, from functions of mpmath numbers."""
    c = mpmath.mp.clone()
    c.dps = 20

    @cache
    def joint(t):
        return prior(c, t) * c.fprod(likelihood(c, c.mpf(x), t) for x in data)

    unit = max(joint(c.mpf(cut)) for cut in cuts[1:-1])  # its tolerance is absolute
    mass, first, predictive = (
        c.quad(lambda t, f=f: f(t) * joint(t) / unit, cuts)
        for f in (lambda t: 1, lambda t: t, lambda t: likelihood(c, c.mpf(new), t))
    )
    second = c.quad(lambda t: (t - first / mass) ** 2 * joint(t) / unit, cuts)
    return [float(v) for v in (first / mass, second / mass, c.log(mass * unit), predictive / mass)]


def summary(posterior, new):
    (mean,), (variance,) = posterior.mean.values(), posterior.variance.values()
    return [mean, variance, posterior.log_evidence, posterior.predictive.pdf(new)]
