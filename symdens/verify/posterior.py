"""Verify a posterior and its generated code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from ..algebra.evaluate import Undefined
from ..record.inference import Inference
from ..record.steps import Claim, Moments, Quantity
from ..record.verdicts import Counterexample, Reference, Verdict, weakest
from ..runtime import NoSolutionError, SymdensError
from . import calibration, code
from .cases import Trial, sampled, weakest_decided
from .integrals import COARSE, FINE, Value
from .lines import Reader, claims_of
from .notation import PosteriorReader
from .quantities import Refusal, Truth, fitted
from .steps import Judge
from .tails import condition
from .whole import Verifier

NO_POSTERIOR = Verdict("undecided", "No test sample has a posterior.")
TOLERANCE = 1e-8  # of the generated code's values
_MOMENTS = ("mean", "variance")


class PosteriorVerifier(Verifier):
    record: Inference

    @property
    def truths(self) -> list[Truth]:
        return self._fitted[0]

    @cached_property
    def _fitted(self) -> tuple[list[Truth], list[Refusal]]:
        """Small samples: larger ones only until the formulas hold. Two unknowns cost far more."""
        record, several = self.record, len(self.record.unknowns) > 1
        needs = [need for each in record.quantities.values() for need in each.needs]
        trials = sampled(
            record, self.module, [3, 4, 5, 6, 7, 8, 12, 20, 30][4 * several :], self.seed
        )
        found = fitted(
            record, self.module, self.oracle, trials, FINE if record.quantities else COARSE
        )
        chosen: list[Truth] = []
        spare: list[Truth] = []
        refusals = []
        for truth in found:
            if isinstance(truth, Refusal):
                refusals.append(truth)
            else:
                (chosen if truth.holds(needs) else spare).append(truth)
            if len(chosen) == (1 if several else 3):
                break
        return chosen or spare[:1], refusals

    @property
    def samples(self) -> list[Trial]:
        return [truth.trial for truth in self.truths]

    def claim(self, claim: Claim) -> Verdict:
        if not isinstance(claim, Quantity):
            return super().claim(claim)
        verdict = weakest_decided([truth.judge(claim) for truth in self.truths], NO_POSTERIOR)
        return (
            condition(self.record, self.oracle, claim, self.truths[0].value) if verdict else verdict
        )

    @cached_property
    def references(self) -> list[Reference]:
        return [
            replace(self.reference(truth.trial), posterior=_expected(truth))
            for truth in self.truths
        ]

    def reader(self) -> Reader:
        return PosteriorReader(self.record, Judge(self.record, self.oracle, self.trials))

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return super().checks() | {
            "fit": self._fit,
            "update": self._update,
            "draws": lambda: self._each(
                lambda t: calibration.draws(t.posterior, self._effort * 40, self.seed)
            ),
            "calibration": self._calibration,
        }

    @property
    def _effort(self) -> int:
        """The number of simulations that takes a few seconds."""
        return 300 if self.record.closed else 150 if len(self.record.unknowns) == 1 else 30

    def _each(self, check: Callable[[Truth], Verdict]) -> Verdict:
        return weakest([check(truth) for truth in self.truths] or [NO_POSTERIOR])

    def _fit(self) -> Verdict:
        assert self.record.prior
        for refusal in self._fitted[1] if self.record.prior.normalised else ():
            listed = ", ".join(f"{float(x):g}" for x in refusal.trial.data)
            return Verdict(
                "undecided", f"The prior is proper, but [{listed}] is refused: {refusal.error}"
            )
        for expected in self.references:
            data, given = (
                expected.data,
                {s.name: expected.params[s.name] for s in self.record.known},
            )
            posterior = self.module.fit(data, **given)
            for what, name, at, want in expected.posterior:
                got = code.of_posterior(posterior, what, name, at)
                floor = what.endswith(("mean", "log_evidence", "cdf"))
                if not abs(got - want) <= TOLERANCE * max(abs(want), floor):
                    shown = {key: repr(value) for key, value in given.items()}
                    found = Counterexample(tuple(map(repr, data)), shown, repr(got), repr(want))
                    return Verdict("refuted", f"That is the {what} of {name or 'the data'}.", found)
        if not (moments := weakest([Verdict("checked"), *self._own_moments()])).ok:
            return moments
        enough = self.references and all(len(each.posterior) > 1 for each in self.references[:1])
        return (
            Verdict("checked")
            if enough
            else Verdict("undecided", "Quadrature gave too few values to compare with.")
        )

    def _own_moments(self) -> Iterator[Verdict]:
        """The code's moments of one observation, which it averages, are those of the step."""
        formula, oracle = self.module.MODEL.moments, self.oracle
        for claim in claims_of(Moments, *self.record.steps) if formula else ():
            right = {"mean": claim.mean, "variance": claim.variance, "log_mean": sp.log(claim.mean)}
            for member in (trial.member for trial in self.samples):
                for name, got in code.called(self.module, formula, member).items():
                    want = oracle(right[name], oracle.exact(member))
                    yield code.near(f"the {name} of one observation", member, got, want, TOLERANCE)

    def _update(self) -> Verdict:
        """In two parts, or after no data, the sample gives what it gives at once."""

        def check(truth: Truth) -> Verdict:
            whole, data = truth.posterior, [float(x) for x in truth.data]
            verdict = Verdict("undecided", "No part of a test sample has a posterior.")
            for cut in (0, len(data) // 2, len(data) - 1):
                try:
                    first = self.module.fit(data[:cut], **whole.constants)
                except NoSolutionError:
                    continue  # the first part leaves an improper prior improper
                parts, verdict = first.update(data[cut:]), Verdict("checked")
                for unknown, (centre, _) in truth.guesses.items():
                    got, want = (
                        each.marginal(unknown.name).logpdf(centre) for each in (parts, whole)
                    )
                    if not abs(got - want) <= TOLERANCE * max(abs(want), 1):
                        return self.oracle.refuted(
                            truth.data,
                            truth.known,
                            got,
                            want,
                            f"That is ln p({unknown}) after an update.",
                        )
            return verdict

        return weakest_decided([check(truth) for truth in self.truths], NO_POSTERIOR)

    def _calibration(self) -> Verdict:
        """From the prior; or, if it is improper or too wide for floats, from a posterior."""
        for truth in self.truths[:1]:
            start = truth.posterior
            try:
                prior = self.module.fit([], **start.constants)
                spans = [
                    np.diff([each.interval(0.99)[name] for each in (prior, start)])
                    for name in start.mean
                ]
                ends = np.abs(list(prior.interval(0.99).values()))
                if (
                    all(a < 1e3 * b for (a,), (b,) in spans)
                    and not ((ends < 1e-6) & (ends > 0)).any()
                ):
                    verdict = calibration.calibration(
                        self.record.family, prior, self._effort, self.seed
                    )
                    if verdict.status != "undecided":
                        return verdict
            except SymdensError:
                pass
            return calibration.calibration(self.record.family, start, self._effort, self.seed)
        return NO_POSTERIOR


def _expected(truth: Truth) -> tuple[tuple[str, str, float, float], ...]:
    """What the generated posterior has to give: each value that quadrature settles."""
    record, x = truth.record, truth.oracle.x
    assert record.prior
    coarse = truth.coarser(COARSE)

    wanted: list[tuple[str, Any, Any, Callable[[], Value | None]]] = [
        ("predictive", x, each.point[x], partial(each, "predictive.density"))
        for each in (truth if truth.smooth else coarse).elsewhere()
    ]
    wanted.append(
        (
            "log_evidence",
            "",
            0,
            partial(truth if record.prior.normalised else coarse, "log_evidence"),
        )
    )
    # Where a formula is lacking, a predictive moment may diverge in a tail that no node here sees.
    stated = [
        what for what in _MOMENTS if record.closed and f"predictive.{what}" in record.quantities
    ]
    wanted += [
        (f"predictive {what}", x, 0, partial(truth, f"predictive.{what}"))
        for what in stated
        if truth.holds(record.quantities[f"predictive.{what}"].needs)
    ]
    for u in record.unknowns:
        wanted += [(what, u, 0, partial(truth, f"posterior.{what}", u)) for what in _MOMENTS]
        wanted.append(("pdf", u, truth.point[u], partial(coarse, "posterior.density", u)))
    outer = next(iter(truth.guesses))
    wanted.append(("cdf", outer, truth.point[outer], partial(coarse.below, outer)))
    found = []
    for what, symbol, at, compute in wanted:
        try:
            value = compute()
        except Undefined:
            continue
        if (
            value
            and value.error <= TOLERANCE / 100 * abs(value.value)
            and value.bound < 1e-4 * abs(value.value)
        ):
            found.append((what, str(symbol), float(at), float(value.value)))
    return tuple(found)
