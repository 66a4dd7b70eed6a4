"""Seeded samples, and for each its maximum as the oracle finds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from types import ModuleType
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..model.space import Member, domains, draw, in_ranges, interval, kinks, members
from ..record.estimation import Estimation, Record
from ..record.verdicts import Verdict, weakest
from ..runtime import Fit, SymdensError
from .oracle import Oracle, Values

NO_MAXIMUM = Verdict("undecided", "No test sample has a maximum.")
NO_SAMPLE = Verdict("undecided", "No test sample has an answer.")
_ROUND = (
    (1, 2), (1, 2, 6), (0, 1, 1), (1, 2, 4, 13), (-7, -2, 1), (3,), (0, 0, 1, 2, 9),
    (1, 1, 2, 3, 5, 8, 30), (200000, 300000, 700000),
)  # fmt: skip


@dataclass(frozen=True)
class Trial:
    """Exact data, and values of all parameters."""

    data: tuple[Expr, ...]
    member: Member


@dataclass(frozen=True)
class Case:
    """A trial whose maximum is known: `estimate` holds it and the constants, to 45 digits."""

    trial: Trial
    data: list[Any]
    estimate: Values
    smooth: tuple[Symbol, ...]
    fit: Fit


def floats(values: Mapping[Symbol, Any]) -> dict[str, float]:
    return {symbol.name: float(value) for symbol, value in values.items()}


def first_decided(verdicts: Iterable[Verdict], none: Verdict) -> Verdict:
    """Or else the last of them, or `none` if there is none."""
    verdict = none
    for verdict in verdicts:
        if verdict.status != "undecided":
            break
    return verdict


def weakest_decided(verdicts: Sequence[Verdict], none: Verdict) -> Verdict:
    return weakest([each for each in verdicts if each.status != "undecided"] or verdicts or [none])


def is_outdone(fit: Fit, module: ModuleType) -> bool:
    """Whether a fit is only `local`. Beside a spike at an end of the support, every fit is."""
    return fit.status == "local" and not getattr(module.MODEL, "walls", None)


def scattered(record: Record, count: int, seed: int = 0) -> Iterator[Trial]:
    """Points anywhere in the support; every third trial goes near the ends of everything."""
    rng, family = Random(seed), record.family
    series = members(family, seed), members(family, seed, wide=True)
    for i in range(count):
        member = next(series[wide := i % 3 == 2])
        support = family.support.subs(member)
        data = [draw(support, rng, wide and j % 2 == 0) for j in range(4 + i % 4)]
        if data := _off_kinks(record, member, data):
            yield Trial(tuple(data), member)


def _off_kinks(record: Record, member: Member, data: list[Expr]) -> list[Expr]:
    """The data at which the density has a derivative in each unknown."""
    family = record.family
    rough = [*kinks(family.density), *(kinks(record.prior.density) if record.prior else ())]
    moving = [kink for kink in rough if kink.has(*record.unknowns)]
    return [x for x in data if all(k.xreplace({**member, family.variable: x}) != 0 for k in moving)]


def sampled(
    record: Record, module: ModuleType, sizes: Sequence[int], seed: int = 0, wide: bool = False
) -> Iterator[Trial]:
    """Draws from members of the family, cut to six digits so that a person can copy them."""
    for i, (size, member) in enumerate(
        zip(sizes, members(record.family, seed, wide), strict=False)
    ):
        support = record.family.support.subs(member)
        try:
            draws = module.rvs(size, [seed, i], **floats(member))
        except SymdensError:
            continue
        data = [sp.Rational(f"{x:.6g}") for x in draws if x == 0 or 1e-250 < abs(x) < 1e250]
        data = [x for x in data if support.lo < x < support.hi or support.integer]
        if data := _off_kinks(record, member, data):
            yield Trial(tuple(data), member)


def rounded_member(record: Record, symbols: Iterable[Symbol]) -> Member:
    """A member in which these parameters are round numbers, where nothing else depends on them."""
    family, member = record.family, next(members(record.family))
    shared = in_ranges(family)
    for symbol in symbols:
        domain, used = domains(family)[symbol], set(member.values())
        free = not (domain.free_symbols or symbol in shared)
        options = [
            v
            for v in map(sp.Rational, (2, 3, 1, 5, 4, "1/2", -1))
            if domain.contains(v) and v not in used
        ]
        member[symbol] = options[0] if free and options else member[symbol]
    return member


def by_hand(record: Record) -> Iterator[Trial]:
    """Small samples of round numbers, with round constants."""
    family, member = record.family, rounded_member(record, record.known)
    support = family.support.subs(member)
    start = sp.ceiling(support.lo) if support.lo.is_finite else 0
    loose = not family.support.free_symbols.isdisjoint(record.unknowns)
    for numbers in _ROUND:
        scaled = [[sp.Rational(each, unit) for each in numbers] for unit in (1, 10, 100)]
        for data in (each for plain in scaled for each in (plain, [x + start for x in plain])):
            if loose or all(interval(support).contains(float(x)) for x in data):
                yield Trial(tuple(data), member)
                break


def solve(record: Estimation, module: ModuleType, oracle: Oracle, trial: Trial) -> Case | None:
    """Refine the generated code's answer on the density as given; None if there is no maximum."""
    known = {symbol: trial.member[symbol] for symbol in record.known}
    try:
        fit = module.fit([float(x) for x in trial.data], **floats(known))
    except SymdensError:
        return None
    data = [oracle.c.convert(x) for x in trial.data]
    decimals = {float(x): x for x in trial.data}  # an estimate may be an observation, rounded
    estimates = {u: decimals.get(value := fit.params[u.name], value) for u in record.unknowns}
    point, oracle = oracle.exact(known | estimates), oracle.along(record)
    try:
        # An order statistic has nothing to refine: its formula stands or falls by `higher_nearby`.
        for unknown in record.direct:
            point[unknown] = oracle.with_statistics(
                record.results[unknown], record.statistics, data, point
            )
        rest = [u for u in record.unknowns if u not in record.direct]
        smooth = [u for u in rest if oracle.is_smooth(data, point, u)]
        for unknown in rest:
            if unknown not in smooth and not domains(record.family)[unknown].integer:
                point[unknown] = oracle.summit(data, point, unknown)
    except Undefined:
        return None
    estimate = oracle.polish(data, point, smooth)
    if estimate is None or oracle.height(data, estimate) == -oracle.c.inf:
        return None
    return Case(trial, data, oracle.placed(data, estimate), tuple(smooth), fit)


def solved(
    record: Estimation, module: ModuleType, oracle: Oracle, seed: int
) -> tuple[list[Case], list[Trial]]:
    """Up to three sampled cases, and the trials that were dropped on the way.

    The samples grow until they have maxima.
    """
    first = 11 if not record.equations else (15, 30, 90)[min(len(record.unknowns), 3) - 1]
    sizes = [first * growth + i % 2 for i, growth in enumerate((1, 1, 1, 2, 2, 3, 3, 4, 8, 8))]
    cases: list[Case] = []
    dropped = []
    for trial in sampled(record, module, sizes, seed):
        if case := solve(record, module, oracle, trial):
            cases.append(case)
        else:
            dropped.append(trial)
        if len(cases) == 3:
            break
    return cases, dropped
