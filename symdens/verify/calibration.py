"""Simulation-based calibration: the truth's rank in a right posterior is uniform."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy
from scipy import special
from sympy import Rational

from ..model.family import Family
from ..model.weighing import Weighing, numeric
from ..record.verdicts import Counterexample, Verdict
from ..runtime import SymdensError
from .simulation import DRAWS, FALSE_ALARM

SIZE = 6


def calibration(family: Family, start: Any, replicates: int, seed: int) -> Verdict:
    """Draw the unknowns from `start`, then data from them, and rank them after the update."""
    rng = np.random.default_rng([seed, 2])
    log_p = Weighing(family).log_p
    truths, ranks = start.rvs(replicates, rng), []
    for i in range(replicates):
        truth = {name: float(values[i]) for name, values in truths.items()}
        if not np.isfinite(list(truth.values())).all():
            continue
        try:
            member = {s: Rational((truth | start.constants)[n]) for n, s in family.symbols.items()}
            after = start.update(numeric(family, member, log_p).rvs(SIZE, rng))
            ranks.append([_rank(after.marginal(name), value, rng) for name, value in truth.items()])
        except SymdensError:
            continue  # a draw so extreme that floats cannot hold its data
    if len(ranks) < 0.9 * replicates:
        return Verdict(
            "undecided", f"Only {len(ranks)} of {replicates} simulations had a posterior."
        )
    for name, column in zip(truths, np.transpose(ranks), strict=True):
        if (chance := _uniformity(column)) < FALSE_ALARM / len(truths):
            return _refuted(
                start, f"the ranks of the true {name} in {len(column)} posteriors", chance
            )
    return Verdict("checked")


def draws(posterior: Any, count: int, seed: int) -> Verdict:
    """The posterior's own draws follow its marginals."""
    rng = np.random.default_rng([seed, 3])
    found = posterior.rvs(min(count, DRAWS), rng)
    for name, values in found.items():
        if (
            chance := _uniformity(_rank(posterior.marginal(name), values, rng))
        ) < FALSE_ALARM / len(found):
            return _refuted(posterior, f"the ranks of {len(values)} draws of {name}", chance)
    return Verdict("checked")


def _rank(marginal: Any, value: Any, rng: Any) -> Any:
    rank = marginal.cdf(value)
    return (
        rank - rng.random(np.shape(value)) * marginal.pdf(value)
        if marginal.support.integer
        else rank
    )


def _uniformity(ranks: Any) -> float:
    """One p-value from the ranks' shape, and from the mean and spread of their normal scores."""
    n, z = len(ranks), special.ndtri(np.clip(ranks, 1e-12, 1 - 1e-12))
    spread = special.chdtr(n, z @ z)
    chances = (
        scipy.stats.kstest(ranks, "uniform").pvalue,
        2 * special.ndtr(-abs(z.sum()) / np.sqrt(n)),
        2 * min(spread, special.chdtrc(n, z @ z)),
    )
    return 3 * float(np.nan_to_num(np.min(np.array(chances))))


def _refuted(posterior: Any, what: str, chance: float) -> Verdict:
    given = {name: repr(value) for name, value in posterior.constants.items()}
    found = Counterexample((), given, f"{chance:.2g}", f"above {FALSE_ALARM:g}")
    return Verdict("refuted", f"That is the chance of {what}.", found)
