"""Seeded samples of arrays, and for each its maximum as the oracle finds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from random import Random
from types import ModuleType
from typing import Any

import numpy as np
import scipy
from sympy import Symbol

from ...algebra.arrays.evaluate import evaluator
from ...model.arrays import space
from ...model.arrays.space import Member
from ...model.arrays.validate import integral
from ...model.family import Family
from ...model.space import interval
from ...record.estimation import Estimation, Record
from ...runtime import Fit, SymdensError
from ..oracle import Values
from .oracle import ArrayOracle


@dataclass(frozen=True)
class Trial:
    """Data with the shape (N, rows, columns), and values of all sizes and parameters."""

    data: Any
    member: Member

    def exact(self, oracle: ArrayOracle) -> tuple[list[Any], Values]:
        numbers = oracle.number(self.data)
        data = list(numbers if oracle.family.support.shape else numbers[:, 0, 0])
        return data, oracle.exact(self.member)

    def given(self, family: Family) -> list[Any]:
        """The data as a caller passes them."""
        return [space.as_given(family.support, x) for x in self.data]


@dataclass(frozen=True)
class Case:
    """A trial whose maximum is known: `estimate` holds it and the constants, to 40 digits."""

    trial: Trial
    data: list[Any]
    estimate: Values
    fit: Fit


def given(
    family: Family, values: Mapping[Symbol, Any], only: Iterable[Symbol] | None = None
) -> dict[str, Any]:
    """The sizes and the parameters, or `only` some of these, as a caller passes them."""
    chosen = family.symbols.values() if only is None else only
    found = {s.name: space.as_given(family.params[s.name], values[s]) for s in chosen}
    return found | {name: int(values[size]) for name, size in family.sizes.items()}


def members(family: Family, seed: int, sizes: Iterable[int] = (2, 1, 3)) -> list[Member]:
    """One member for each size."""
    sizings = space.sizings(space.every_domain(family), sizes)
    return [next(space.members(family, each, seed)) for each in sizings]


def scattered(family: Family, member: Member, count: int, seed: int = 0) -> Trial:
    """Points anywhere in the support, and whole numbers where it has them."""
    support, rng = space.explicit(family.support, member), Random(seed)
    points = np.reshape(
        [space.drawn(support, rng) for _ in range(count)], (-1, *space.shape(support))
    )
    if support.integer and support.total is None and support.lo_closed:
        points[-1] = float(support.lo)  # a corner, which may have a term of its own
    whole = np.round(2 * points) + 0.0
    plain = (
        support.total is None and not support.definite and interval(support).contains(whole).all()
    )
    return Trial(whole if plain and not support.integer else points, member)


def draws(record: Record, module: ModuleType, member: Member, count: int, seed: Any) -> Any:
    """From the generated sampler; where there is none, from the nodes of the density's integral."""
    family = record.family
    support = space.explicit(family.support, member)
    if module.MODEL.shape is None:
        rule = integral(family.density, family, family.variable, member)
        found = rule.draws(count, np.random.default_rng(seed))
    else:
        found = np.reshape(
            module.rvs(count, seed, **given(family, member)), (-1, *space.shape(support))
        )
    if support.total is not None and not support.integer:  # so that each sum is exactly 1
        found = np.maximum(np.round(found * 2**40), 1) / 2**40
        found[np.arange(count), found[:, :, 0].argmax(1)] += 1 - found.sum(1)
    return (found + found.mT) / 2 if support.definite else found


def solve(record: Estimation, module: ModuleType, oracle: ArrayOracle, trial: Trial) -> Case | None:
    """Refine the generated code's answer on the density as given; None if there is no maximum."""
    family = record.family
    try:
        fit = module.fit(trial.given(family), **given(family, trial.member, record.known))
    except SymdensError:
        return None
    if fit.status in ("boundary", "local"):
        return None
    data, point = trial.exact(oracle)
    for u in record.unknowns:
        point[u] = oracle.number(np.reshape(fit.params[u.name], np.shape(point[u]))[()])
        if family.params[u.name].total is not None:
            point[u] = point[u] / point[u].sum()
        if family.params[u.name].definite:
            point[u] = (point[u] + point[u].T) / 2
    estimate = oracle.polish(data, *oracle.flattened(point, record.unknowns))
    if estimate is None or not oracle.allows(data, estimate):
        return None
    return Case(trial, data, oracle.whole(estimate), fit)


def solved(
    record: Estimation, module: ModuleType, oracle: ArrayOracle, seed: int
) -> Iterator[Case]:
    """A sampled case for each size. Its sample grows until it has a maximum."""
    for member in members(record.family, seed):
        for i, count in enumerate((25, 40, 60, 120) if record.equations else (9, 15, 30, 60)):
            trial = Trial(draws(record, module, member, count, [seed, i]), member)
            if case := solve(record, module, oracle, trial):
                yield case
                break


@np.errstate(all="ignore")
def higher_elsewhere(record: Estimation, oracle: ArrayOracle, case: Case) -> Values | None:
    """A higher maximum, found by a direct search in floats from other members of the family."""
    family, trial = record.family, case.trial
    density = evaluator(family.density)
    prior = evaluator(record.prior.density) if record.prior else lambda _: 1.0
    moves = [(u, move) for u in record.unknowns for move in oracle.moves(u, trial.member).values()]
    sizes = {size: trial.member[size] for size in family.sizes.values()}
    top = oracle.height(case.data, case.estimate)
    for _, other in zip(range(2), space.members(family, sizes, 7), strict=False):
        start = trial.member | {u: other[u] for u in record.unknowns}

        def point(steps: Any, start: Member = start) -> Member:
            found = dict(start)
            for (u, move), step in zip(moves, steps, strict=True):
                found[u] = found[u] + move * step
            return found

        def depth(steps: Any, point: Any = point) -> float:
            at = point(steps)
            levels = np.log(density(at | {family.variable: trial.data})).sum() + np.log(prior(at))
            return -float(levels) / len(trial.data) if np.isfinite(levels) else 1e6

        result = scipy.optimize.minimize(
            depth, np.zeros(len(moves)), options={"gtol": 1e-5, "maxiter": 100}
        )
        found = oracle.exact(point(result.x))
        if (result.success or record.unique) and oracle.height(case.data, found) > top + 1e-9:
            return found
    return None
