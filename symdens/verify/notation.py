"""What the lines of a derivation from a sample mean: of an estimate, a posterior or the theory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from math import prod
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..model.arrays.space import domain_of
from ..record.estimation import Estimation, Record
from ..record.inference import Inference
from ..record.steps import (
    Asymptotic,
    Bayes,
    Formula,
    Given,
    Hat,
    Limit,
    Line,
    LogLikelihood,
    LogPosterior,
    Moments,
    N,
    Over,
    Quantity,
    Rule,
    Score,
    Slope,
    Stationary,
    Step,
    Sub,
    Survival,
)
from ..record.theory import Theory
from ..record.verdicts import Verdict
from .judging import Judging
from .lines import (
    Meanings,
    Place,
    Reader,
    Result,
    claims_of,
    compared,
    density_of,
    given,
    placeholder,
    plain,
)
from .oracle import Data, Values

SAMPLE, LOGLIK, LAGRANGIAN = Symbol("X"), Symbol("ℓ"), Symbol("L")
LEAST, MOST = sp.Dummy("least", real=True), sp.Dummy("most", real=True)
_NEAR = sp.Rational(63, 64)
_TOTALS: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum,
    "product": prod,
    "mean": lambda terms: sum(terms) / len(terms),
}


class SampleReader(Reader):
    """`judge`, of numbers or of arrays, has the samples; `solved` gives one that has estimates."""

    def __init__(
        self, record: Record, judge: Judging, solved: Callable[[], Judging] | None = None
    ) -> None:
        super().__init__(record)
        self.judge, self._solved = judge, solved
        self._updates = record.updates if isinstance(record, Inference) else {}

    def _value(self, data: Data, params: Values, e: Expr) -> Any:
        x, named = self.record.family.variable, (each.symbol for each in self.record.statistics)
        symbols = {x, N, *params, *named, *self._updates}
        totals = {x: data[0]}
        totals |= {LEAST: min(data), MOST: max(data)} if e.has(LEAST, MOST) else {}
        for over in e.atoms(Over):
            if total := _TOTALS.get(over.args[0].name):
                term, name = plain(over.args[1], symbols), placeholder(over)
                e = e.xreplace({over: name})
                totals[name] = total([self.judge.value(term, data, params | {x: v}) for v in data])
        return self.judge.value(plain(e, {*symbols, *totals}), data, params | totals)

    def _place(self, data: Data, params: Values, size: float = 1e-20) -> Place:
        def judge(claimed: Any, actual: Any, _: float) -> Verdict:
            return self.judge.compare([(data, params, claimed, actual, size)])

        return Place(partial(self._value, data, params), judge)

    @cached_property
    def _places(self) -> list[Place]:
        """Where the density is minute, a formula such as 1 + erf(z) has no digits left."""
        height = self.judge.oracle.plain.height

        def points() -> Iterator[tuple[Data, Values]]:
            yield from self.judge.points
            yield from self._solved().points[-1:] if self._solved else ()  # a drawn sample

        kept = (([x for x in data if height([x], at) > -60], at) for data, at in points())
        return [self._place(*each) for each in islice((p for p in kept if len(p[0]) > 1), 3)]

    def places(self) -> Iterator[Place]:
        yield from self._places

    @cached_property
    def _throughout(self) -> Meanings:
        record, steps = self.record, self.record.steps
        x, held = record.family.variable, record.unknowns if record.prior else ()
        found = {given("p", x, *held): record.family.density, Symbol("const"): sp.S.One}
        found |= {given("S", x): each.formula for each in claims_of(Survival, *steps)}
        for each in claims_of(LogLikelihood, *steps):
            found |= {LOGLIK: each.mean, given("p", SAMPLE, *held): sp.exp(N * each.mean)}
        found |= {Symbol("J"): each.mean for each in claims_of(LogPosterior, *steps)}
        for factor in record.prior.factors if record.prior else ():
            own = [record.family.symbols[name] for name in factor.supports]
            others = (u for u in record.unknowns if u not in own and u.name in factor.params)
            found[given("p", own, *others)] = factor.density
        return found

    def meanings(self, step: Step) -> Meanings:
        record, found = self.record, dict(self._throughout)
        x, name = record.family.variable, Symbol("J") if record.prior else LOGLIK
        for claim in step.claims:
            match claim:
                case LogPosterior(mean):
                    found[sp.log(given("p", record.unknowns, SAMPLE))] = N * mean + 1
                case Score(unknown, mean):
                    found[Slope(name, unknown)] = mean
                case Rule(of, by, value):
                    found[Slope(of, by)] = value
                case Formula(unknown, value):
                    found[Hat(unknown)] = value
                case Moments(mean, variance):
                    found[given("E", x, *record.unknowns)] = mean
                    found[given("Var", x, *record.unknowns)] = variance
        return found

    def line(self, step: Step, line: Line) -> Verdict | None:
        if line.relation in "≤≥":
            return self._bound(
                line.left - line.right if line.relation == "≥" else -line.left + line.right
            )
        return super().line(step, line)

    def _bound(self, gap: Expr) -> Verdict | None:
        """An inequality says that the support holds an extreme, or gives a posterior's range."""
        record, support = self.record, self.record.family.support
        if record.family.has_arrays:
            return None
        right = [rule.at(extreme) for rule in support.rules for extreme in (LEAST, MOST)]
        right += [LEAST - support.lo] if support.lo.free_symbols else []
        right += [support.hi - MOST] if support.hi.free_symbols else []
        extremes = [each.symbol for each in record.statistics if each.kind in ("min", "max")]
        for symbol in (s for s, value in self._updates.items() if value.has(*extremes)):
            gaps = (side * (u - symbol) for u in record.unknowns for side in (1, -1))
            right += [e for e in gaps if e == gap and self._holds(e)]
        verdicts = [v for e in right if (v := compared(self.places(), gap, e)) is not None]
        return max(verdicts, key=bool, default=None)

    def _holds(self, gap: Expr) -> bool:
        """The parameters that gave a sample lie within any range that it leaves to them."""
        return all(place.value(gap) >= 0 for place in self.places())


class EstimateReader(SampleReader):
    record: Estimation

    def meanings(self, step: Step) -> Meanings:
        record, found = self.record, super().meanings(step)
        limits = zip(record.unknowns, claims_of(Limit, step), strict=False)
        found |= {Hat(u): each.value for u, each in limits}
        if not (step.claims or record.family.has_arrays):
            density, log_p = record.family.density, sp.log(given("p", record.family.variable))
            asked = (
                u for u in record.unknowns if any(e.left == Slope(log_p, u) for e in step.lines)
            )
            found |= {Slope(log_p, u): sp.diff(density, u) / density for u in asked}
        return found

    def line(self, step: Step, line: Line) -> Verdict | None:
        if line.left == LAGRANGIAN:
            return self._lagrangian(line.right)
        zeros = [each.solves for each in claims_of(Formula, step)]
        zeros += [each.expression for each in claims_of(Stationary, step)]
        if not zeros or line.relation != "=" or line.left.has(Hat):
            return super().line(step, line)
        if line.right == 0 and line.left in zeros:
            return Verdict("checked")
        return compared((self._place(*each, 1) for each in self._estimates), line.left, line.right)

    @cached_property
    def _estimates(self) -> list[tuple[Data, Values]]:
        """Where each score is 0; or on a simplex, is its Lagrange multiplier in every entry."""
        record, found = self.record, []
        free = set(record.unknowns) - set(record.direct)
        scores = {each.unknown: each.mean for each in claims_of(Score, *record.steps)}
        lines = (each for step in record.steps for each in step.lines if each.left == LAGRANGIAN)
        shown = [each.right.xreplace(dict.fromkeys(self._throughout, sp.S.One)) for each in lines]
        for case in self._solved().cases if self._solved else ():
            if free <= set(getattr(case, "smooth", free)):
                data, at = case.data, dict(case.estimate)
                for e, u in [(each, u) for each in shown for u in self._bound_by(each)]:
                    level = (self.judge.value(scores[u], data, at) * at[u]).sum()
                    at |= dict.fromkeys(e.free_symbols - set(at), level)
                found.append((data, at))
        return found

    def _bound_by(self, lagrangian: Expr) -> list[Symbol]:
        params = self.record.family.params
        bound = [u for u in self.record.unknowns if params[u.name].total is not None]
        return [u for u in bound if lagrangian.has(u)] or bound

    def _lagrangian(self, e: Expr) -> Verdict | None:
        """It is the maximum at the estimate, and to first order also as that leaves the simplex."""
        record, places = self.record, []
        goal = self._throughout[Symbol("J") if record.prior else LOGLIK]
        for data, at in self._estimates:
            moved = {u: at[u] + at[u] / 10**18 for u in self._bound_by(e)}
            top = {LAGRANGIAN: self.judge.value(goal, data, at)}
            places.append(self._place(data, at | moved | top, 1))
        return compared(places, e.xreplace(self._throughout), LAGRANGIAN)

    def results(self) -> Iterator[Result]:
        record, steps = self.record, self.record.steps
        claimed = {u: u for u in record.equations}
        claimed |= {each.unknown: each.value for each in claims_of(Formula, *steps)}
        for unknown, e in record.results.items():
            yield unknown.name, e, claimed.get(unknown)
        for step in steps:
            for u, limit in zip(record.unknowns, claims_of(Limit, step), strict=False):
                yield f"{u}, before its limit", limit.formula, claimed.get(u)
        stated = {
            each.unknown: each.expression if record.family.has_arrays else each.slope
            for each in claims_of(Stationary, *steps)
        }
        for u, e in record.equations.items():
            yield f"the equation for {u}", e, stated.get(u, sp.S.Zero if e.has(Over) else None)


class PosteriorReader(SampleReader):
    record: Inference

    @cached_property
    def _factors(self) -> Meanings:
        """The posterior is shown as a product of conditionals: each is the whole over the rest."""
        record, shown = self.record, Meanings()
        for step in record.steps:
            lefts = (each for each in step.lines if isinstance(each.left, Given))
            shown |= {each.left: each.right for each in lefts if each.left.args[-1] == SAMPLE}
            for claim in claims_of(Bayes, step):
                normalised = record.quantities.get("posterior.density")
                whole = normalised.value if normalised else claim.density
                if len(record.unknowns) == 1:
                    return {given("p", record.unknowns, SAMPLE): whole}
                if len(shown) == len(record.unknowns):
                    total = sp.Mul(*shown.values())
                    return {k: e if total == whole else e * whole / total for k, e in shown.items()}
        return {}

    def meanings(self, step: Step) -> Meanings:
        record, found = self.record, super().meanings(step) | self._factors
        for each in claims_of(Quantity, step):
            subject, _, what = each.kind.partition(".")
            of = record.family.variable if subject == "predictive" else each.unknown
            operators = {"density": ["p"], "mean": ["E"], "variance": ["Var", "Cov"]}.get(what, [])
            found |= {given(o, of, SAMPLE): each.value for o in operators if of is not None}
            if not what:
                mass = Symbol("mass") if subject == "log_mass" else given("p", SAMPLE)
                found[sp.log(mass)] = each.value
        return found

    def results(self) -> Iterator[Result]:
        """The results are the claims themselves. Left are the families that it names."""
        record, family = self.record, self.record.family
        shown = {line.left: line.right for step in record.steps for line in step.lines}
        for key, named in record.named.items():
            subject, *names = key.replace("|", ".").split(".")
            alone = family.variable if subject == "predictive" else record.unknowns[0]
            v, *held = [family.symbols[name] for name in names] or [alone]
            density, own = (
                density_of(named, v, domain_of(family, v)),
                shown.get(given("p", v, *held, SAMPLE)),
            )
            if named.truncated and own is not None:  # then it differs by a constant factor
                density, own = (
                    e / e.xreplace({v: v + 1 if v.is_integer else v * _NEAR})
                    for e in (density, own)
                )
            yield key, density, own


class TheoryReader(SampleReader):
    record: Theory

    def _claimed(self, *steps: Step) -> Iterable[tuple[str, tuple[Symbol, ...], Expr]]:
        for claim in claims_of(Asymptotic, *steps):
            kind, *by = claim.name.split(".")
            yield kind, tuple(self.record.family.symbols[name] for name in by), claim.value

    def meanings(self, step: Step) -> Meanings:
        record, found = self.record, super().meanings(step)
        found |= {Hat(u): e for u, e in record.estimation.results.items()}
        for kind, by, value in self._claimed(step):
            if letter := {"score": "s", "fisher": "I"}.get(kind):
                several = len(record.unknowns) > 1
                found[Sub(Symbol(letter), *by) if several else Symbol(letter)] = value
            elif kind == "covariance":
                pair = [Hat(u) for u in dict.fromkeys(by)]
                found[given("Cov" if pair[1:] else "Var", pair)] = value
            else:
                found[given("E", Hat(by[0]))] = by[0] + value
        return found

    def results(self) -> Iterator[Result]:
        claimed = {(kind, frozenset(by)): e for kind, by, e in self._claimed(*self.record.steps)}
        for (kind, by), e in self.record.formulas.items():
            key = "covariance" if kind == "bound" else kind, frozenset(by)
            yield ".".join([kind, *map(str, by)]), e, claimed.get(key)
        own = {each.symbol: each.term for each in self.record.estimation.statistics}
        for each in (each for each in self.record.statistics if each.symbol in own):
            yield each.symbol.name, each.term, own[each.symbol]
