"""Verify a posterior and its generated code, or judge a user's formula for one of its results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np
from sympy import Symbol

from ..algebra.evaluate import Undefined
from ..model.vocabulary import named, suggestion
from ..record.inference import Inference
from ..record.steps import Claim, Quantity
from ..record.verdicts import Counterexample, Reference, Verdict, weakest
from ..runtime import ModelError, NoSolutionError, SymdensError
from . import calibration, code
from .cases import Trial, by_hand, counterexample, sampled, scattered
from .claims import read
from .exact import Prover
from .integrals import COARSE, FINE, Value
from .oracle import Oracle
from .quantities import Truth, fitted
from .whole import Verifier

NO_POSTERIOR = Verdict("undecided", "No test sample has a posterior.")
TOLERANCE = 1e-8  # of the generated code's values
_MOMENTS = ("mean", "variance")


class PosteriorVerifier(Verifier):
    record: Inference

    @cached_property
    def truths(self) -> list[Truth]:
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
        for truth in found:
            (chosen if truth.holds(needs) else spare).append(truth)
            if len(chosen) == (1 if several else 3):
                break
        return chosen or spare[:1]

    @property
    def samples(self) -> list[Trial]:
        return [truth.trial for truth in self.truths]

    def claim(self, claim: Claim) -> Verdict:
        if not isinstance(claim, Quantity):
            return super().claim(claim)
        verdicts = [truth.judge(claim) for truth in self.truths]
        decided = [each for each in verdicts if each.status != "undecided"]
        return weakest(decided or verdicts or [NO_POSTERIOR])

    @cached_property
    def references(self) -> list[Reference]:
        return [
            replace(self.reference(truth.trial), posterior=_expected(truth))
            for truth in self.truths
        ]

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
        for expected in self.references:
            data, given = (
                expected.data,
                {s.name: expected.params[s.name] for s in self.record.known},
            )
            posterior = self.module.fit(data, **given)
            for what, name, at, want in expected.posterior:
                got = code.of_posterior(posterior, what, name, at)
                if not abs(got - want) <= TOLERANCE * max(
                    abs(want), what in ("mean", "log_evidence", "cdf")
                ):
                    shown = {key: repr(value) for key, value in given.items()}
                    found = Counterexample(tuple(map(repr, data)), shown, repr(got), repr(want))
                    return Verdict("refuted", f"That is the {what} of {name or 'the data'}.", found)
        enough = self.references and all(len(each.posterior) > 1 for each in self.references[:1])
        return (
            Verdict("checked")
            if enough
            else Verdict("undecided", "Quadrature gave too few values to compare with.")
        )

    def _update(self) -> Verdict:
        """In two parts, or after no data, the sample gives what it gives at once."""

        def check(truth: Truth) -> Verdict:
            whole, data = truth.posterior, [float(x) for x in truth.data]
            for cut in (0, 1, len(data) - 1):
                try:
                    parts = self.module.fit(data[:cut], **whole.constants).update(data[cut:])
                except NoSolutionError:
                    continue  # the first part leaves an improper prior improper
                for unknown, (centre, _) in truth.guesses.items():
                    got, want = (
                        each.marginal(unknown.name).logpdf(centre) for each in (parts, whole)
                    )
                    if not abs(got - want) <= TOLERANCE * max(abs(want), 1):
                        found = counterexample(self.oracle, truth.data, truth.known, got, want)
                        return Verdict(
                            "refuted", f"That is ln p({unknown}) after an update.", found
                        )
            return Verdict("checked")

        return self._each(check)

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
                    verdict = calibration.calibration(self.module, prior, self._effort, self.seed)
                    if verdict.status != "undecided":
                        return verdict
            except SymdensError:
                pass
            return calibration.calibration(self.module, start, self._effort, self.seed)
        return NO_POSTERIOR


def _expected(truth: Truth) -> tuple[tuple[str, str, float, float], ...]:
    """What the generated posterior has to give: each value that quadrature settles."""
    record, x = truth.record, truth.oracle.x
    assert record.prior
    coarse = truth.coarser(COARSE)

    wanted: list[tuple[str, Any, Callable[[], Value | None]]]
    wanted = [("predictive", x, partial(truth, "predictive.density"))]
    wanted += [("log_evidence", None, partial(truth, "log_evidence"))] * record.prior.normalised
    for u in record.unknowns:
        wanted += [(what, u, partial(truth, f"posterior.{what}", u)) for what in _MOMENTS]
        wanted.append(("pdf", u, partial(coarse, "posterior.density", u)))
    outer = next(iter(truth.guesses))
    wanted.append(("cdf", outer, partial(coarse.below, outer)))
    found = []
    for what, symbol, compute in wanted:
        try:
            value = compute()
        except Undefined:
            continue
        if (
            value
            and value.error <= TOLERANCE / 100 * abs(value.value)
            and value.bound < 1e-4 * abs(value.value)
        ):
            at = truth.point[symbol] if what in ("predictive", "pdf", "cdf") else 0
            found.append((what, str(symbol or ""), float(at), float(value.value)))
    return tuple(found)


def result_names(record: Inference) -> dict[str, Quantity | Symbol]:
    """What `check` takes: each quantity, with a formula or without, and each hyperparameter."""
    assert record.prior
    kinds = ["posterior.density", *(f"predictive.{what}" for what in ("density", *_MOMENTS))]
    every = [
        Quantity(kind, Symbol("?")) for kind in kinds + ["log_evidence"] * record.prior.normalised
    ]
    for unknown in record.unknowns:
        whats = (*_MOMENTS, *(["density"] if len(record.unknowns) > 1 else []))
        every += [Quantity(f"posterior.{what}", Symbol("?"), unknown) for what in whats]
    found = {record.label(each): record.quantities.get(record.label(each), each) for each in every}
    return dict(sorted(found.items())) | {symbol.name: symbol for symbol in record.updates}


def check(record: Inference, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with quadrature on a few samples, and with the derived formula on more."""
    results = result_names(record)
    only = f".{record.unknowns[0]}" if len(record.unknowns) == 1 else ""
    if (result := named(str(name).removesuffix(only), results)) is None:
        raise ModelError(
            f"There is no result called {name!r}.{suggestion(str(name), results)} "
            f"The results are: {', '.join(results)}."
        )
    kind = result.kind if isinstance(result, Quantity) else ""
    free = {
        "predictive.density": [record.family.variable],
        "posterior.density": [result.unknown] if kind and result.unknown else record.unknowns,
    }
    e, statistics = read(record, claim, list(record.updates), free.get(kind, ()))
    derived = result.value if isinstance(result, Quantity) else result
    if e == result:
        raise ModelError(f"The claim is {result} itself. Give a formula for it.")
    explicit = derived != Symbol("?")
    expand = dict(record.updates)
    proved = explicit and Prover(record.family, statistics).equal(
        e.xreplace(expand), derived.xreplace(expand)
    )
    # A hyperparameter is right if the density that it gives is.
    density = record.quantities.get("posterior.density")
    quantity: Quantity | None
    if isinstance(result, Quantity):
        quantity = replace(result, value=e)
    else:
        quantity = density and replace(
            density, value=density.value.xreplace({result: e.xreplace(expand)})
        )

    oracle, several = Oracle(record.family, record.prior), len(record.unknowns) > 1
    trials = chain(by_hand(record), sampled(record, module, [3, 5, 8, 25]), scattered(record, 9))
    integrated = compared = 0
    for truth in fitted(record, module, oracle, trials, FINE):
        if not truth.holds(result.needs if isinstance(result, Quantity) else ()):
            continue
        try:
            mine, theirs = truth.value(derived) if explicit else None, truth.value(e, statistics)
            same = explicit and oracle.agree(mine, theirs, 1e-40)
        except Undefined:
            mine, theirs, same = None, "no real number", False
        compared += same
        if same and (quantity is None or integrated >= (1 if several or proved else 3)):
            if proved and compared >= 3:
                break
            continue
        verdict = Verdict(
            "undecided", "It differs from the derived formula, where quadrature cannot decide."
        )
        if quantity is not None and len(truth.data) < 10:
            verdict = truth.coarser(COARSE).judge(quantity, statistics)
            verdict = (
                truth.judge(quantity, statistics)
                if verdict.status == "undecided" and not proved
                else verdict
            )
        if verdict.status == "refuted" or (not same and mine is not None and not kind):
            if same:
                return Verdict(
                    "undecided", "The derived formula fails its own check on a test sample."
                )
            found = (
                verdict.counterexample
                if kind
                else counterexample(oracle, truth.data, truth.known, theirs, mine)
            )
            return Verdict("refuted", "", found)
        if mine is not None and not same:
            return replace(verdict, status="undecided")
        integrated += verdict.ok or proved
        if not explicit and integrated == 3:
            break
    if proved and compared:
        return Verdict("proved", "Its difference from the derived formula reduces to zero.")
    if max(compared, integrated) >= 3 and (integrated or not kind):
        return Verdict("checked", f"It agrees to 30 digits on {max(compared, integrated)} samples.")
    return Verdict("undecided", "Too few test samples give it a value to 30 digits.")
