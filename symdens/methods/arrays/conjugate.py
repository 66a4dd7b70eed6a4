"""Recognise prior × likelihood among arrays, one unknown at a time, and name the updates."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.nodes import is_array
from ...algebra.arrays.normal import gathered, grouped, normal, short, terms
from ...algebra.arrays.veil import Veil
from ...algebra.signs import Signs
from ...families.arrays import constant, recognise
from ...families.recognise import Match
from ...model.domain import WORDS, Domain
from ...model.space import domains
from ...record.steps import N
from ..conjugate import MOST_UNKNOWNS, Names, Stages, integrated, mentions
from ..problem import Problem


@dataclass(frozen=True)
class Found:
    """Each stage is the posterior of one unknown, given those of the later stages."""

    stages: Stages
    box: Mapping[Symbol, Domain]
    updates: Mapping[Symbol, Expr]
    ranges: Mapping[Symbol, Domain]
    signs: Signs
    log_mass: Expr


def weighed(kernel: Expr, v: Symbol, domain: Domain, signs: Signs, _cut: bool) -> Match | None:
    """A match with its log-mass, for `integrated`."""
    match = recognise(kernel, v, domain, signs)
    mass = match and _log_mass(kernel, v, match, signs)
    return replace(match, log_mass=mass) if match and mass is not None else None


def _log_mass(kernel: Expr, variable: Symbol, match: Match, signs: Signs) -> Expr | None:
    """The kernel and the family's log-density differ by a constant, which is the log-mass."""
    ours, theirs = (constant(e, variable, signs) for e in (kernel, match.log_density(signs)))
    return None if ours is None or theirs is None else gathered(ours - theirs)


def conjugacy(
    problem: Problem, log_prior: Expr, mark: str = "N", taken: Collection[str] = ()
) -> Found | None:
    """The posterior under this prior, if the catalogue has it. New names end in the `mark`."""
    statistics, every = problem.statistics, domains(problem.family)
    if not statistics.suffice(problem.mean) or len(problem.unknowns) > MOST_UNKNOWNS:
        return None
    order = sorted(
        problem.unknowns,
        key=lambda u: (-mentions(problem, u), every[u].lo != -sp.oo or every[u].definite),
    )
    box, kernel = {u: every[u] for u in order}, gathered(N * problem.mean + log_prior)
    for stages, _ in integrated(kernel, box, statistics.signs, weighed):
        names, log_mass, named = _ArrayNames(statistics, mark, taken), kernel, []
        for unknown, match in stages:
            match = replace(match, values=names.parameters(match))
            log_mass = _log_mass(log_mass, unknown, match, names.signs())
            named.append((unknown, match))
            if log_mass is None or statistics.within(*match.values.values()):
                break
        else:
            return Found(
                named, box, names.updates, names.ranges, names.signs(), _cancelled(log_mass, names)
            )
    return None


def _cancelled(log_mass: Expr, names: Names) -> Expr:
    """Without the terms such as (N + ν₀ − ν_N)·ln 2, which the updates make 0."""
    numbers = {symbol: value for symbol, value in names.updates.items() if not is_array(symbol)}
    return sp.Add(*(t for t in sp.Add.make_args(log_mass) if short(t.xreplace(numbers)) != 0))


class _ArrayNames(Names):
    def _abstract(self, e: Expr, stem: str, domain: Domain | None) -> Expr:
        statistics = self.statistics
        if not is_array(e):
            return super()._abstract(e, stem, domain)
        if not e.has(N, *statistics.by_symbol):
            return e
        number, word = grouped(terms(e))
        free, moving = number.as_independent(*statistics.unknowns, as_Add=False)
        array, moving = sp.Mul(*word), super()._abstract(moving, stem, None)
        if not statistics.tied(array) and (array.has(N, *statistics.by_symbol) or moving == 1):
            return moving * self._new(statistics.neat(free * array), stem, domain)
        # The κ of Σ/κ counts observations.
        return moving * array / super()._abstract(1 / free, "kappa", WORDS["positive"])

    def _range(self, value: Expr, domain: Domain | None) -> Domain:
        if domain is not None and all(s.is_integer for s in domain.free_symbols):
            return domain
        return WORDS["positive" if Veil(self.signs()).sign(value) == 1 else "real"]

    def _before(self, value: Expr) -> Expr:
        before = normal(value.xreplace({N: sp.S.Zero}))
        data = before in self.statistics.by_symbol or before.is_integer
        return sp.nan if data else before
