"""Judge a formula that a user claims for a result of a posterior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from types import ModuleType
from typing import Any

from sympy import Expr, S

from ..model.statistics import Statistic
from ..model.vocabulary import named
from ..record.inference import Inference
from ..record.steps import Bayes, Quantity
from ..record.verdicts import Verdict
from ..runtime import ModelError
from .cases import Trial, by_hand, sampled, scattered
from .claims import ENOUGH, REDUCED, no_result, read
from .exact import Prover
from .integrals import COARSE, FINE
from .oracle import Oracle, or_text
from .quantities import Truth, fitted
from .steps import Judge

NO_FORMULA = S.NaN


def _results(record: Inference) -> dict[str, Quantity]:
    """Each quantity, with a formula or without, and each hyperparameter."""
    whats, several = ("mean", "variance", "density"), len(record.unknowns) > 1
    kinds = ["log_evidence", "posterior.density", *(f"predictive.{what}" for what in whats)]
    every = [Quantity(kind, NO_FORMULA) for kind in kinds]
    for unknown in record.unknowns:
        every += [Quantity(f"posterior.{w}", NO_FORMULA, unknown) for w in whats[: 2 + several]]
    found = {record.label(each): record.quantities.get(record.label(each), each) for each in every}
    return dict(sorted(found.items())) | {s.name: Quantity("update", s) for s in record.updates}


def read_result(
    record: Inference, name: str, claim: object
) -> tuple[Quantity, Expr, list[Statistic]]:
    """The result of this name, and what `read` makes of a claim about it."""
    results, single = _results(record), len(record.unknowns) == 1
    result = named(str(name).removesuffix(f".{record.unknowns[0]}" * single), results)
    if result is None:
        raise no_result(name, results)
    e, statistics = read(record, claim, list(record.updates), record.variables(result))
    if result.kind == "update" and e == result.value:
        raise ModelError(f"The claim is {e} itself. Give a formula for it.")
    return result, e, statistics


def check(record: Inference, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the derived formula on many samples, and with quadrature on a few."""
    (result, e, statistics), single = read_result(record, name, claim), len(record.unknowns) == 1
    derived, claimed = (each.xreplace(dict(record.updates)) for each in (result.value, e))
    proved = derived is not NO_FORMULA and Prover(record.family, statistics).equal(claimed, derived)

    integral = _as_integral(record, result, claimed)
    wanted = 1 if proved or not single else ENOUGH
    integrated = compared = 0
    for truth in _truths(record, module, result):
        differs = None if derived is NO_FORMULA else _difference(truth, result, claimed, statistics)
        if differs or (integrated < wanted and len(truth.data) < 10):
            verdict = _by_quadrature(truth, integral, statistics)
            if differs and result.kind == "update" and (integrated or not verdict.ok):
                return truth.oracle.refuted(truth.data, truth.known, *differs)
            if verdict.status == "refuted":
                unsure = Verdict("undecided", "The derived formula fails on a test sample too.")
                return verdict if differs or derived is NO_FORMULA else unsure
            if differs:
                return Verdict(
                    "undecided",
                    "It differs from the derived formula, and quadrature cannot decide.",
                )
            integrated += verdict.ok
        compared += 1
        if integrated >= wanted and (proved or derived is NO_FORMULA):
            break
    if integrated < (wanted if derived is NO_FORMULA else 1):
        return Verdict("undecided", "Too few test samples give it a value to 30 digits.")
    if proved:
        return REDUCED
    also = "" if derived is NO_FORMULA else f", and with the derived formula on {compared}"
    return Verdict(
        "checked",
        f"It agrees to 30 digits with prior × likelihood on {integrated} sample(s){also}.",
    )


def _as_integral(record: Inference, result: Quantity, claimed: Expr) -> Quantity | Bayes:
    """A hyperparameter is right if the density that it gives is."""
    if result.kind != "update":
        return replace(result, value=claimed)
    (density,) = (c.density for s in record.steps for c in s.claims if isinstance(c, Bayes))
    return Bayes(density.xreplace({result.value: claimed}))


def _truths(record: Inference, module: ModuleType, result: Quantity) -> Iterator[Truth]:
    trials = chain(by_hand(record), sampled(record, module, [3, 5, 8, 25]), scattered(record, 9))
    for truth in fitted(record, module, Oracle(record.family, record.prior), trials, FINE):
        if isinstance(truth, Truth) and truth.holds(result.needs):
            yield truth


def _difference(
    truth: Truth, result: Quantity, claimed: Expr, statistics: Sequence[Statistic]
) -> tuple[Any, Any] | None:
    """The claimed and the derived value, where they differ."""
    for each in truth.elsewhere() if result.kind == "predictive.density" else [truth]:
        derived = each.value(result.value)
        value = or_text(each.value, claimed, statistics)
        if not truth.oracle.agree(value, derived, 1e-40):
            return value, derived
    return None


def _by_quadrature(
    truth: Truth, claim: Quantity | Bayes, statistics: Sequence[Statistic]
) -> Verdict:
    """A rough integral is enough to refute most claims."""
    if isinstance(claim, Bayes):
        record = replace(truth.record, statistics=tuple(statistics))
        return Judge(record, truth.oracle, [Trial(truth.trial.data, truth.point)]).numerically(
            claim
        )
    verdict = truth.coarser(COARSE).judge(claim, statistics)
    return truth.judge(claim, statistics) if verdict.status == "undecided" else verdict
