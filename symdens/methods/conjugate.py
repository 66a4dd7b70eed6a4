"""Recognise prior × likelihood, one unknown at a time, and name the updated hyperparameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative
from ..algebra.features import ONE, features
from ..algebra.forms import factored
from ..algebra.signs import Signs
from ..families.expect import Law
from ..families.recognise import Match, recognise
from ..model.domain import WORDS, Domain
from ..model.space import hulls, is_tangled
from ..model.statistics import Statistics
from ..record.steps import Line, N
from . import order
from .ends import moving
from .problem import Problem

MOST_UNKNOWNS = 4
Stages = list[tuple[Symbol, Match]]
Recogniser = Callable[[Expr, Symbol, Domain, Signs, bool], Match | None]


@dataclass(frozen=True)
class Conjugacy:
    """Each stage is the posterior of one unknown, given those of the later stages.

    The matches and `box` are in the new hyperparameters, and `signs` knows their `ranges`.
    """

    stages: Stages
    box: Mapping[Symbol, Domain]
    updates: Mapping[Symbol, Expr]
    ranges: Mapping[Symbol, Domain]
    signs: Signs

    @property
    def laws(self) -> list[Law]:
        return [Law(u, match.log_density(self.signs), self.box[u]) for u, match in self.stages]

    @property
    def needs(self) -> tuple[Expr, ...]:
        """What has to be positive for the matches to hold."""
        gaps = [gap for s, d in self.ranges.items() for gap in d.gaps(s)]
        gaps += [
            w for d in self.box.values() if not (w := d.hi - d.lo + int(d.integer)).is_positive
        ]
        gaps += [need for _, match in self.stages for need in match.needs]
        return tuple(gap for gap in gaps if not gap.has(oo, -oo))

    @property
    def normalised(self) -> bool:
        return all(match.share is not None for _, match in self.stages)


def room(problem: Problem) -> tuple[dict[Symbol, Domain], list[Line], bool]:
    """The range that the data leave to each unknown, why, and whether that is the whole story."""
    family, statistics = problem.family, problem.statistics
    ends, box = moving(family, statistics).values(), hulls(family, problem.unknowns)[1]
    lines: list[Line] = []
    complete = all(len(statistics.tied(end)) < 2 for end in ends)
    for unknown in box:
        if complete and any(end.has(unknown) for end in ends):
            box[unknown], reasons, complete = order.room(unknown, box[unknown], family, statistics)
            lines += reasons
    return box, lines, complete and not is_tangled(family, problem.unknowns)


def integrated(
    kernel: Expr, box: Mapping[Symbol, Domain], signs: Signs, recogniser: Recogniser = recognise
) -> Iterator[tuple[Stages, Expr | None]]:
    """Each order in which the variables can be recognised, and the log-mass that is then left."""
    if not box:
        yield [], kernel
    for variable, domain in box.items():
        rest = {other: box[other] for other in box if other != variable}
        match = recogniser(kernel, variable, domain, signs, not rest)
        if match is None or any(need.has(*rest) for need in match.needs if rest):
            continue
        if match.log_mass is None:
            yield [(variable, match)], None
            continue
        for later, log_mass in integrated(match.log_mass, rest, signs, recogniser):
            yield [(variable, match), *later], log_mass


def conjugacy(
    problem: Problem, log_prior: Expr, mark: str = "N", taken: Collection[str] = ()
) -> Conjugacy | None:
    """The posterior under this prior, if the catalogue has it. New names end in the `mark`."""
    statistics, (box, _, complete) = problem.statistics, room(problem)
    if not (statistics.suffice(problem.mean) and complete) or len(box) > MOST_UNKNOWNS:
        return None
    names = Names(statistics, mark, taken)
    box = {u: names.ends(u, box[u]) for u in sorted(box, key=lambda u: -mentions(problem, u))}
    kernel = N * problem.mean + log_prior
    for stages, _ in integrated(kernel, box, names.signs()):
        signs, needs = names.signs(), (need for _, match in stages for need in match.needs)
        if any(signs(derivative(need, N)) == -1 for need in needs):
            continue  # it would hold for the smallest samples only
        stages = [(u, replace(match, values=names.parameters(match))) for u, match in stages]
        return Conjugacy(stages, box, names.updates, names.ranges, names.signs())
    return None


def mentions(problem: Problem, unknown: Symbol) -> int:
    """How many other unknowns its prior mentions. A textbook states that conditional first."""
    factors = problem.prior.factors if problem.prior else ()
    own = [factor for factor in factors if unknown.name in factor.supports]
    return sum(other.name in factor.params for factor in own for other in problem.unknowns)


def constant(e: Expr, variables: Sequence[Symbol], signs: Signs) -> Expr:
    """What is left of a log-density without its features."""
    for variable in variables:
        e = features(e, variable, signs).get(ONE, sp.S.Zero)
    return e


class Names:
    """Gives a symbol to each part of a result that the data move."""

    def __init__(self, statistics: Statistics, mark: str, taken: Collection[str]) -> None:
        self.statistics, self.mark, self.taken = statistics, mark, set(taken)
        self.updates: dict[Symbol, Expr] = {}
        self.ranges: dict[Symbol, Domain] = {}

    def signs(self) -> Signs:
        return self.statistics.signs.within({s: (d.lo, d.hi) for s, d in self.ranges.items()})

    def ends(self, unknown: Symbol, domain: Domain) -> Domain:
        lo = self._abstract(domain.lo, f"{unknown}_min", None)
        return replace(domain, lo=lo, hi=self._abstract(domain.hi, f"{unknown}_max", None))

    def parameters(self, match: Match) -> dict[str, Expr]:
        return {
            name: self._abstract(value, name, match.family.params[name])
            for name, value in match.values.items()
        }

    def _abstract(self, e: Expr, stem: str, domain: Domain | None) -> Expr:
        statistics = self.statistics
        if not e.has(N, *statistics.by_symbol):
            return e
        if not statistics.tied(e):
            return self._new(statistics.neat(e.xreplace(self.updates)), stem, domain)
        if e.is_Pow and e.exp == sp.S.Half:
            e = sp.Mul(*(f**e.exp for f in sp.Mul.make_args(factored(e.base))))
        if not (e.is_Mul or e.is_Add):
            return e.func(*(self._abstract(arg, stem, None) for arg in e.args))
        free, moving = e.as_independent(*statistics.unknowns)
        base, exponent = free.as_base_exp()
        counts = e.is_Mul and exponent.is_negative  # as the κ of σ²/κ counts observations
        free = (
            self._abstract(base, "kappa", None) ** exponent
            if counts
            else self._abstract(free, stem, None)
        )
        return e.func(free, *(self._abstract(part, stem, None) for part in e.make_args(moving)))

    def _new(self, value: Expr, stem: str, domain: Domain | None) -> Symbol:
        """A symbol that is named after the prior's hyperparameter, if it updates one."""
        domain, before = self._range(value, domain), self._before(value)
        if before.is_Symbol:
            stem = re.sub(r"_?0$", "", before.name)
        taken = self.taken | {
            symbol.name for symbol in (*self.statistics.signs.ranges, *self.updates)
        }
        names = (f"{stem}{i + 1 if i else ''}_{self.mark}" for i in range(len(taken) + 1))
        symbol = domain.symbol(next(name for name in names if name not in taken))
        self.updates[symbol], self.ranges[symbol] = value, domain
        return symbol

    def _range(self, value: Expr, domain: Domain | None) -> Domain:
        if domain is None or domain.free_symbols:
            return WORDS["positive" if self.signs()(value) == 1 else "real"]
        return domain

    def _before(self, value: Expr) -> Expr:
        """The value for an empty sample."""
        empty = {
            each.symbol: {"min": oo, "max": -oo}.get(each.kind, sp.S.Zero)
            for each in self.statistics.within(value)
        }
        return value.xreplace({N: sp.S.Zero, **empty})
