"""Verify a posterior of arrays and its generated code, and judge a claim about it.

A density that is proportional to prior × likelihood, to 30 digits, and has mass 1 is the posterior.
Their ratio is then the evidence, and the ratio of two evidences is the predictive density.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import bdtr, bdtrc
from sympy import Expr, Symbol

from ...algebra.arrays.nodes import shape_of
from ...model.arrays.cubature import Cubature
from ...model.arrays.validate import integral
from ...record.inference import Closed, Inference
from ...record.steps import Bayes, Claim, Quantity
from ...record.verdicts import Reference, Verdict, weakest
from ...runtime import NoSolutionError
from ..claims import require_shape
from ..judging import Comparison
from ..lines import Reader
from ..notation import PosteriorReader
from ..oracle import Data
from ..posterior_claims import NO_FORMULA, read_result
from ..simulation import FALSE_ALARM
from ..tails import condition
from .cases import Trial, given, scattered
from .oracle import ArrayOracle
from .steps import Judge, elsewhere
from .whole import DRAWS, ArrayVerifier, decided, follows, within


class Truth:
    """The integrals of prior × likelihood for one sample."""

    def __init__(self, record: Inference, judge: Judge, trial: Trial) -> None:
        assert record.closed
        self.record, self.judge, self.trial, self.oracle = record, judge, trial, judge.oracle
        self.closed: Closed = record.closed
        self.data, self.params = trial.exact(self.oracle)
        self.joint = sp.Add(*self.closed.conditionals.values())
        self.fresh = scattered(record.family, trial.member, 2, seed=5)
        updates = {s: judge.value(s, self.data, self.params) for s in record.updates}
        self.floats = trial.member | {s: np.array(v, float)[()] for s, v in updates.items()}
        self.rule = cache(self._rule)

    def log_mass(self, data: Data) -> Any:
        return self.oracle.formula_height(data, self.params) - self.judge.value(
            self.joint, data, self.params
        )

    def _rule(self, v: Symbol, log_density: Expr) -> Cubature:
        return integral(sp.exp(log_density), self.record.family, v, self.floats)

    def law(self, unknown: Symbol | None) -> Cubature:
        """A rule for an unknown's marginal, or else for the predictive."""
        if unknown is None:
            return self.rule(self.record.family.variable, self.closed.predictive)
        return self.rule(unknown, self.closed.marginals[unknown])

    def moment(self, unknown: Symbol | None, kind: str) -> tuple[Any, float]:
        """The mean, the `variance` as a covariance matrix, or the `spread` of each entry."""
        mean, error = (rule := self.law(unknown))(lambda x: x)
        if kind == "mean":
            return mean, error
        value, more = rule(
            lambda x: (x - mean) * ((x - mean).mT if kind == "variance" else x - mean)
        )
        return value, more + error * error

    def normalised(self) -> Iterator[Verdict | None]:
        for unknown, log_density in self.closed.conditionals.items():
            yield within(
                f"the mass in {unknown}", self.trial.member, 1, self.rule(unknown, log_density)()
            )

    def exactly(self, claim: Quantity) -> Iterator[Comparison]:
        """The claims that need no integral of their own."""
        judge, data, params, log_mass = self.judge, self.data, self.params, self.log_mass(self.data)
        if claim.kind in ("log_mass", "log_evidence"):
            yield data, params, judge.or_text(claim.value, data, params), log_mass, 1
        for point in (
            (params, elsewhere(self.record, self.oracle, params))
            if claim.kind == "posterior.density"
            else ()
        ):
            actual = self.oracle.c.exp(self.oracle.formula_height(data, point) - log_mass)
            yield data, point, judge.or_text(claim.value, data, point), actual, 0
        for x in self.fresh.exact(self.oracle)[0] if claim.kind == "predictive.density" else ():
            point, actual = params | {self.oracle.x: x}, self.log_mass([*data, x]) - log_mass
            yield data, point, judge.or_text(claim.value, data, point), self.oracle.c.exp(actual), 0

    def by_integral(self, claim: Quantity) -> Verdict | None:
        """A moment, or a marginal density."""
        judge, data, params, member = self.judge, self.data, self.params, self.trial.member
        if not all(judge.value(need, data, params) > 1 for need in claim.needs):
            return None  # the moment may not exist, or its integral converges too slowly
        if (kind := claim.kind.partition(".")[2]) != "density":
            value = judge.value(claim.value, data, params)
            return within(f"the {claim.kind}", member, value, self.moment(claim.unknown, kind))
        others = [u for u in self.record.unknowns if u != claim.unknown]
        if len(others) > 1:
            return None
        unknown, verdicts = claim.unknown, []
        for at in self.law(unknown).draws(2, np.random.default_rng(0)):
            at = at.reshape(np.shape(member[unknown]))[()]
            value = judge.value(claim.value, data, params | {unknown: self.oracle.number(at)})
            ratio = sp.exp(self.joint - sp.Float(self.oracle.c.log(value), 17))
            found = integral(ratio, self.record.family, others[0], self.floats | {unknown: at})()
            verdicts.append(within("the true marginal density over the claim", member, 1, found))
        return decided(verdicts) if any(each is not None for each in verdicts) else None


class PosteriorVerifier(ArrayVerifier):
    record: Inference

    @cached_property
    def truths(self) -> list[Truth]:
        """Those of the trials that have a posterior."""
        return [Truth(self.record, self.judge, trial) for trial in self.trials if self._fit(trial)]

    def _fit(self, trial: Trial, part: slice = slice(None)) -> Any:
        family = self.record.family
        try:
            return self.module.fit(
                trial.given(family)[part], **given(family, trial.member, self.record.known)
            )
        except NoSolutionError:
            return None

    @cached_property
    def _posterior(self) -> Verdict:
        """Whether the derived conditionals are the posterior, on which the other claims rest."""
        if not self.truths:
            return Verdict("undecided", "No test sample has a posterior.")
        judge = Judge(self.record, self.oracle, [each.trial for each in self.truths])
        masses = decided(verdict for each in self.truths for verdict in each.normalised())
        return weakest([judge(Bayes(sp.exp(self.truths[0].joint))), masses])

    def claim(self, claim: Claim) -> Verdict:
        if not isinstance(claim, Quantity):
            return super().claim(claim)
        if not self._posterior.ok:
            return self._posterior
        if claim.kind.endswith(("mean", "variance")) or claim.unknown is not None:
            verdict, first = (
                decided(each.by_integral(claim) for each in self.truths),
                self.truths[0],
            )
            value = partial(self.judge.value, data=first.data, params=first.params)
            return condition(self.record, self.oracle, claim, value) if verdict else verdict
        return self.judge.compare(pair for each in self.truths for pair in each.exactly(claim))

    @cached_property
    def references(self) -> list[Reference]:
        found = []
        for truth in self.truths:
            log_mass, family = truth.log_mass(truth.data), self.record.family
            normalised = self.record.prior and self.record.prior.normalised
            entries: list[tuple[str, str, Any, float]]
            entries = [("log_evidence", "", None, float(log_mass))] * bool(normalised)
            at = given(family, truth.params, self.record.unknowns)
            at = {name: value for name, value in at.items() if name not in family.sizes}
            height = self.oracle.formula_height(truth.data, truth.params)
            entries.append(("logpdf", "", at, float(height - log_mass)))
            points = zip(truth.fresh.given(family), truth.fresh.exact(self.oracle)[0], strict=True)
            for point, x in points if truth.closed.predictive is not None else ():
                entries.append(
                    ("predictive", "", point, float(truth.log_mass([*truth.data, x]) - log_mass))
                )
            found.append(replace(self.reference(truth.trial), posterior=tuple(entries)))
        return found

    def reader(self) -> Reader:
        return PosteriorReader(self.record, self.judge)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return super().checks() | {
            "fit": self._values,
            "update": self._update,
            "draws": self._draws,
        }

    def _values(self) -> Verdict:
        verdicts: list[Verdict | None] = [self._posterior]
        for truth, expected in zip(self.truths, self.references, strict=True):
            posterior, member = self._fit(truth.trial), truth.trial.member
            for what, _, at, value in expected.posterior:
                exact = value, 1e-10 * max(abs(value), 1)
                verdicts.append(within(what, member, _value(posterior, what, at), exact))
            for unknown, law in self._laws(truth, posterior):
                if self._has_form(unknown):
                    law.rvs(1, 0)  # a form that fails would else pass for one with no moments
                verdicts += _moments(truth, unknown, law)
        return decided(verdicts)

    def _has_form(self, unknown: Symbol | None) -> bool:
        """Whether the code has a way to draw from that marginal, or else from the predictive."""
        model, formulas = self.module.MODEL, self.module.MODEL.conjugate
        own = (formulas.marginals[p.name] for p in model.parameters if p.label == str(unknown))
        return (formulas.predictive if unknown is None else next(own)) in formulas.shapes

    def _laws(self, truth: Truth, posterior: Any) -> Iterator[tuple[Symbol | None, Any]]:
        yield from ((u, posterior.marginal(u.name)) for u in truth.closed.marginals)
        yield from [(None, posterior.predictive)] if truth.closed.predictive is not None else []

    def _update(self) -> Verdict:
        verdicts = []
        for trial in (truth.trial for truth in self.truths):
            if first := self._fit(trial, slice(-3)):
                whole, parts = self._fit(trial), first.update(trial.given(self.record.family)[-3:])
                for name, value in whole.params.items():
                    exact = np.array(value), 1e-12 * np.abs(value).max()
                    verdicts.append(
                        within(f"{name} in two parts", trial.member, parts.params[name], exact)
                    )
        return decided(verdicts)

    def _draws(self) -> Verdict:
        """Joint draws follow each marginal, and leave the intervals as often as they should."""
        verdicts = []
        for truth in self.truths[:2]:
            posterior = self._fit(truth.trial)
            draws, ends = posterior.rvs(count := DRAWS // 4, self.seed), posterior.interval(0.8)
            for unknown, law in self._laws(truth, posterior):
                try:
                    found = draws[unknown.name] if unknown else law.rvs(count, self.seed)
                except NoSolutionError:
                    continue
                verdicts.append(
                    follows(f"draws of {unknown or 'x'}", found, truth.law(unknown), self.seed)
                )
            for name, (low, high) in ends.items():
                for beyond in (draws[name] < low, draws[name] > high):
                    hits = int(beyond.reshape(count, -1)[:, 0].sum())
                    if min(bdtr(hits, count, 0.1), bdtrc(hits - 1, count, 0.1)) < FALSE_ALARM / 16:
                        return Verdict(
                            "refuted",
                            f"{hits} of {count} draws pass an end of {name}'s 80% interval.",
                        )
        return decided(verdicts)


def _moments(truth: Truth, unknown: Symbol | None, law: Any) -> Iterator[Verdict | None]:
    """A distribution's own moments. One that it says does not exist must not have an integral."""
    for kind, method in (("mean", "mean"), ("spread", "var"), ("variance", "cov")):
        try:
            found = getattr(law, method)() if hasattr(law, method) else None
        except NoSolutionError:
            continue
        value, error = truth.moment(unknown, kind)
        if found is not None and (np.isfinite(found).all() or error < 1e-3 * np.abs(value).max()):
            what = f"the {method} of {unknown or truth.oracle.x}"
            yield within(what, truth.trial.member, np.reshape(found, value.shape), (value, error))


def _value(posterior: Any, what: str, at: Any) -> float:
    """The value that an entry of `Reference.posterior` names."""
    if what == "log_evidence":
        return float(posterior.log_evidence)
    return float(posterior.logpdf(**at) if what == "logpdf" else posterior.predictive.logpdf(at))


def check(record: Inference, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the derived formula, once that is held against prior × likelihood."""
    result, e, statistics = read_result(record, name, claim)
    if result.value is NO_FORMULA:
        return Verdict("undecided", "No formula was derived for that, so none can be compared.")
    require_shape(name, e, shape_of(result.value))
    verifier = PosteriorVerifier(replace(record, statistics=tuple(statistics)), module)
    if not (
        derived := verifier._posterior if result.kind == "update" else verifier.claim(result)
    ).ok:
        return Verdict("undecided", f"The derived formula itself is {derived}")
    oracle: ArrayOracle = verifier.oracle
    judge, free = verifier.judge, record.variables(result)

    def comparisons() -> Iterator[Comparison]:
        for member, count in ((m, count) for m in verifier.members for count in (2, 5, 12)):
            if verifier._fit(trial := scattered(record.family, member, count)):
                data, params = trial.exact(oracle)
                point = params | {
                    oracle.x: scattered(record.family, member, 1, 5).exact(oracle)[0][0]
                }
                if all(judge.value(need, data, point) > 0 for need in result.needs):
                    shown = {s: point[s] for s in (*record.known, *free)}
                    yield (
                        data,
                        shown,
                        judge.or_text(e, data, point),
                        judge.value(result.value, data, point),
                        0,
                    )

    if (verdict := judge.compare(comparisons())).ok:
        return Verdict(
            "checked", "It agrees to 30 digits with the verified formula, at several sizes."
        )
    return verdict
