"""Verify an estimator for censored observations.

For the steps, a rule decides from its digits whether an observation is an event. The likelihood is
then that of a plain sample from p^δ·S^(1−δ), and the checks of any other estimate apply.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement
from types import ModuleType
from typing import Any, cast

import numpy as np
import sympy as sp

from ..algebra.calculus import Event
from ..algebra.evaluate import is_event
from ..record.censoring import Censored
from ..record.steps import Claim, Normalised, Survival
from ..record.verdicts import Counterexample, Reference, Verdict, weakest
from ..runtime import NoSolutionError
from . import claims
from .cases import NO_MAXIMUM, Trial, floats, sampled
from .code import conditions, covariance
from .mass import masses
from .notation import EstimateReader
from .point import PointVerifier
from .steps import Judge
from .whole import Verifier

SIZE = 40


class _Marking:
    """The module, with the masks that a rule gives to whatever data it gets."""

    def __init__(self, module: ModuleType, options: Callable[[Any], tuple[Any, Any]]) -> None:
        self.module, self.options, self.rvs = module, options, module.rvs

    def __getattr__(self, name: str) -> Any:
        def call(data: Any, **values: Any) -> Any:
            x, options = self.options(np.asarray(data, float))
            return getattr(self.module, name)(x, **options, **values)

        return call


def as_plain(record: Censored) -> Censored:
    """The record for the rule's censoring."""
    assert record.survival is not None
    family, event = record.family, Event(record.family.variable)
    density = family.density**event * record.survival ** (1 - event)
    return replace(record, family=family.with_density(density), log_density=record.term)


def _by_the_rule(module: ModuleType) -> ModuleType:
    return cast(ModuleType, _Marking(module, lambda x: (x, {"right_censored": is_event(x) == 0})))


def check(record: Censored, module: ModuleType, name: str, claim: object) -> Verdict:
    if record.survival is None:
        claims.read_estimate(record, name, claim)
        return Verdict("undecided", "With no formula for the cdf, no estimate has 30 digits.")
    return _marked(claims.check(as_plain(record), _by_the_rule(module), name, claim))


def _marked(verdict: Verdict) -> Verdict:
    """With a plus after each censored observation of its counterexample."""
    if (found := verdict.counterexample) is None:
        return verdict
    data = tuple(x + "+" * (not is_event(float(x))) for x in found.data)
    return replace(verdict, counterexample=replace(found, data=data))


class CensoredVerifier(Verifier):
    record: Censored

    @cached_property
    def samples(self) -> list[Trial]:
        return list(sampled(self.record, self.module, [SIZE] * 2 + [5 * SIZE] * 10, self.seed))

    @cached_property
    def _steps(self) -> PointVerifier:
        return PointVerifier(as_plain(self.record), _by_the_rule(self.module), self.seed)

    @cached_property
    def references(self) -> list[Reference]:
        return [self.reference(trial) for trial in self.samples[:2]]

    def claim(self, claim: Claim) -> Verdict:
        if isinstance(claim, Survival):
            return weakest(
                each.compare(
                    self.oracle(
                        claim.formula, self.oracle.exact(each.member | {self.oracle.x: cut})
                    ),
                    1 - mass,
                    0,
                    "mass beyond a point",
                    1,
                )
                for each in self._masses
                for cut, mass in each.cdf
            )
        if isinstance(claim, Normalised):
            return super().claim(claim)
        return _marked(self._steps.judge(claim))

    def reader(self) -> EstimateReader:
        judge = Judge(self.record, self.oracle, self.trials)
        solved = None if self.record.survival is None else lambda: self._steps.judge
        return EstimateReader(self.record, judge, solved)

    def domains(self) -> Verdict:
        return weakest([super().domains(), conditions(self.reader().judge, self.module)])

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        fits = {"fit": lambda: self._fit(False), "regions": lambda: self._fit(True)}
        return super().checks() | fits | {"recovery": self._recovery}

    def _fit(self, mixed: bool) -> Verdict:
        """With censoring on the right; or with that of every kind, and truncation."""
        for trial in self.samples:
            x, lo, hi, options = self._regions(np.array(trial.data, float), mixed)
            known = floats({symbol: trial.member[symbol] for symbol in self.record.known})
            try:
                fit = self.module.fit(x, **options, **known)
            except NoSolutionError:
                continue
            if fit.status == "boundary":
                continue
            first = options.get("truncated", [-np.inf])[0] - self.record.family.support.integer
            for what, got, want, tolerance in self._pairs(fit, x, lo, hi, first, options):
                if not abs(got - want) <= tolerance:
                    given = {name: repr(value) for name, value in fit.params.items()}
                    found = Counterexample((), given, repr(float(got)), repr(float(want)))
                    return Verdict("refuted", f"That is {what}, for {', '.join(options)}.", found)
            if not mixed:
                self.references[0] = replace(self.references[0], calls={"fit": ("", {
                    "data": x.tolist(), "censored": options["right_censored"].tolist(),
                    "known": known, "estimate": fit.params, "loglik": fit.loglik})})  # fmt: skip
            return Verdict("checked")
        return NO_MAXIMUM

    @staticmethod
    def _regions(x: Any, mixed: bool) -> tuple[Any, Any, Any, dict[str, Any]]:
        """The data as recorded, the ends of their regions, and the options that say so."""
        least, low, start, end, high = np.quantile(x, [0.03, 0.15, 0.4, 0.6, 0.8], method="lower")
        x = x[x >= least] if mixed else x
        timed = np.arange(len(x)) % 3 > 0  # the rest leave events in the upper tail
        right, left = (x > high) & timed, (x <= low) & mixed & (low > least)
        within = (x > start) & (x <= end) & mixed
        seen = np.select([right, left, within], [high, low, start], x)
        options: dict[str, Any] = {"right_censored": right}
        if mixed:
            options |= {"left_censored": left, "interval_end": np.where(within, end, np.nan)}
            options["truncated"] = (np.where(np.arange(len(x)) % 2, least, -np.inf), None)
        return (
            seen,
            np.where(left, -np.inf, seen),
            np.select([right, within], [np.inf, end], seen),
            options,
        )

    def _pairs(
        self, fit: Any, x: Any, lo: Any, hi: Any, first: Any, options: Any
    ) -> Iterator[tuple[str, Any, Any, Any]]:
        """The fit against the likelihood's value and two derivatives, by quadrature in mpmath."""
        family, c, oracle = self.record.family, self.oracle.c, self.oracle
        values = fit.params | fit.constants
        member = {s: sp.Rational(values[name]) for name, s in family.symbols.items()}
        smooth = [u for u in self.record.unknowns if np.isfinite(fit.stderr[u.name])]
        exact, support = lo == hi, family.support.subs(member)
        regions = [
            *((a, b, 1) for a, b in zip(np.maximum(lo, first)[~exact], hi[~exact], strict=True)),
            (np.max(first), np.inf, -int(np.isfinite(first).sum())),
        ]
        ends = {end for region in regions for end in region[:2]}
        ends |= set(np.quantile(x, [0.1, 0.5], method="lower"))  # which show where the mass is
        cuts = sorted(e for e in ends if support.lo - int(support.integer) < e < support.hi)
        point, data = oracle.exact(member), [c.convert(each) for each in x[exact]]

        def integrals(*by: sp.Symbol) -> list[Any]:
            """That derivative of each region's mass. Far from a moving end, by the complement."""
            weight = sp.diff(family.density, *by) / family.density if by else sp.S.One
            *below, total = masses(family, member, cuts, weight, 17)[0]
            whole = 0 if by else 1
            shift = whole - total if family.support.lo.has(*smooth) else 0
            levels = {cut: each + shift for cut, each in zip(cuts, below, strict=True)}
            at = [
                [levels.get(end, whole if end > cuts[0] else 0) for end in r[:2]] for r in regions
            ]
            return [b - a for a, b in at]

        mass, slopes = integrals(), {u: integrals(u) for u in smooth}
        counts = [region[2] for region in regions]
        loglik = oracle.formula_height(data, point) + c.fdot(counts, map(c.log, mass))
        yield "the log-likelihood", fit.loglik, loglik, 1e-10 * len(x)
        yield "loglik", self.module.loglik(x, **options, **values), loglik, 1e-10 * len(x)
        ratios = {u: [a / m for a, m in zip(slopes[u], mass, strict=True)] for u in smooth}
        gradient = [oracle.slope(data, point, u) + c.fdot(counts, ratios[u]) for u in smooth]
        hessian = oracle.hessian(data, point, smooth)
        for (i, a), (j, b) in combinations_with_replacement(enumerate(smooth), 2):
            bends = zip(integrals(a, b), mass, ratios[a], ratios[b], strict=True)
            hessian[i, j] += c.fdot(counts, (bend / m - r * s for bend, m, r, s in bends))
            hessian[j, i] = hessian[i, j]
        cov, formulas = -(hessian**-1), not (self.record.plain or "truncated" in options)
        digits = 1e-7 if formulas else 1e-6  # of the errors, which else come from quadrature
        for i, (u, step) in enumerate(zip(smooth, cov * c.matrix(gradient), strict=True)):
            error, value = c.sqrt(abs(cov[i, i])), fit.params[u.name]
            yield u.name, value, value + step, 1e-9 * max(abs(value), error)
            yield f"the standard error of {u}", fit.stderr[u.name], error, digits * error
            for j, other in enumerate(smooth[:i]):
                got, size = covariance(fit, u.name, other.name), error * c.sqrt(abs(cov[j, j]))
                yield f"the covariance of {u} and {other}", got, cov[i, j], 2 * digits * size

    def _recovery(self) -> Verdict:
        """Each draw is censored at an earlier one, which is independent of it."""

        def censored(x: Any) -> tuple[Any, Any]:
            limits = np.where(np.arange(len(x)) % 2, np.inf, np.resize(x[:20], len(x)))[20:]
            return np.minimum(x[20:], limits), {"right_censored": x[20:] > limits}

        return self.recovery(cast(ModuleType, _Marking(self.module, censored)))
