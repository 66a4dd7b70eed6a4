"""Verify a maximum-entropy density and its generated code, and judge a claim about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import islice
from random import Random
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined, in_numpy
from ..algebra.proof import is_zero
from ..algebra.stable import stabilised
from ..model.formula import adopt
from ..model.space import Member, draw, members, signs_of
from ..model.vocabulary import suggestion
from ..record.entropy import Maxent
from ..record.steps import Claim, Line, Maximum, Meets, Over, Partition, Slope, Step, Variation
from ..record.verdicts import Reference, Verdict, weakest
from ..runtime import ModelError, SymdensError
from ..runtime.arithmetic import FLOAT
from .cases import counterexample, floats
from .lines import (
    Meanings,
    Place,
    Reader,
    Result,
    Unread,
    claims_of,
    compared,
    density_of,
    given,
    integrated,
    plain,
)
from .mass import DIGITS, integral, masses
from .oracle import AGREEMENT, Oracle
from .simulation import DRAWS
from .whole import Checker

SOLVED = 1e-10  # how closely multipliers that have no formula meet the constraints
LEVELS = (0.002, 0.1, 0.27, 0.43, 0.61, 0.78, 0.9, 0.998)
NO_TRIAL = Verdict("undecided", "No values of the constants were found that have a solution.")


class Trial:
    """Constants that have a solution, and the generated code's, which says where the mass is."""

    def __init__(self, record: Maxent, constants: Member, fitted: Any) -> None:
        self.record, self.constants, self.fitted = record, constants, fitted
        self.oracle = oracle = Oracle(record.family)
        point = oracle.exact(constants)
        point |= {mean: oracle(value, point) for mean, value in record.problem.values.items()}
        if record.solved:
            point |= {symbol: oracle(e, point) for symbol, e in record.solved.multipliers.items()}
        else:
            point |= oracle.exact(dict(zip(record.unknowns, fitted.exact_multipliers, strict=True)))
        self.point, self.digits = point, AGREEMENT if record.solved else SOLVED
        self.cuts = sorted({float(each) for each in fitted.ppf(LEVELS)})
        marks = [float(oracle(place, point)) for place in record.problem.landmarks]
        marks += fitted.peaks if len(fitted.peaks) > 1 else []
        inner = (x for x in marks if fitted.support.lo < x < fitted.support.hi)
        self.marks = sorted({*self.cuts, *(x for x in inner if fitted.support.contains(x))})
        self.mean = cache(self._mean)

    def _mean(self, e: Expr, digits: int = DIGITS) -> tuple[Any, Any]:
        """The integral of e times the density in its multipliers, and a bound on its error."""
        return integral(self.record.family, self.point | self.constants, self.marks, e, digits)

    @cached_property
    def below(self) -> tuple[list[Any], Any]:
        """The mass up to each of the marks, and a bound on its error."""
        return masses(self.record.family, self.point | self.constants, self.marks, digits=15)

    def compare(
        self, what: str, claimed: Any, actual: Any, error: Any = 0, digits: float = 0, size: Any = 1
    ) -> Verdict:
        limit = (digits or self.digits) * max(abs(actual), size)
        if abs(claimed - actual) <= limit:
            return Verdict("checked")
        if not abs(claimed - actual) > 1e6 * error:
            return Verdict("undecided", f"The quadrature of {what} has too few digits.")
        found = counterexample(self.oracle, (), self.constants, claimed, actual)
        return Verdict("refuted", f"That is {what}.", found)

    def constraints(self) -> Iterator[Verdict]:
        yield self.compare("the mass", 1, *self.mean(sp.S.One))
        for each in self.record.problem.each:
            size = max(
                abs(self.oracle(each.feature, self.at(x))) for x in self.cuts[1:-1] or self.cuts
            )
            what = f"the mean of {each.feature}"
            yield self.compare(
                what, self.point[each.mean], *self.mean(each.feature), size=size or 1
            )

    def at(self, x: float) -> dict[Symbol, Any]:
        return self.point | {self.oracle.x: self.oracle.c.convert(x)}

    def density(self, e: Expr) -> Iterator[Verdict]:
        """Whether e is the density in its multipliers."""
        for x in self.cuts:
            actual = self.oracle(self.record.family.density, self.at(x))
            try:
                yield self.compare(
                    f"the density at {x:.6g}", self.oracle(e, self.at(x)), actual, size=0
                )
            except Undefined:
                found = counterexample(self.oracle, (), self.constants, "no real number", actual)
                yield Verdict("refuted", f"That is the density at {x:.6g}.", found)

    def entropy(self, relative: bool = True) -> tuple[Any, Any]:
        density = self.record.family.density
        return self.mean(-sp.log(density / self.record.problem.base if relative else density))

    def perturbed(self, rng: Random) -> Verdict:
        """On points of the generated density, changes that keep each mean lower the entropy."""
        oracle, problem, c = self.oracle, self.record.problem, self.oracle.c
        points = np.unique(self.fitted.ppf((np.arange(60) + 0.5) / 60))
        levels = self.fitted.logpdf(points) - [
            float(c.log(oracle(problem.base, self.at(x)))) for x in points
        ]
        fixed = [sp.S.One, *(each.feature for each in problem.each)]
        columns = [np.array([oracle(e, self.at(x)) for x in points]) for e in fixed]
        columns += [np.array([c.convert(rng.gauss(0, 1)) for _ in points]) for _ in range(3)]
        done: list[Any] = []
        for i, column in enumerate(columns):
            change = column
            for other in done:
                change = change - other * (change @ other / (other @ other))
            if not change @ change > 1e-140 * (column @ column):
                continue
            done.append(change)
            share = (change / max(abs(change))).astype(float) * 1e-4
            for moved in (share, -share) if i >= len(fixed) else ():
                if (gain := float(np.mean(-(1 + moved) * np.log1p(moved) - moved * levels))) >= 0:
                    found = counterexample(oracle, (), self.constants, "0", gain)
                    return Verdict(
                        "refuted", "That is the entropy that a feasible change gains.", found
                    )
        return Verdict("checked")


def trials(record: Maxent, module: ModuleType, seed: int, wide: bool = False) -> Iterator[Trial]:
    """At random constants; where those have no solution, at the means of some random points."""
    rng, family, problem = Random(seed), record.family, record.problem
    for i, member in enumerate(islice(members(family, seed, wide), 60 if record.known else 1)):
        constants = {symbol: member[symbol] for symbol in record.known}
        try:
            if i % 2 and not wide and not module.MODEL.linked:
                support = family.support.subs(constants)
                data = [float(draw(support, rng, wide=k % 4 == 3 and i > 20)) for k in range(40)]
                means = module.fit(data, **floats({s: constants[s] for s in problem.fixed})).means
                found = zip(problem.each, means.values(), strict=True)
                constants |= {
                    c.mean: sp.Rational(value) for c, value in found if c.mean in constants
                }
            constants = {symbol: sp.Rational(float(value)) for symbol, value in constants.items()}
            yield Trial(record, constants, module.fit(**floats(constants)))
        except (SymdensError, Undefined):
            continue


def variation(claim: Variation) -> Verdict:
    """SymPy's own derivative of the integrand is the slope, and the form makes that 0."""
    slope = sp.diff(claim.integrand, claim.height)
    root = sp.expand_log(claim.slope.xreplace({claim.height: claim.form}), force=True)
    if is_zero(slope - claim.slope) and is_zero(root):
        return Verdict("proved")
    return Verdict("undecided", "The variation does not reduce to zero.")


class MaxentVerifier(Checker):
    record: Maxent

    @cached_property
    def trials(self) -> list[Trial]:
        return list(islice(trials(self.record, self.module, self.seed), 2))

    def _each(self, judge: Callable[[Trial], Iterator[Verdict] | list[Verdict]]) -> Verdict:
        return weakest([verdict for trial in self.trials for verdict in judge(trial)] or [NO_TRIAL])

    def claim(self, claim: Claim) -> Verdict:
        if isinstance(claim, Variation):
            return variation(claim)
        if isinstance(claim, Maximum):
            return self._each(lambda trial: [trial.perturbed(Random(self.seed))])
        assert isinstance(claim, Partition | Meets)
        return self._each(
            lambda t: _partition(t, claim) if isinstance(claim, Partition) else _meets(t, claim)
        )

    @cached_property
    def references(self) -> list[Reference]:
        found = []
        for trial in self.trials:
            points = trial.cuts[1:-1] or trial.cuts
            levels = (trial.oracle.logpdf(trial.oracle.c.convert(x), trial.point) for x in points)
            known = tuple(symbol.name for symbol in self.record.problem.fixed)
            reference = Reference(
                tuple(points),
                known,
                floats(trial.constants),
                (),
                tuple(map(float, levels)),
                {},
                entropy=float(trial.entropy(relative=False)[0]),
            )
            found.append(reference)
        return found

    def reader(self) -> Reader:
        return _Reader(self.record, lambda: self.trials)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return {
            "fit": lambda: self._each(lambda trial: [*_code(trial), *self._features(trial)]),
            "rvs": lambda: self._each(self._draws),
        }

    def _features(self, trial: Trial) -> Iterator[Verdict]:
        """What a fit to data averages, which a closed form for given means never calls."""
        model, oracle = self.module.MODEL, trial.oracle
        values = {
            each.name: float(trial.point[self.record.family.symbols[each.label]])
            for each in model.parameters
        }
        for x in trial.cuts:
            found = FLOAT.call(model.features, values | {model.variable: np.float64(x)})
            for each, got in zip(self.record.problem.each, found, strict=True):
                actual = oracle(each.feature, trial.at(x))
                yield trial.compare(f"{each.feature} at {x:.6g}", float(got), actual, digits=SOLVED)

    def _draws(self, trial: Trial) -> Iterator[Verdict]:
        """The features' means over draws are the stated ones, within seven standard errors."""
        record, what = self.record, f"over {DRAWS} draws"
        point = {symbol: np.float64(value) for symbol, value in trial.point.items()}
        point[trial.oracle.x] = x = trial.fitted.rvs(DRAWS, self.seed).astype(float)
        for cut, mass in zip(trial.marks, trial.below[0], strict=False):
            share = np.mean(x <= cut)
            yield trial.compare(f"the cdf at {cut:.6g} {what}", share, mass, 0, 3.5 / DRAWS**0.5)
        for each in record.problem.each:
            mean = point[each.mean]
            gaps = in_numpy(stabilised(each.feature, signs_of(record.family)))(point) - mean + 0 * x
            # The draws may miss a far peak that carries most of the variance.
            variance, error = trial.mean((each.feature - each.mean) ** 2, 10)
            spread = float(abs(variance) + error) ** 0.5
            bound = 7 * spread / DRAWS**0.5 + 20 * max(np.abs(gaps).max(), 1e-9) / DRAWS
            yield trial.compare(f"the misfit of {each.feature} {what}", gaps.mean(), 0, 0, bound)


class _Reader(Reader):
    """Each line holds at the solution."""

    record: Maxent

    def __init__(self, record: Maxent, trials: Callable[[], list[Trial]]) -> None:
        super().__init__(record)
        self._trials = trials

    def places(self) -> Iterator[Place]:
        for trial in self._trials():
            for x in trial.cuts[1::4] or trial.cuts:
                yield Place(partial(self._value, trial, x), partial(self._judge, trial))

    def _value(self, trial: Trial, x: float, e: Expr) -> Any:
        def mean(term: Expr) -> Any:
            value, error = trial.mean(plain(term, trial.at(x)))
            if not error < 1e-20:
                raise Unread
            return value

        e = integrated(e, self.record.family.density, mean)
        return trial.oracle(plain(e, trial.at(x)), trial.at(x))

    def _judge(self, trial: Trial, claimed: Any, actual: Any, digits: float) -> Verdict:
        claimed = trial.oracle.c.inf if isinstance(claimed, str) else claimed
        return trial.compare("a line", claimed, actual, 0, max(digits, trial.digits))

    def meanings(self, step: Step) -> Meanings:
        record, problem = self.record, self.record.problem
        p, density = given("p", record.family.variable), record.family.density
        across = partial(Over, Symbol("series" if record.family.support.integer else "integral"))
        entropy = 1 - problem.first - sp.Add(*(c.multiplier * c.mean for c in problem.each))
        for stated in claims_of(Meets, *record.steps):
            entropy = entropy if stated.entropy is None else stated.entropy
        found = {p: density, across(p): sp.S.One, across(density): sp.S.One}
        found |= {across(each.feature * p): each.mean for each in problem.each}
        found |= {Symbol("H"): entropy, across(p * sp.log(p / problem.base)): -entropy}
        if any(line.left == Symbol("H_L") for line in step.lines):
            # Its terms are 0 at the solution, so let each constraint miss by 1.
            found |= {
                across(e * p): found[across(e * p)] + 1
                for e in (1, *(c.feature for c in problem.each))
            }
            found[Symbol("H_L")] = entropy + sp.Add(*problem.multipliers)
        return found | {sp.log(Symbol("Z")): c.log_mass for c in claims_of(Partition, step)}

    def line(self, step: Step, line: Line) -> Verdict | None:
        p, other = given("p", self.record.family.variable), 2 * self.record.family.density
        for claim in claims_of(Variation, step):
            if line.left == Slope(Symbol("H_L"), p):  # which is 0 at the solution
                sides = (
                    e.xreplace({p: other, claim.height: other}) for e in (line.right, claim.slope)
                )
                return compared(self.places(), *sides)
        return super().line(step, line)

    def results(self) -> Iterator[Result]:
        record, solved = self.record, self.record.solved
        meanings = self.meanings(Step(()))
        for symbol, e in record.equations.items():
            (value,) = (c.value for c in record.problem.each if c.multiplier == symbol)
            yield f"the equation for {symbol}", e.xreplace(meanings) + value, value
        if solved:
            yield "density", solved.density, record.family.density
            yield "entropy", solved.entropy, meanings[Symbol("H")]
        if solved and record.named:
            named = density_of(record.named, record.family.variable)
            yield "distribution", named, record.family.density


def _partition(trial: Trial, claim: Partition) -> Iterator[Verdict]:
    oracle, problem = trial.oracle, trial.record.problem
    mass, error = trial.mean(sp.S.One)
    actual = oracle.c.log(mass) + 1 - trial.point[problem.first]
    yield trial.compare("ln Z", oracle(claim.log_mass, trial.point), actual, error, AGREEMENT)
    for each, formula in zip(problem.each, claim.means, strict=True):
        mean, more = trial.mean(each.feature)
        claimed, what = oracle(formula, trial.point), f"the mean of {each.feature}"
        yield trial.compare(what, claimed, mean / mass, error + more, AGREEMENT)


def _meets(trial: Trial, claim: Meets) -> Iterator[Verdict]:
    yield from trial.constraints()
    if claim.density is not None:
        yield from trial.density(claim.density)
    if claim.entropy is not None:
        yield trial.compare(
            "the entropy", trial.oracle(claim.entropy, trial.point), *trial.entropy()
        )


def _code(trial: Trial) -> Iterator[Verdict]:
    """The generated distribution, against the density whose constraints quadrature has checked."""
    fitted, oracle = trial.fitted, trial.oracle
    yield from trial.constraints()
    for symbol, got in zip(trial.record.unknowns, fitted.multipliers, strict=True):
        yield trial.compare(symbol.name, got, trial.point[symbol], digits=SOLVED)
    below, error = trial.below
    for x, mass in zip(trial.marks, below, strict=False):
        level = oracle.logpdf(oracle.c.convert(x), trial.point)
        yield trial.compare(f"ln p at {x:.6g}", float(fitted.logpdf(x)), level, digits=SOLVED)
        yield trial.compare(f"the cdf at {x:.6g}", float(fitted.cdf(x)), mass, error, 1e-8)
    yield trial.compare("the entropy", fitted.entropy(), *trial.entropy(relative=False), 1e-9)
    yield trial.compare("the relative entropy", -fitted.relative_entropy, *trial.entropy(), 1e-9)


def read(record: Maxent, name: str, claim: object) -> tuple[Expr, Expr | None]:
    """A claim, and the derived formula for that result if there is one."""
    solved, family = record.solved, record.family
    results = {"density": solved and solved.density, "entropy": solved and solved.entropy}
    results |= {symbol.name: solved and solved.multipliers[symbol] for symbol in record.unknowns}
    if name not in results:
        raise ModelError(
            f"There is no result called {name!r}.{suggestion(str(name), results)} "
            f"The results are: {', '.join(results)}."
        )
    e = adopt(
        claim,
        {**family.names, **({family.variable.name: family.variable} if name == "density" else {})},
    )
    if str(e) == name:
        raise ModelError(f"The claim is {e} itself. Give a formula for it.")
    return e, results[name] if solved else None


def check(record: Maxent, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the density whose constraints quadrature has checked."""
    e, derived = read(record, name, claim)
    verdicts: list[Verdict] = []
    wide = trials(record, module, 1, wide=True) if record.solved and record.known else iter(())
    for i, trial in enumerate([*islice(trials(record, module, 0), 3), *islice(wide, 20)]):
        if i < 3 and not (sound := weakest(trial.constraints())).ok:
            return Verdict("undecided", f"The derived density itself is {sound}")
        trial.digits = max(trial.digits, 1e-7 * (derived is None))
        try:
            verdicts += _judged(trial, name, e, derived if i >= 3 else None)
        except Undefined:
            found = counterexample(trial.oracle, (), trial.constants, "no real number", "one")
            return Verdict("refuted", "", found)
        if not (verdict := weakest(verdicts)).ok:
            return verdict
    if not verdicts:
        return NO_TRIAL
    if derived is None or record.solved is None:
        return Verdict("undecided", "It agrees to 7 digits, and there is no formula to give more.")
    values = record.problem.values
    if is_zero((e.xreplace(dict(record.solved.multipliers)) - derived).xreplace(values)):
        return Verdict("proved", "Its difference from the derived formula reduces to zero.")
    return Verdict("checked", "It agrees to 30 digits with quadrature.")


def _judged(trial: Trial, name: str, e: Expr, derived: Expr | None) -> Iterable[Verdict]:
    """With a `derived` formula, that stands in for quadrature."""
    if name == "density":
        return trial.density(e)
    claimed = trial.oracle(e, trial.point)
    if name == "entropy":
        actual = trial.entropy() if derived is None else (trial.oracle(derived, trial.point), 0)
        return [trial.compare("the entropy", claimed, *actual)]
    size = 1.0  # the change in the multiplier that would change the density by its own size
    for each in trial.record.problem.each:
        if each.multiplier.name == name:
            values = [trial.oracle(each.feature, trial.at(x)) for x in trial.cuts]
            size = 1 / ((max(values) - min(values)) or 1)
    return [trial.compare(name, claimed, trial.point[trial.record.family.symbols[name]], size=size)]
