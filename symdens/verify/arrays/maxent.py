"""Verify a maximum-entropy density of vectors, on explicit ones of several sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from ...algebra.arrays.evaluate import evaluator
from ...algebra.arrays.nodes import scalars, shape_of
from ...model.arrays import space
from ...model.arrays.validate import integral
from ...record.entropy import Maxent
from ...record.steps import Claim, Maximum, Meets, Variation
from ...record.verdicts import Reference, Verdict, weakest
from ...runtime import SymdensError
from ..claims import require_shape
from ..maxent.claims import read
from ..maxent.steps import variation
from ..maxent.trials import NO_TRIAL
from ..whole import Checker
from .cases import given, scattered
from .oracle import ArrayOracle
from .steps import Judge
from .whole import DRAWS, decided, follows, within


class Trial:
    """Constants that have a solution, with the multipliers that the formulas give."""

    def __init__(self, record: Maxent, module: ModuleType, member: space.Member) -> None:
        assert record.solved
        family, oracle = record.family, ArrayOracle(record.family)
        self.given = given(family, member, record.known)
        self.record, self.oracle, self.fitted = record, oracle, module.fit(**self.given)
        self.constants = {s: member[s] for s in (*family.sizes.values(), *record.known)}
        point = oracle.exact(self.constants)
        for symbol, e in {**record.problem.values, **record.solved.multipliers}.items():
            point[symbol] = oracle(e, point) + 0 * member[symbol]
        self.point, self.floats = point, {s: np.array(v, float)[()] for s, v in point.items()}
        self.rule = integral(family.density, family, family.variable, self.floats)
        self.points = scattered(family, member, 4)

    def mean(self, e: Expr) -> tuple[Any, float]:
        at = evaluator(e)
        return self.rule(lambda x: at(self.floats | {self.oracle.x: x}))

    @property
    def entropy(self) -> tuple[Any, float]:
        problem = self.record.problem
        return self.mean(1 - problem.first - problem.exponent)

    def constraints(self) -> Iterator[Verdict | None]:
        yield within("the mass", self.constants, 1, self.rule())
        for each in self.record.problem.each:
            what = f"the mean of {each.feature}"
            yield within(what, self.constants, self.floats[each.mean], self.mean(each.feature))

    def equal(self, claimed: Expr, actual: Expr) -> Verdict:
        """To 30 digits, at some points."""
        judge, oracle = Judge(self.record, self.oracle, []), self.oracle
        points = [self.point | {oracle.x: x} for x in self.points.exact(oracle)[0]]
        shown = (*self.record.known, oracle.x)
        return judge.compare(
            ([], {s: at[s] for s in shown}, judge.or_text(claimed, [], at), oracle(actual, at), 0)
            for at in points
        )

    def perturbed(self, seed: int) -> Verdict:
        """On draws from the generated density, changes that keep each mean lower the entropy."""
        x = self.fitted.rvs(200, seed)
        at = self.floats | {self.oracle.x: x[..., None]}
        columns = [
            evaluator(each.feature)(at).reshape(200, -1) for each in self.record.problem.each
        ]
        held, change = (
            np.hstack([np.ones((200, 1)), *columns]),
            np.random.default_rng([seed, 1]).normal(size=(200, 3)),
        )
        change -= held @ np.linalg.lstsq(held, change)[0]
        moved = np.hstack([change, -change]) * 1e-4
        gains = np.mean(
            -(1 + moved) * np.log1p(moved) - moved * self.fitted.logpdf(x)[:, None], axis=0
        )
        return (
            Verdict("checked")
            if (gains < 0).all()
            else Verdict("refuted", "A feasible change gains entropy.")
        )


def trials(record: Maxent, module: ModuleType, seed: int) -> Iterator[Trial]:
    for sizes in space.sizings(space.every_domain(record.family), (2, 1, 3)):
        for member in islice(space.members(record.family, sizes, seed), 200):
            try:
                yield Trial(record, module, member)
                break
            except SymdensError:
                continue


class MaxentVerifier(Checker):
    record: Maxent

    @cached_property
    def trials(self) -> list[Trial]:
        return list(trials(self.record, self.module, self.seed))

    def claim(self, claim: Claim) -> Verdict:
        if isinstance(claim, Variation):
            masks = {part: sp.Dummy(real=True) for part in scalars(claim.integrand)}
            integrand, slope, form = (
                e.xreplace(masks) for e in (claim.integrand, claim.slope, claim.form)
            )
            return variation(Variation(integrand, claim.height, slope, form))
        if isinstance(claim, Maximum):
            return weakest([trial.perturbed(self.seed) for trial in self.trials] or [NO_TRIAL])
        assert isinstance(claim, Meets)
        verdicts = [verdict for trial in self.trials for verdict in trial.constraints()]
        for trial in self.trials:
            verdicts.append(trial.equal(claim.density, self.record.family.density))
            if claim.entropy is not None:
                value = trial.oracle(claim.entropy, trial.point)
                verdicts.append(within("the entropy", trial.constants, value, trial.entropy))
        return decided(verdicts)

    @cached_property
    def references(self) -> list[Reference]:
        found, family, solved = [], self.record.family, self.record.solved
        assert solved
        for trial in self.trials:
            points = trial.fitted.rvs(3, 0) / 4 + trial.fitted.mean() * 3 / 4
            exact = (trial.oracle.number(x[:, None]) for x in points)
            levels = tuple(float(trial.oracle.logpdf(x, trial.point)) for x in exact)
            known = (*(s.name for s in self.record.problem.fixed), *family.sizes)
            entropy = float(trial.oracle(solved.entropy, trial.point))
            found.append(
                Reference(
                    tuple(points.tolist()), known, trial.given, (), levels, {}, entropy=entropy
                )
            )
        return found

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return {"fit": self._code, "rvs": self._draws}

    def _code(self) -> Verdict:
        verdicts = []
        for trial, expected in zip(self.trials, self.references, strict=True):
            found = [*trial.fitted.logpdf(expected.data), trial.fitted.entropy()]
            exact = np.array([*expected.logpdf, expected.entropy]), 1e-10
            verdicts.append(within("ln p, and then the entropy", trial.constants, found, exact))
        return decided(verdicts)

    def _draws(self) -> Verdict:
        return decided(
            follows("draws", t.fitted.rvs(DRAWS, self.seed), t.rule, self.seed) for t in self.trials
        )


def check(record: Maxent, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the derived formula, once that is verified."""
    e, derived = read(record, name, claim)
    assert record.solved
    require_shape(name, e, shape_of(derived))
    verifier = MaxentVerifier(record, module)
    if not (sound := verifier.claim(Meets(record.solved.density, record.solved.entropy))).ok:
        return Verdict("undecided", f"The derived density itself is {sound}")
    verdict = weakest(trial.equal(e, derived) for trial in verifier.trials)
    return (
        Verdict("checked", "It agrees to 30 digits with the verified formula.")
        if verdict.ok
        else verdict
    )
