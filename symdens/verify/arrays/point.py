"""Verify a point estimate of arrays and its generated code, and judge a claim about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from ...model.arrays.space import Member, as_given, describe
from ...record.estimation import Estimation
from ...record.verdicts import Reference, Verdict, weakest
from .. import simulation
from ..cases import NO_MAXIMUM
from ..claims import ENOUGH, consequence, read_estimate
from ..code import conditions
from ..notation import EstimateReader
from .cases import Case, draws, given, members, scattered, solve, solved
from .oracle import ArrayOracle
from .steps import Judge
from .whole import ArrayVerifier, decided, within

REPLICATES, SIZE = 20, 1000


class PointVerifier(ArrayVerifier):
    record: Estimation

    @cached_property
    def cases(self) -> list[Case]:
        return list(solved(self.record, self.module, self.oracle, self.seed + 1))

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.record, self.oracle, self.trials, self.cases)

    @cached_property
    def references(self) -> list[Reference]:
        pairs = zip(self.cases, self._covs, strict=True)
        return [self._with_estimate(self.reference(case.trial), case, cov) for case, cov in pairs]

    @cached_property
    def _covs(self) -> list[Any]:
        """For each case, the inverse of the information, between all entries of the unknowns."""
        oracle, found = self.oracle, []
        for case in self.cases:
            flat, entries = oracle.flattened(case.estimate, self.record.unknowns)
            cov = -np.array((oracle.hessian(case.data, flat, entries) ** -1).tolist(), dtype=float)
            moves = {u: oracle.moves(u, flat) for u in self.record.unknowns}
            rows = [
                np.hstack([np.ravel(own.get(entry, 0 * flat[u])) for u, own in moves.items()])
                for entry in entries
            ]
            found.append(np.transpose(rows).astype(float) @ cov @ np.array(rows, float))
        return found

    def _with_estimate(self, expected: Reference, case: Case, cov: Any) -> Reference:
        oracle, unknowns, domains = self.oracle, self.record.unknowns, self.record.family.params
        errors, stderr = iter(np.sqrt(cov.diagonal())), {}
        for u in unknowns:
            own = np.fromiter(errors, float, np.size(case.estimate[u]))
            stderr[u.name] = as_given(domains[u.name], own.reshape(np.shape(case.estimate[u])))
        return replace(
            expected,
            estimate={u.name: as_given(domains[u.name], case.estimate[u]) for u in unknowns},
            stderr=stderr,
            loglik=float(oracle.plain.height(case.data, case.estimate)),
        )

    def reader(self) -> EstimateReader:
        judge = Judge(self.record, self.oracle, self.trials)
        return EstimateReader(self.record, judge, lambda: self.judge)

    def domains(self) -> Verdict:
        return weakest([super().domains(), conditions(self.reader().judge, self.module)])

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return super().checks() | {"fit": self._fit, "recovery": self._recovery}

    def _fit(self) -> Verdict:
        if not self.record.unique and any(case.fit.status == "global" for case in self.cases):
            return Verdict("refuted", "The status global is not derived.")
        covs = (
            within("cov", case.trial.member, case.fit.cov, (cov, 1e-7 * np.abs(cov).max()))
            for case, cov in zip(self.cases, self._covs, strict=True)
        )
        verdict = decided([self.values["fit"], *covs])
        # At the smallest size some models cannot be identified, but a refusal may also be a fault.
        missed = [m for m in self.members if not any(_same(m, c.trial.member) for c in self.cases)]
        if verdict.ok and (len(missed) > 1 or any(_same(m, self.members[-1]) for m in missed)):
            return Verdict("undecided", f"No test sample has a maximum at {describe(missed[-1])}.")
        return verdict

    def _recovery(self) -> Verdict:
        record, oracle, verdict = self.record, self.oracle, NO_MAXIMUM
        family = record.family
        for member in (case.trial.member for case in self.cases):
            count = REPLICATES // (2 if record.equations else 1)
            points = draws(record, self.module, member, count * SIZE, self.seed + 1)
            samples = points.reshape(count, SIZE, *points.shape[1 : 1 + len(family.support.shape)])

            def log_prior(values: dict[str, Any], member: Any = member) -> float:
                shaped = {s: np.reshape(values[s.name], np.shape(v))[()] for s, v in member.items()}
                return float(oracle.formula_height([], oracle.exact(shaped)))

            truth, known = (given(family, member, only) for only in (None, record.known))
            freedom = len(oracle.flattened(member, record.unknowns)[1])
            verdict = simulation.recovers(
                record, self.module, truth, known, samples, log_prior, freedom
            )
            if verdict.status != "undecided":
                break
        return verdict


def _same(first: Member, second: Member) -> bool:
    return all(np.array_equal(value, second[symbol]) for symbol, value in first.items())


def _cases(record: Estimation, module: ModuleType, oracle: ArrayOracle) -> Iterator[Case]:
    """Smallest and roundest first, so that the first counterexample is easy to recompute."""
    family = record.family
    small = (scattered(family, m, count) for m in members(family, 0, [2, 3]) for count in (4, 7))
    plain = (solve(record, module, oracle, trial) for trial in small)
    return chain(
        filter(None, plain), solved(record, module, oracle, 0), solved(record, module, oracle, 1)
    )


def check(record: Estimation, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the maximum, found from the density as given."""
    unknown, e, statistics = read_estimate(record, name, claim)
    oracle, agreed = ArrayOracle(record.family, record.prior), 0
    judge = Judge(replace(record, statistics=tuple(statistics)), oracle, [])
    for case in _cases(record, module, oracle):
        data, best = case.data, case.estimate
        value = judge.or_text(e, data, best)
        if not oracle.agree(value, best[unknown], 1e-6):
            constants = {symbol: best[symbol] for symbol in record.known}
            found = oracle.refuted(data, constants, value, best[unknown])
            if isinstance(value, str) or record.family.params[unknown.name].total is not None:
                return found
            top = oracle.height(data, best)
            loss = top - oracle.height(data, best | {unknown: value + 0 * best[unknown]})
            if loss < 1e-85 * (1 + abs(top)):
                return Verdict(
                    "undecided", "On a test sample the claim is as high as the estimate."
                )
            return replace(found, reason=consequence(oracle, loss))
        if (agreed := agreed + 1) == 2 * ENOUGH:
            break
    if agreed < ENOUGH:
        return Verdict(
            "undecided", f"Only {agreed} of the test samples have a maximum to compare with."
        )
    return Verdict(
        "checked", f"It is the maximum to 30 digits on {agreed} samples of several sizes."
    )
