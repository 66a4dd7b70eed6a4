"""Hold a generated module against the oracle's values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np

from ..algebra.evaluate import Undefined
from ..model.domain import Domain
from ..model.space import Member, kinks, members
from ..record.estimation import Estimation, Record
from ..record.inference import Inference
from ..record.steps import N
from ..record.verdicts import Counterexample, Reference, Verdict, weakest
from ..runtime import Fit, Interval, NoSolutionError
from ..runtime.arithmetic import FLOAT
from .cases import NO_SAMPLE, Case, Trial, floats, scattered
from .judging import Judging
from .oracle import DIGITS, Oracle

FUNCTIONS = ("logpdf", "loglik", "score", "fit")


def reference(
    record: Record, oracle: Oracle, trial: Trial, cdf: Iterable[tuple[float, Any]]
) -> Reference:
    """What the generated density has to reproduce for one sample."""
    data, member = [oracle.c.convert(x) for x in trial.data], oracle.exact(trial.member)
    return Reference(
        data=tuple(map(float, data)),
        params=floats(member),
        known=tuple(symbol.name for symbol in record.known),
        cdf=tuple((cut, min(float(mass), 1.0)) for cut, mass in cdf),
        logpdf=tuple(float(oracle.logpdf(x, member)) for x in data),
        score=floats({u: oracle.plain.slope(data, member, u) for u in record.unknowns}),
    )


def with_estimate(expected: Reference, record: Estimation, oracle: Oracle, case: Case) -> Reference:
    """And what its fit has to."""
    stderr, rough, prior = {}, set(record.unknowns) - set(case.smooth), record.prior
    on_kink = kinks(record.family.density) and (rough or prior)
    pairs = {}
    if case.smooth and not (on_kink or (rough and prior and kinks(prior.density))):
        cov = -(oracle.along(record).hessian(case.data, case.estimate, case.smooth) ** -1)
        stderr = {u: oracle.c.sqrt(abs(cov[i, i])) for i, u in enumerate(case.smooth)}
        for (i, a), (j, b) in combinations(enumerate(case.smooth), 2):
            pairs[a.name, b.name] = float(cov[i, j])
    return replace(
        expected,
        estimate=floats({u: case.estimate[u] for u in record.unknowns}),
        stderr=floats(stderr),
        cov=pairs,
        loglik=float(oracle.plain.height(case.data, case.estimate)),
    )


def of_posterior(posterior: Any, what: str, name: str, at: float) -> float:
    """The value that an entry of `Reference.posterior` names."""
    if what in ("pdf", "cdf"):
        return float(getattr(posterior.marginal(name), what)(at))
    if what == "predictive":
        return float(posterior.predictive.pdf(at))
    if what.startswith("predictive "):
        return float(posterior.predictive.mean() if "mean" in what else posterior.predictive.var())
    return float(
        posterior.log_evidence if what == "log_evidence" else getattr(posterior, what)[name]
    )


def covariance(fit: Fit, *names: str) -> float:
    return float(fit.cov[tuple(map(list(fit.params).index, names))])


def called(module: ModuleType, formula: Any, member: Member) -> Any:
    """One of a module's own formulas, at a member of the family."""
    values, parameters = floats(member), getattr(module.MODEL, "parameters", ())
    return FLOAT.call(formula, {each.name: values.get(each.label) for each in parameters})


def near(what: str, member: Member, got: float, want: Any, share: float) -> Verdict:
    if got == want or abs(got - want) <= share * abs(want) < np.inf:
        return Verdict("checked")
    given = {name: repr(value) for name, value in floats(member).items()}
    found = Counterexample((), given, repr(float(got)), repr(float(want)))
    return Verdict("refuted", f"That is {what}.", found)


def same_range(what: str, member: Member, own: Interval, right: Domain) -> Verdict:
    if own.integer != right.integer:
        return Verdict("refuted", f"Whole numbers make up {what} in only one of code and family.")
    ends = (own.lo, right.lo), (own.hi, right.hi)
    return weakest(near(f"an end of {what}", member, a, float(b), 1e-11) for a, b in ends)


def stated_domains(record: Record) -> dict[str, list[Domain]]:
    """By name. A prior may narrow a domain, and the code may have it either way."""
    found = {name: [domain] for name, domain in record.family.params.items()}
    for name, domain in record.prior.likelihood.params.items() if record.prior else ():
        found.setdefault(name, []).append(domain)
    updated = record.ranges if isinstance(record, Inference) else {}
    return found | {symbol.name: [domain] for symbol, domain in updated.items()}


def ranges(record: Record, module: ModuleType, seed: int) -> Verdict:
    """The code's support and domains end where the family's do. No sample comes that near."""
    family, model, stated = record.family, module.MODEL, stated_domains(record)
    member = next(members(family, seed))
    support = called(module, model.support, member)
    verdicts = [same_range("the support", member, support, family.support.subs(member))]
    for each in getattr(model, "parameters", ()):
        if (options := stated.get(each.label)) and not any(d.free_symbols for d in options):
            same = partial(same_range, f"the domain of {each.label}", member, each.domain)
            verdicts.append(max(map(same, options), key=bool))
    return weakest(
        [*verdicts, *(_units(record, model, seed) if hasattr(model, "scalable") else ())]
    )


def conditions(judge: Judging, module: ModuleType) -> Verdict:
    """The code takes its formulas to hold just where the derivation does, also beside the edge."""
    record, oracle, model = judge.record, judge.oracle, module.MODEL
    assert isinstance(record, Estimation)
    summaries = sorted({N, *(each.symbol for each in record.statistics)}, key=str)
    names = {each.label: each.name for each in model.parameters}
    names |= {label: name for name, label in getattr(model, "sizes", {}).items()}
    for data, params in judge.points[:2] if record.needs else ():
        with suppress(Undefined):
            start = params | {s: judge.value(s, data, params) for s in summaries}
            for point in (start, *oracle.beside(record.needs, start, summaries)):
                values = {
                    names.get(s.name, s.name): np.array(v, float)[()] for s, v in point.items()
                }
                got = all(np.all(FLOAT.call(each, values)) for each in model.conditions.values())
                if got != (want := all(oracle(need, point) > 0 for need in record.needs)):
                    why = "That is whether the estimate's formula holds."
                    return oracle.refuted((), point, str(got), str(want), why)
    return Verdict("checked")


def _units(record: Record, model: Any, seed: int) -> Iterator[Verdict]:
    """The parameters follow a change of units as the code says, which fits in other units."""
    oracle = Oracle(record.family)
    own = {record.family.symbols[each.label]: each for each in model.parameters}
    scale, shift = 2 if model.scalable else 1, any(each.shifts for each in own.values())
    for trial in scattered(record, 5, seed):
        member, x = oracle.exact(trial.member), oracle.c.convert(trial.data[0])
        moved = {s: member[s] * scale**each.power + each.shifts for s, each in own.items()}
        if (level := oracle.height([x], member)) > -60:
            try:
                got = oracle.c.exp(oracle.logpdf(scale * x + shift, member | moved)) * scale
            except Undefined:
                got = np.nan
            what = "the density after a change of units"
            yield near(what, trial.member, got, oracle.c.exp(level), 1e-10)


def _pairs(module: ModuleType, expected: Reference) -> Iterator[tuple[str, str, Any, Any, Any]]:
    """The check, the quantity, its value, the right value, and the absolute tolerance."""
    data, params, n = expected.data, expected.params, len(expected.data)
    for got, want in zip(module.logpdf(data, **params), expected.logpdf, strict=True):
        yield "logpdf", "ln p", got, want, 1e-11 * max(abs(want), 1)
    total = sum(expected.logpdf)
    yield (
        "loglik",
        "the log-likelihood",
        module.loglik(data, **params),
        total,
        1e-11 * max(abs(total), n),
    )
    score = module.score(data, **params)
    for name, want in expected.score.items():
        yield "score", name, score.get(name, np.nan), want, 1e-10 * max(np.abs(want).max(), n)
    if not expected.estimate:
        return
    fit = module.fit(data, **{name: params[name] for name in expected.known})
    for name, want in expected.estimate.items():
        yield (
            "fit",
            name,
            fit.params[name],
            want,
            1e-10 * np.maximum(np.abs(want), expected.stderr.get(name, 1e-4)),
        )
    for name, want in expected.stderr.items():
        yield "fit", f"the standard error of {name}", fit.stderr[name], want, 1e-7 * np.abs(want)
    for (a, b), want in expected.cov.items():
        size = expected.stderr[a] * expected.stderr[b]
        yield "fit", f"the covariance of {a} and {b}", covariance(fit, a, b), want, 2e-7 * size
    yield (
        "fit",
        "the log-likelihood",
        fit.loglik,
        expected.loglik,
        1e-10 * max(abs(expected.loglik), n),
    )


def against_values(module: ModuleType, references: Sequence[Reference]) -> dict[str, Verdict]:
    """A verdict on each of logpdf, loglik, score and fit."""
    start = Verdict("checked") if references else NO_SAMPLE
    verdicts = dict.fromkeys(FUNCTIONS, start)
    for expected in references:
        for check, what, got, want, tolerance in _pairs(module, expected):
            if not np.all(np.abs(got - np.array(want)) <= tolerance) and verdicts[check].ok:
                given = {name: repr(value) for name, value in expected.params.items()}
                found = Counterexample(
                    tuple(map(repr, expected.data)),
                    given,
                    repr(np.array(got, float).tolist()),
                    repr(want),
                )
                verdicts[check] = Verdict("refuted", f"That is {what}.", found)
    return verdicts


def far_out(module: ModuleType, oracle: Oracle, trials: Iterable[Trial]) -> Verdict:
    """`logpdf` must be right at extreme parameters too, and at points that sampling never gives."""
    finer = Oracle(oracle.family, digits=2 * DIGITS)
    for trial in trials:
        member = oracle.exact({s: float(v) for s, v in trial.member.items()})
        for x in (float(trial.data[0]) * factor for factor in (1, 1000, -1000)):
            want = oracle.plain.height([oracle.c.convert(x)], member)
            got = float(module.logpdf(x, **floats(member)))
            # Where the density is minute, a formula such as 1 + erf(z) may have no digits left.
            sure = want > -60 or (
                want > -1e300
                and oracle.agree(want, finer.height([finer.c.convert(x)], finer.exact(member)))
            )
            if sure and not abs(got - want) <= 1e-10 * max(abs(want), 1):
                return oracle.refuted([x], member, got, want, "That is ln p.")
    return Verdict("checked")


def honesty(
    record: Estimation,
    module: ModuleType,
    oracle: Oracle,
    cases: Iterable[Case],
    dropped: Iterable[Trial],
) -> Verdict:
    """`fit` says `global` only if that was derived, and "no maximum" only if there is none."""
    if not record.unique:
        boastful = any(case.fit.status == "global" for case in cases)
        return (
            Verdict("refuted", "The status global is not derived.")
            if boastful
            else Verdict("checked")
        )
    for trial in dropped if not record.direct else ():
        data, known = (
            list(map(oracle.c.convert, trial.data)),
            {s: trial.member[s] for s in record.known},
        )
        try:
            module.fit(list(map(float, data)), **floats(known))
        except NoSolutionError:
            peak = oracle.polish(data, oracle.exact(trial.member), record.unknowns)
            if (
                peak
                and oracle.height(data, peak) > -oracle.c.inf
                and not oracle.higher_nearby(data, peak, record.unknowns)
            ):
                return oracle.refuted(
                    data,
                    known,
                    "no maximum",
                    peak[record.unknowns[0]],
                    f"That is {record.unknowns[0]}.",
                )
    return Verdict("checked")
