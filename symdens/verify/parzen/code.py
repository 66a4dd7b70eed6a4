"""Hold the generated estimate against sums of the kernel as given."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np

from ...algebra.evaluate import in_numpy
from ...model.space import interval
from ...record.verdicts import Reference, Verdict
from ...record.windows import MEAN
from ...runtime import NoSolutionError
from ..mass import masses
from ..simulation import DRAWS
from .truth import NUMERICAL, UNRESOLVED, Truth, within


def constants(truth: Truth, module: ModuleType) -> Iterator[Verdict]:
    for got, (symbol, value) in zip(module.MODEL.constants(), truth.constants.items(), strict=True):
        if symbol == MEAN and truth.faint(1e-22):
            yield UNRESOLVED
            continue
        finite = abs(value) < np.inf
        yield within(
            symbol.name,
            got if finite else np.isfinite(got),
            value if finite else 0,
            NUMERICAL * abs(value if finite else 0),
        )


def reference(truth: Truth, seed: int) -> Reference:
    oracle, c, rng = truth.oracle, truth.c, np.random.default_rng(seed)
    data, h, support = (
        np.sort(rng.normal(size=12)).round(3).tolist(),
        truth.scale,
        truth.record.family.support,
    )

    def density(x: float) -> Any:
        us = [(c.convert(each) - x) / h for each in data]
        inside = (u for u in us if oracle(support.lo, {}) < u < oracle(support.hi, {}))
        return c.fsum(oracle(truth.record.family.density, {oracle.x: u}) for u in inside) / (
            len(data) * h
        )

    points = [data[0] - 60.0, *(data[i] - h * truth.cuts[2] for i in (0, 5, 11)), data[-1] + 60.0]
    levels = {x: float(c.log(density(x))) for x in points}
    levels = {x: level for x, level in levels.items() if np.isfinite(level)}
    return Reference(
        tuple(data), (), {"h": h, "points": list(levels)}, (), tuple(levels.values()), {}
    )


def logpdf(module: ModuleType, known: Reference) -> Iterator[Verdict]:
    fit = module.fit(known.data, h=known.params["h"], tol=0)
    for x, level in zip(known.params["points"], known.logpdf, strict=True):
        yield within(f"ln p at {x:.6g}", fit.logpdf(x), level, 1e-11 * max(abs(level), 1))


def pdf(truth: Truth, module: ModuleType, seed: int) -> Iterator[Verdict]:
    """On samples large enough for the quick ways, against a plain sum over their few values."""
    rng, family = np.random.default_rng(seed), truth.record.family
    at, support = in_numpy(family.density), interval(family.support)
    for size, tol in product((1, 2), (0, 1e-4)):
        values, h = rng.normal(size=(40, size)), truth.scale * np.array([0.7, 1.3][:size])
        counts, x = rng.integers(1, 200, 40), rng.normal(size=(2000 // size**2, size))
        x -= h * truth.cuts[2]  # where the windows are
        u = (values - x[:, None]) / h
        with np.errstate(all="ignore"):
            heights = np.nan_to_num(at({family.variable: u}) + 0 * u)
        terms = np.where(support.contains(u), heights, 0)
        exact = (terms / h).prod(2) @ counts / counts.sum()
        got = module.fit(np.repeat(values, counts, 0), h=h, tol=tol).pdf(x)
        worst = np.abs(got - exact).argmax()
        what = f"the sum at {x[worst].round(4).tolist()} with tol={tol}"
        yield within(what, got[worst], exact[worst], (tol or 1e-12) * exact.max())


def cdf(truth: Truth, module: ModuleType, seed: int) -> Iterator[Verdict]:
    """With one observation at 0, the cdf and the draws are those of the mirrored kernel."""
    cuts, fit = truth.cuts, module.fit(np.zeros(5000), h=1)
    below, error = masses(truth.record.family, {}, cuts, digits=15)
    if error > 1e-10:
        raise NoSolutionError("The quadrature of the cdf has too few digits.")
    draws = fit.rvs(DRAWS, seed)
    for u, mass, got in zip(cuts, below, fit.cdf(-np.array(cuts)), strict=False):
        yield within(f"the cdf at {-u:.6g}", got, 1 - mass, 1e-10)
        yield within(
            f"the share of draws below {-u:.6g}", np.mean(draws < -u), 1 - mass, 3.5 / DRAWS**0.5
        )
