"""Hold the generated distribution, its features and its draws against quadrature."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from ...algebra.evaluate import in_numpy
from ...algebra.stable import stabilised
from ...model.space import signs_of
from ...record.verdicts import Reference, Verdict
from ...runtime.arithmetic import FLOAT
from ..cases import floats
from ..simulation import DRAWS
from .trials import SOLVED, Trial


def reference(trial: Trial) -> Reference:
    points = trial.cuts[1:-1] or trial.cuts
    levels = (trial.oracle.logpdf(trial.oracle.c.convert(x), trial.point) for x in points)
    known = tuple(symbol.name for symbol in trial.record.problem.fixed)
    return Reference(
        tuple(points),
        known,
        floats(trial.constants),
        (),
        tuple(map(float, levels)),
        {},
        entropy=float(trial.entropy(relative=False)[0]),
    )


def distribution(trial: Trial) -> Iterator[Verdict]:
    """The generated distribution, against the density whose constraints quadrature has checked."""
    fitted, oracle = trial.fitted, trial.oracle
    yield from trial.constraints()
    for symbol, got in zip(trial.record.unknowns, fitted.multipliers, strict=True):
        yield trial.compare(symbol.name, got, trial.point[symbol], digits=SOLVED)
    below, error = trial.below
    for x, mass in zip(trial.marks, below, strict=False):
        level = oracle.logpdf(oracle.c.convert(x), trial.point)
        yield trial.compare(f"ln p at {x:.6g}", float(fitted.logpdf(x)), level, digits=SOLVED)
        yield trial.compare(f"the cdf at {x:.6g}", float(fitted.cdf(x)), mass, error, 1e-8)
    yield trial.compare("the entropy", fitted.entropy(), *trial.entropy(relative=False), 1e-9)
    yield trial.compare("the relative entropy", -fitted.relative_entropy, *trial.entropy(), 1e-9)


def features(trial: Trial, module: ModuleType) -> Iterator[Verdict]:
    """What a fit to data averages, which a closed form for given means never calls."""
    model, oracle = module.MODEL, trial.oracle
    values = {
        each.name: float(trial.point[trial.record.family.symbols[each.label]])
        for each in model.parameters
    }
    for x in trial.cuts:
        found = FLOAT.call(model.features, values | {model.variable: np.float64(x)})
        for each, got in zip(trial.record.problem.each, found, strict=True):
            actual = oracle(each.feature, trial.at(x))
            yield trial.compare(f"{each.feature} at {x:.6g}", float(got), actual, digits=SOLVED)


def draws(trial: Trial, seed: int) -> Iterator[Verdict]:
    """The features' means over draws are the stated ones, within seven standard errors."""
    record, what = trial.record, f"over {DRAWS} draws"
    point = {symbol: np.float64(value) for symbol, value in trial.point.items()}
    point[trial.oracle.x] = x = trial.fitted.rvs(DRAWS, seed).astype(float)
    for cut, mass in zip(trial.marks, trial.below[0], strict=False):
        share = np.mean(x <= cut)
        yield trial.compare(f"the cdf at {cut:.6g} {what}", share, mass, 0, 3.5 / DRAWS**0.5)
    for each in record.problem.each:
        mean = point[each.mean]
        gaps = in_numpy(stabilised(each.feature, signs_of(record.family)))(point) - mean + 0 * x
        # The draws may miss a far peak that carries most of the variance.
        variance, error = trial.mean((each.feature - each.mean) ** 2, 10)
        spread = float(abs(variance) + error) ** 0.5
        bound = 7 * spread / DRAWS**0.5 + 20 * max(np.abs(gaps).max(), 1e-9) / DRAWS
        yield trial.compare(f"the misfit of {each.feature} {what}", gaps.mean(), 0, 0, bound)
