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
from ...algebra.arrays.nodes import is_array, scalars, shape_of
from ...model.arrays import space
from ...model.arrays.validate import SETTLED, integral
from ...record.entropy import Maxent
from ...record.steps import Claim, Maximum, Meets, Over, Variation
from ...record.verdicts import Reference, Verdict, weakest
from ...runtime import SymdensError
from ...runtime.arithmetic import FLOAT
from ...runtime.arrays.linear import Outer
from ..claims import require_shape
from ..judging import Judging
from ..lines import Place, Reader, Unread, placeholder, plain
from ..maxent.claims import read
from ..maxent.lines import MaxentReader
from ..maxent.steps import variation
from ..maxent.trials import NO_TRIAL
from ..oracle import AGREEMENT, Values, largest
from ..whole import Checker
from .cases import given, scattered
from .oracle import ArrayOracle
from .whole import DRAWS, decided, follows, spaces, within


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
        self.points = [point | {oracle.x: x} for x in scattered(family, member, 4).exact(oracle)[0]]

    def mean(self, e: Expr, over: Expr = sp.S.One) -> tuple[Any, float]:
        at, below = evaluator(e), evaluator(over)
        return self.rule(lambda x: at(point := self.floats | {self.oracle.x: x}) / below(point))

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
        judge, shown = Judging(self.record, self.oracle, []), (*self.record.known, self.oracle.x)
        return judge.compare(
            (
                [],
                {s: at[s] for s in shown},
                judge.or_text(claimed, [], at),
                self.oracle(actual, at),
                0,
            )
            for at in self.points
        )

    def place(self, at: Values) -> Place:
        """An integral that is none of the problem's has only the digits of the cubature."""
        family, oracle, errors = self.record.family, self.oracle, list[float]()

        def value(e: Expr) -> Any:
            point = dict(at)
            for over in e.atoms(Over):
                mean, error = self.mean(term := plain(over.args[1], at), family.density)
                if not error < SETTLED * max(np.abs(mean).max(), 1):
                    raise Unread
                name = placeholder(over)
                point[name] = oracle.number(mean if is_array(term) else mean.item())
                e = e.xreplace({over: name})
                errors.append(error)
            return oracle(plain(e, point), point)

        def judge(claimed: Any, actual: Any, digits: float) -> Verdict:
            size = max(digits * max(largest(actual), 1), sum(errors)) / AGREEMENT
            shown = {s: at[s] for s in (*self.constants, oracle.x)}
            return Judging(self.record, oracle, []).compare([([], shown, claimed, actual, size)])

        return Place(value, judge)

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

    def reader(self) -> Reader:
        return MaxentReader(self.record, lambda: (t.place(t.points[0]) for t in self.trials))

    def domains(self) -> Verdict:
        return spaces(self.record, self.module)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return {"fit": self._code, "rvs": self._draws}

    def _code(self) -> Verdict:
        verdicts = []
        for trial, expected in zip(self.trials, self.references, strict=True):
            found = [*trial.fitted.logpdf(expected.data), trial.fitted.entropy()]
            exact = np.array([*expected.logpdf, expected.entropy]), 1e-10
            verdicts.append(within("ln p, and then the entropy", trial.constants, found, exact))
            for what, got, e in self._formulas(trial):
                want = np.array(trial.oracle(e, trial.points[0]), float)
                exact = want, 1e-10 * max(np.abs(want).max(), 1)
                verdicts.append(within(what, trial.constants, np.reshape(got, want.shape), exact))
        return decided(verdicts)

    def _formulas(self, trial: Trial) -> Iterator[tuple[str, Any, Expr]]:
        """What else the code gives. A fit to data has the features' means in the sample."""
        record, fitted, model = self.record, trial.fitted, self.module.MODEL
        for symbol, got in zip(record.unknowns, fitted.multipliers, strict=True):
            yield symbol.name, got, symbol
        x = np.array(trial.points[0][trial.oracle.x], float)
        values = model.accept(trial.given, model.known) | {model.variable: x}
        found = FLOAT.call(model.features, values)
        for each, got in zip(record.problem.each, found, strict=True):
            yield (
                str(each.feature),
                got.left @ got.right.T if isinstance(got, Outer) else got,
                each.feature,
            )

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
