"""The true value of each result of a posterior, for one sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..model.family import Family
from ..model.space import domains, hull, kinks
from ..record.inference import Inference
from ..record.steps import Quantity
from ..record.verdicts import Verdict, weakest
from ..runtime import SymdensError
from .cases import Trial, floats
from .integrals import Guess, Integrals, Value
from .mass import integral
from .oracle import AGREEMENT, Oracle, Values, or_text


def fitted(
    record: Inference, module: ModuleType, oracle: Oracle, trials: Iterable[Trial], tolerance: float
) -> Iterator[Truth | Refusal]:
    for trial in trials:
        try:
            yield Truth(record, module, oracle, trial, tolerance)
        except SymdensError as error:
            yield Refusal(trial, error)


@dataclass(frozen=True)
class Refusal:
    trial: Trial
    error: SymdensError


class Truth:
    """The generated posterior says only where to put nodes, and at which points to compare."""

    def __init__(
        self, record: Inference, module: ModuleType, oracle: Oracle, trial: Trial, tolerance: float
    ) -> None:
        self.record, self.oracle, self.trial, self.tolerance = record, oracle, trial, tolerance
        self.data = [oracle.c.convert(x) for x in trial.data]
        known = {symbol: trial.member[symbol] for symbol in record.known}
        self._found: dict[tuple[object, ...], Value | None] = {}
        self._module = module
        self.known = oracle.exact(known)
        self.posterior = module.fit([float(x) for x in trial.data], **floats(known))
        self.guesses = {u: _guess(self.posterior.marginal(u.name)) for u in _outer_first(record)}

    def coarser(self, tolerance: float) -> Truth:
        other = copy(self)
        if tolerance != self.tolerance:
            other.tolerance = tolerance
            vars(other).pop("whole", None), vars(other).pop("mass", None)
        return other

    @cached_property
    def point(self) -> Values:
        """Round values of the unknowns and of a new observation, to compare densities at."""
        draws = self.posterior.rvs(2, 0)
        short = {u: _short(draws[u.name][1], self.guesses[u][1]) for u in self.record.unknowns}
        point = self.known | self.oracle.exact(short)
        if not self.oracle.allows(self.data, point):
            point = self.known | self.oracle.exact({u: float(draws[u.name][1]) for u in short})
        x = self.data[len(self.data) // 2] if self.data else self.oracle.c.one
        return point | {self.oracle.x: x}

    def elsewhere(self) -> Iterator[Truth]:
        """Itself, and with the new observation beyond each extreme of the data."""
        yield self
        support, x = self.posterior.predictive.support, self.oracle.x
        low, high = min(self.trial.data), max(self.trial.data)
        step = sp.ceiling((high - low) / 2) or 1
        for edge, side, end in ((high, 1, support.hi), (low, -1, support.lo)):
            new = edge + side * step
            if not (support.contains(float(new)) or support.integer):
                new = sp.Rational(f"{float(edge + end) / 2:.9g}")
            if support.contains(float(new)) and new != edge:
                other = copy(self)
                vars(other).update(
                    point=self.point | self.oracle.exact({x: new}), mass=self.mass, whole=self.whole
                )
                yield other

    def _integrals(
        self, more: list[Any] | None = None, fixed: Values | None = None, upto: Values | None = None
    ) -> Integrals:
        guesses = {u: guess for u, guess in self.guesses.items() if u not in (fixed or {})}
        data, known = self.data + (more or []), self.known | (fixed or {})
        heavy = sum(e**n for e, n in zip(self.record.moments, (2, 1), strict=False)) + sp.S.Zero
        return Integrals(self.oracle, data, known, guesses, self.tolerance, upto, heavy)

    @cached_property
    def whole(self) -> Integrals:
        return self._integrals()

    @cached_property
    def mass(self) -> Value:
        return self.whole()

    def _share(self, part: Value) -> Value:
        mass = self.mass
        if not mass.value > 0:
            raise Undefined("no mass was found")
        ratio = part.value / mass.value
        error, bound = (
            (getattr(part, name) + abs(ratio) * getattr(mass, name)) / mass.value
            for name in ("error", "bound")
        )
        return Value(ratio, error, bound)

    def below(self, unknown: Symbol) -> Value:
        """The posterior probability up to the unknown's value in `point`."""
        return self._share(self._integrals(upto={unknown: self.point[unknown]})())

    def __call__(self, kind: str, unknown: Symbol | None = None) -> Value | None:
        """None if there is no way to it."""
        if (
            key := (
                kind,
                unknown,
                self.tolerance,
                kind == "predictive.density" and self.point[self.oracle.x],
            )
        ) not in self._found:
            self._found[key] = self._compute(kind, unknown)
        return self._found[key]

    def _compute(self, kind: str, unknown: Symbol | None) -> Value | None:
        c, subject, _, what = self.oracle.c, *kind.partition(".")
        if kind == "log_evidence" and self.record.prior and not self.record.prior.normalised:
            return self._renormalised()
        if not what:
            share = self._share(Value(c.one, 0, 0))
            return Value(-c.log(share.value), share.error / share.value, share.bound / share.value)
        if subject == "predictive":
            return (
                self._predictive_density() if what == "density" else self._predictive_moment(what)
            )
        if what == "density":
            held = self.record.unknowns if unknown is None else [unknown]
            return self._share(self._integrals(fixed={u: self.point[u] for u in held})())
        unknown = unknown or self.record.unknowns[0]
        if what == "mean":
            return self._share(self.whole(lambda point: point[unknown]))
        mean = self("posterior.mean", unknown)
        assert mean
        return self._share(self.whole(lambda point: (point[unknown] - mean.value) ** 2))

    @property
    def smooth(self) -> bool:
        """Whether a new observation brings no kink or end of its own."""
        family = self.record.family
        rough = [*kinks(family.density), family.support.lo, family.support.hi]
        return not any(e.has(*self.record.unknowns) for e in rough)

    def _renormalised(self) -> Value | None:
        """The evidence under a prior of unknown mass; None if `fit` finds that improper."""
        try:
            prior = Truth(
                self.record, self._module, self.oracle, Trial((), self.trial.member), self.tolerance
            )
        except SymdensError:
            return None
        with_data, without = self("log_mass"), prior("log_mass")
        assert with_data and without
        return Value(
            with_data.value - without.value,
            with_data.error + without.error,
            with_data.bound + without.bound,
        )

    def _predictive_density(self) -> Value:
        family, oracle, x = self.record.family, self.oracle, self.point[self.oracle.x]
        if not self.smooth:
            return self._share(self._integrals(more=[x])())

        def density(point: Values) -> Any:
            try:
                return oracle(family.density, point | {oracle.x: x})
            except Undefined:
                return oracle.c.zero

        return self._share(self.whole(density))

    def _predictive_moment(self, what: str) -> Value | None:
        """From the likelihood's own moments, or the derived density; each is checked too."""
        record, oracle = self.record, self.oracle
        density = record.quantities.get("predictive.density")
        if density is None or (record.moments and len(record.unknowns) == 1):
            if not record.moments:
                return None
            own, spread = record.moments
            mean = self._share(self.whole(lambda point: oracle(own, point)))
            if what == "mean":
                return mean
            return self._share(
                self.whole(lambda p: oracle(spread, p) + (oracle(own, p) - mean.value) ** 2)
            )
        if self.judge(density).status == "refuted":
            return None
        x, ranges = oracle.x, {**domains(record.family), **record.ranges}
        support = hull(record.family.support, record.family, record.known)
        used = (density.value.free_symbols | support.free_symbols) - {x}
        params = {s.name: hull(ranges[s], record.family) for s in sorted(used, key=str)}
        family = Family(density.value, support=support, params=params, variable=x)
        member = {
            family.symbols[s.name]: sp.Rational(oracle.c.nstr(self.value(s), 70)) for s in used
        }
        cuts = self.posterior.predictive.ppf([0.1, 0.43, 0.9])
        mean, error = integral(family, member, cuts, family.variable)
        if what == "variance" and error < 1:
            mean, error = integral(
                family, member, cuts, (family.variable - sp.Rational(oracle.c.nstr(mean, 50))) ** 2
            )
        return Value(oracle.c.convert(mean), error, 1e6 * error + 1e-20 * abs(mean))

    def value(self, e: Expr, statistics: Iterable[Any] = ()) -> Any:
        """An expression in statistics, updated hyperparameters and `point`."""
        e, table = e.xreplace(dict(self.record.updates)), [*self.record.statistics, *statistics]
        given = self.point if e.has(self.oracle.x, *self.record.unknowns) else self.known
        return self.oracle.with_statistics(e, table, self.data, given)

    def holds(self, needs: Iterable[Expr]) -> bool:
        """Whether these, and all that the recognised posterior needs, are positive."""
        try:
            return all(self.value(need) > 0 for need in (*self.record.needs, *needs))
        except Undefined:
            return False

    def judge(self, claim: Quantity, statistics: Iterable[Any] = ()) -> Verdict:
        """`checked` to 30 digits, `refuted` beyond the quadrature's error, or else `undecided`."""
        places = self.elsewhere() if claim.kind == "predictive.density" else [self]
        return weakest(each._judge(claim, statistics) for each in places)

    def _judge(self, claim: Quantity, statistics: Iterable[Any]) -> Verdict:
        try:
            truth = self(claim.kind, claim.unknown) if self.holds(claim.needs) else None
        except Undefined:
            truth = None
        if truth is None:
            return Verdict("undecided", "No test sample gives it a value to compare with.")
        claimed = or_text(self.value, claim.value, statistics)
        size = max(abs(truth.value), 1 if "mean" in claim.kind or "log" in claim.kind else 0)
        gap = self.oracle.c.inf if isinstance(claimed, str) else abs(claimed - truth.value)
        if gap <= AGREEMENT * size:
            return Verdict("checked")
        if truth.bound <= 1e-3 * size and gap > 100 * truth.bound:
            shown = self.known | {s: self.point[s] for s in self.record.variables(claim)}
            return self.oracle.refuted(self.data, shown, claimed, truth.value)
        return Verdict("undecided", "Its integral could not be computed to 30 digits.")


def _outer_first(record: Inference) -> list[Symbol]:
    """A range may mention only unknowns that are further out; a location goes inside its scale."""
    every = domains(record.family)
    return sorted(
        record.unknowns,
        key=lambda u: (len(every[u].free_symbols & set(record.unknowns)), every[u].lo == -sp.oo),
    )


def _guess(marginal: Any) -> Guess:
    low, middle, high = marginal.ppf([0.25, 0.5, 0.75])
    return float(middle), float(high - low) / 1.35 or 1.0


def _short(value: float, spread: float) -> sp.Rational:
    """The value, to about a tenth of the spread."""
    unit = sp.Integer(10) ** int(sp.floor(sp.log(spread, 10)) - 1)
    return sp.Integer(value) if float(value).is_integer() else round(float(value / unit)) * unit
