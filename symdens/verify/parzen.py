"""Verify a Parzen derivation and its generated code, and judge a claim about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import product
from random import Random
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined, in_mpmath, in_numpy
from ..algebra.proof import is_zero
from ..model.family import Family
from ..model.formula import adopt
from ..model.space import interval
from ..model.vocabulary import suggestion
from ..record.steps import Asymptotic, Claim, Given, Hat, Line, N, Normalised, Over, Positive, Step
from ..record.verdicts import Counterexample, Reference, Verdict, weakest
from ..record.windows import (
    BEND,
    BENDS,
    DIMENSION,
    HEIGHT,
    MEAN,
    ROUGHNESS,
    SQUARE,
    WIDTH,
    Smoothing,
)
from ..runtime import ModelError, NoSolutionError
from .cases import counterexample
from .lines import Meanings, Place, Reader, Result, claims_of, compared, given, integrated, plain
from .mass import DIGITS, integral, masses
from .oracle import AGREEMENT, Oracle
from .simulation import DRAWS
from .whole import Checker

Point = dict[Symbol, Any]
NUMERICAL = 1e-10  # how closely a constant that has no formula is known
REPEATS, SAMPLE = 600, 100
UNRESOLVED = Verdict("undecided", "The kernel's mean is too near 0 for the quadrature to resolve.")
# The leading terms on which each result rests.
TERMS = {
    **dict.fromkeys(("mu_1", "mu_2", "R"), ()),
    **dict.fromkeys(("variance", "consistency"), ("variance",)),
    "bias": ("bias",),
    **dict.fromkeys(("amise", "h", "error", "rate", "efficiency"), ("bias", "variance")),
}


class Truth:
    """The kernel's constants by quadrature, and the results from their definitions."""

    def __init__(self, record: Smoothing, module: ModuleType) -> None:
        self.record, self.oracle = record, Oracle(record.family)
        self.c, self.u = self.oracle.c, record.family.variable
        # The generated code only says where the mass is.
        self.cuts = module.MODEL.law.ppf([0.002, 0.11, 0.43, 0.88, 0.998]).tolist()
        self.tails = module.MODEL.law.ppf([1e-8, 1e-5, 1 - 1e-5, 1 - 1e-8]).tolist()
        self.peaks = [u for u in module.MODEL.peaks if u]
        self.mean, self.expansion = cache(self._mean), cache(self._expansion)

    def _mean(self, e: Expr, digits: int = DIGITS) -> Any:
        """Under the kernel; inf if that diverges."""
        family = self.record.family
        value, error = integral(family, {}, [*self.cuts, *self.peaks], e, digits)
        if 10.0 ** (4 - digits) < error / (1 + abs(value)) < 1e-6:  # a bump in a tail, say
            tails = (
                u for u in self.tails if float(family.support.lo) < u < float(family.support.hi)
            )
            again = integral(family, {}, [*self.cuts, *self.peaks, *tails], e, digits)
            value, error = min((value, error), again, key=lambda pair: pair[1])
        if 1e-9 * (1 + abs(value)) < error < self.c.inf:
            raise NoSolutionError(f"The quadrature of the mean of {e} has too few digits.")
        return value if error < self.c.inf else self.c.inf

    @cached_property
    def constants(self) -> Point:
        terms = {MEAN: self.u, SQUARE: self.u**2, ROUGHNESS: self.record.family.density}
        found = {symbol: self.mean(e) for symbol, e in terms.items()}
        width = self.c.sqrt(found[SQUARE])
        if abs(found[MEAN]) < AGREEMENT * (width if width < np.inf else np.ptp(self.cuts)):
            found[MEAN] = self.c.zero
        return found

    def faint(self, share: float) -> bool:
        """Whether the derived mean is not 0, but is below this share of the kernel's width."""
        derived, limit = self.record.constants[MEAN], share * np.ptp(self.cuts)
        return bool(
            abs(self.constants[MEAN]) < limit and derived.is_finite and 0 < abs(derived) < limit
        )

    def points(self, seed: int) -> Iterator[dict[Symbol, Expr]]:
        """Round values first."""
        rng, symbols = Random(seed), (N, WIDTH, HEIGHT, BEND, BENDS)
        for i, size in enumerate([1, 2, 3, 1, 7, 20]):
            values = [
                rng.randint(2, 10**6),
                *(sp.Rational(rng.randint(1, 999), 10 ** rng.randint(0, 5)) for _ in range(4)),
            ]
            values = [100, sp.S.Half, 1, 2, 4] if i < 2 else values
            point = dict(zip(symbols, map(sp.S, values), strict=True))
            yield point | {
                BEND: point[BEND] * (-1) ** i,
                DIMENSION: self.record.dimension.subs(DIMENSION, size),
            }

    def value(self, name: str, at: Point, own: Point | None = None) -> Any:
        own, c = own or self.constants, self.c
        h, size = at[WIDTH], at[DIMENSION]
        if name in (names := {symbol.name: value for symbol, value in own.items()}):
            return names[name]
        if name == "variance":
            return at[HEIGHT] / at[N] * (own[ROUGHNESS] / h) ** size
        if name == "consistency":  # what has to grow for the variance to vanish
            return at[HEIGHT] * own[ROUGHNESS] ** size / self.value("variance", at, own)
        if name == "bias":
            return at[BEND] * (h * own[MEAN] or h * h * own[SQUARE] / 2)
        if name == "amise":
            whole = at | {BEND: c.sqrt(at[BENDS]), HEIGHT: 1}
            return self.value("bias", whole, own) ** 2 + self.value("variance", whole, own)
        if name == "h":  # the logarithm of the error is convex in that of h

            def slope(t: Any) -> Any:
                up, down = (at | {WIDTH: c.exp(t + step)} for step in (c.mpf(1e-25), -c.mpf(1e-25)))
                return (self.value("amise", up, own) / self.value("amise", down, own) - 1) * 1e25

            low, high = c.mpf(-512), c.mpf(512)
            while high - low > 0.1 / size:
                low, high = (low, t) if slope(t := (low + high) / 2) > 0 else (t, high)
            return c.exp(c.findroot(slope, (low, high), tol=1e-45, verify=False))
        error = self.value("amise", at | {WIDTH: self.value("h", at, own)}, own)
        if name == "error":
            return error
        if name == "rate":
            return c.log(error / self.value("error", at | {N: 2 * at[N]}, own), 2)
        parabola = {MEAN: 0, SQUARE: c.one / 5, ROUGHNESS: c.mpf(3) / 5}
        return (self.value("error", at, parabola) / error) ** (1 / self.value("rate", at))

    def judged(self, name: str, e: Expr, seed: int, digits: float = AGREEMENT) -> Verdict:
        """Against the result's definition, and its leading terms against the exact errors."""
        if (name == MEAN.name or "bias" in TERMS[name]) and self.faint(1e-22):
            return UNRESOLVED
        if not (verdict := self._defined(name, e, seed, digits)).ok:
            return verdict
        limits = [self._vanishing()] if name == "consistency" else []
        return weakest([verdict, *map(self.expansion, TERMS[name]), *limits])

    def _defined(self, name: str, e: Expr, seed: int, digits: float = AGREEMENT) -> Verdict:
        for point in self.points(seed):
            at = self.oracle.exact(point)
            actual = self.value(name, at)
            try:
                claimed = (
                    self.oracle(e, at | self.constants)
                    if e.is_finite is not False and e is not sp.nan
                    else self.c.inf
                )
            except Undefined:
                claimed = self.c.nan
            if claimed != actual and not abs(claimed - actual) <= digits * abs(actual) < self.c.inf:
                shown = {
                    s: v
                    for s, v in point.items()
                    if s in e.free_symbols | self.record.results.get(name, e).free_symbols
                }
                return Verdict(
                    "refuted", "", counterexample(self.oracle, (), shown, claimed, actual)
                )
        return Verdict("checked")

    def errors(self, x: list[Expr], h: Expr, digits: int = 15) -> tuple[Any, Any]:
        """The exact bias and N times the variance at x, for standard normal data on each axis."""
        first, second, height = 1, 1, 1
        for each in x:
            moved, at_x = (
                sp.exp(-(v**2) / 2) / sp.sqrt(2 * sp.pi) for v in (each + h * self.u, each)
            )
            first *= self.mean(moved, digits)
            second *= self.mean(moved * self.record.family.density, 15) / self.oracle(h, {})
            height *= self.oracle(at_x, {})
        return first - height, second - first**2

    def _vanishing(self) -> Verdict:
        """The exact bias falls with h, whether or not it has a leading term."""
        x, width = [sp.Rational(1, 5)], self.cuts[-2] - self.cuts[1] + abs(self.cuts[2])
        wide, narrow = (abs(self.errors(x, sp.Rational(h / width))[0]) for h in (0.1, 1e-9))
        return _within("the bias at a tiny h", 0, narrow, wide / 2)

    def _expansion(self, name: str) -> Verdict:
        """In two dimensions, the exact bias or variance at a tiny h has that leading term."""
        x = [sp.Rational(1, 5), sp.Rational(2, 5)]
        height = sp.Mul(*(sp.exp(-(each**2) / 2) / sp.sqrt(2 * sp.pi) for each in x))
        slopes = sum(-each if self.constants[MEAN] else each**2 - 1 for each in x)
        misses = []
        for share, digits in (1e-6, 20), (1e-13, DIGITS):  # with a heavy tail it comes slowly
            h = sp.Rational(share / (self.cuts[-2] - self.cuts[1]))
            point = {N: 1, WIDTH: h, DIMENSION: len(x), HEIGHT: height, BEND: slopes * height}
            at = {symbol: self.oracle(sp.S(value), {}) for symbol, value in point.items()}
            claimed, actual = self.value(name, at), self.errors(x, h, digits)[name == "variance"]
            if name == "bias" and self.faint(1e-3):  # the second order hides it, but is even in h
                actual = (actual - self.errors(x, -h, digits)[0]) / 2
            misses.append(abs(claimed / actual - 1) if actual else np.inf)
            if misses[-1] < 1e-3:
                return Verdict("checked")
        if name == "bias" and self.faint(1e-16):
            return UNRESOLVED
        if misses[1] < misses[0] / 2:
            return Verdict("undecided", f"The exact {name} nears its leading term too slowly.")
        found = counterexample(self.oracle, (), {WIDTH: h}, claimed, actual)
        return Verdict("refuted", f"That is the {name} for normal data.", found)


def _nonnegative(kernel: Family, truth: Truth) -> Verdict:
    """Between and far beyond the cuts."""
    at, (lo, hi) = (
        in_mpmath(kernel.density, truth.c),
        (float(kernel.support.lo), float(kernel.support.hi)),
    )
    middle, span = truth.cuts[2], truth.cuts[-1] - truth.cuts[0]
    for u in middle + span * np.sinh(np.linspace(-8, 8, 400)) / 8:
        if lo < u < hi and (value := at({kernel.variable: truth.c.convert(u)})) < 0:
            return Verdict("refuted", f"The kernel is {float(value):.3g} at {u:.6g}.")
    return Verdict("checked")


class ParzenVerifier(Checker):
    record: Smoothing

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.record, self.module)

    def claim(self, claim: Claim) -> Verdict:
        truth = self.truth
        if isinstance(claim, Normalised):
            mass = truth.mean(sp.S.One)
            return _within("the mass", 1, mass, AGREEMENT)
        if isinstance(claim, Positive):
            return _nonnegative(self.record.family, truth)
        if not (isinstance(claim, Asymptotic) and claim.name in TERMS):
            return Verdict("undecided", f"No check of a Parzen derivation judges {claim}.")
        digits = NUMERICAL if claim.value.is_Float else AGREEMENT
        return truth.judged(claim.name, claim.value, self.seed, digits)

    def reader(self) -> Reader:
        return _Reader(self.record, lambda: self.truth, self.seed)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        found = {
            "constants": self._constants,
            "logpdf": self._logpdf,
            "pdf": self._pdf,
            "cdf": self._cdf,
            "simulation": self._simulation,
        }
        return {name: partial(lambda work: weakest(work()), work) for name, work in found.items()}

    @cached_property
    def _scale(self) -> float:
        """A bandwidth at which the kernel is about as wide as the data."""
        return float(1 / (self.truth.cuts[-2] - self.truth.cuts[1]))

    def _constants(self) -> Iterator[Verdict]:
        for got, (symbol, value) in zip(
            self.module.MODEL.constants(), self.truth.constants.items(), strict=True
        ):
            if symbol == MEAN and self.truth.faint(1e-22):
                yield UNRESOLVED
                continue
            finite = abs(value) < np.inf
            yield _within(
                symbol.name,
                got if finite else np.isfinite(got),
                value if finite else 0,
                NUMERICAL * abs(value if finite else 0),
            )

    @cached_property
    def references(self) -> list[Reference]:
        oracle, c, rng = self.truth.oracle, self.truth.c, np.random.default_rng(self.seed)
        data, h, support = (
            np.sort(rng.normal(size=12)).round(3).tolist(),
            self._scale,
            self.record.family.support,
        )

        def density(x: float) -> Any:
            us = [(c.convert(each) - x) / h for each in data]
            inside = (u for u in us if oracle(support.lo, {}) < u < oracle(support.hi, {}))
            return c.fsum(oracle(self.record.family.density, {oracle.x: u}) for u in inside) / (
                len(data) * h
            )

        points = [
            data[0] - 60.0,
            *(data[i] - h * self.truth.cuts[2] for i in (0, 5, 11)),
            data[-1] + 60.0,
        ]
        levels = {x: float(c.log(density(x))) for x in points}
        levels = {x: level for x, level in levels.items() if np.isfinite(level)}
        return [
            Reference(
                tuple(data), (), {"h": h, "points": list(levels)}, (), tuple(levels.values()), {}
            )
        ]

    def _logpdf(self) -> Iterator[Verdict]:
        (known,) = self.references
        fit = self.module.fit(known.data, h=known.params["h"], tol=0)
        for x, level in zip(known.params["points"], known.logpdf, strict=True):
            yield _within(f"ln p at {x:.6g}", fit.logpdf(x), level, 1e-11 * max(abs(level), 1))

    @np.errstate(all="ignore")
    def _pdf(self) -> Iterator[Verdict]:
        """On samples large enough for the quick ways, against a plain sum over their few values."""
        rng, family = np.random.default_rng(self.seed), self.record.family
        at, support = in_numpy(family.density), interval(family.support)
        for size, tol in product((1, 2), (0, 1e-4)):
            values, h = rng.normal(size=(40, size)), self._scale * np.array([0.7, 1.3][:size])
            counts, x = rng.integers(1, 200, 40), rng.normal(size=(2000 // size**2, size))
            x -= h * self.truth.cuts[2]  # where the windows are
            u = (values - x[:, None]) / h
            terms = np.where(
                support.contains(u), np.nan_to_num(at({family.variable: u}) + 0 * u), 0
            )
            exact = (terms / h).prod(2) @ counts / counts.sum()
            got = self.module.fit(np.repeat(values, counts, 0), h=h, tol=tol).pdf(x)
            worst = np.abs(got - exact).argmax()
            what = f"the sum at {x[worst].round(4).tolist()} with tol={tol}"
            yield _within(what, got[worst], exact[worst], (tol or 1e-12) * exact.max())

    def _cdf(self) -> Iterator[Verdict]:
        """With one observation at 0, the cdf and the draws are those of the mirrored kernel."""
        cuts, fit = self.truth.cuts, self.module.fit(np.zeros(5000), h=1)
        below, error = masses(self.record.family, {}, cuts, digits=15)
        if error > 1e-10:
            raise NoSolutionError("The quadrature of the cdf has too few digits.")
        draws = fit.rvs(DRAWS, self.seed)
        for u, mass, got in zip(cuts, below, fit.cdf(-np.array(cuts)), strict=False):
            yield _within(f"the cdf at {-u:.6g}", got, 1 - mass, 1e-10)
            yield _within(
                f"the share of draws below {-u:.6g}",
                np.mean(draws < -u),
                1 - mass,
                3.5 / DRAWS**0.5,
            )

    def _simulation(self) -> Iterator[Verdict]:
        """Estimates from normal data have the exact bias and variance, within 7 standard errors."""
        rng, truth = np.random.default_rng(self.seed), self.truth
        for size in (1, 2):
            h = 2 * self._scale
            x = np.full(size, 0.25 - h * truth.cuts[2])  # its window lies on the data
            bias, spread = map(float, truth.errors([sp.Rational(x[0])] * size, sp.Rational(h)))
            samples = rng.normal(size=(REPEATS, SAMPLE, size))
            found = np.array([self.module.fit(each, h=h).pdf(x[None])[0] for each in samples])
            gaps = found - np.exp(-x @ x / 2) / (2 * np.pi) ** (size / 2)
            what, variance = f"over {REPEATS} samples in {size} dimensions", spread / SAMPLE
            yield _within(f"the bias {what}", gaps.mean(), bias, 7 * (variance / REPEATS) ** 0.5)
            yield _within(
                f"the variance {what}",
                found.var(ddof=1),
                variance,
                7 * variance * (2.5 / REPEATS) ** 0.5,
            )


class _Reader(Reader):
    """A formula in the kernel's constants is the claimed one, at their values."""

    record: Smoothing

    def __init__(self, record: Smoothing, truth: Callable[[], Truth], seed: int) -> None:
        super().__init__(record)
        self._truth, self._seed = truth, seed
        self._claimed = {each.name: each.value for each in claims_of(Asymptotic, *record.steps)}
        self._constants = {s: self._claimed[s.name] for s in record.constants}

    def places(self) -> Iterator[Place]:
        truth = self._truth()
        for point, u in zip(truth.points(self._seed), truth.cuts, strict=False):
            at = truth.oracle.exact(point | {truth.u: u})

            def value(e: Expr, at: Point = at) -> Any:
                e = e.xreplace(self._constants)
                e = integrated(
                    e, self.record.family.density, lambda t: truth.mean(plain(t, [truth.u]))
                )
                return truth.oracle(plain(e, at), at)

            def judge(claimed: Any, actual: Any, digits: float, at: Point = at) -> Verdict:
                if not isinstance(claimed, str) and abs(claimed - actual) <= digits * abs(actual):
                    return Verdict("checked")
                return Verdict("refuted", "", counterexample(truth.oracle, (), at, claimed, actual))

            yield Place(value, judge)

    def meanings(self, step: Step) -> Meanings:
        u, claimed = self.record.family.variable, self._claimed
        window, across = given("phi", u), partial(Over, Symbol("integral"))
        terms = {MEAN: u * window, SQUARE: u**2 * window, ROUGHNESS: window**2}
        names = {"bias": "bias", "AMISE": "amise", "AMISE_min": "error", "efficiency": "efficiency"}
        estimate = Given(Hat(Symbol("p")), sp.Tuple(Symbol("x")))
        lefts = {Symbol(shown): name for shown, name in names.items()}
        lefts |= {Hat(WIDTH): "h", given("Var", estimate): "variance"}
        found = {left: claimed[name] for left, name in lefts.items() if name in claimed}
        found |= {across(terms[symbol]): value for symbol, value in self._constants.items()}
        return (
            found | self._constants | {window: self.record.family.density, across(window): sp.S.One}
        )

    def line(self, step: Step, line: Line) -> Verdict | None:
        if line.relation != "→":
            return super().line(step, line)
        grows = line.right == sp.oo
        return compared(self.places(), line.left, self._claimed["consistency"]) if grows else None

    def results(self) -> Iterator[Result]:
        record = self.record
        for name, e in (
            {s.name: e for s, e in record.constants.items()} | {**record.results}
        ).items():
            yield name, e, self._claimed.get(name)


def _within(what: str, got: Any, actual: Any, limit: Any) -> Verdict:
    if abs(got - actual) <= limit:
        return Verdict("checked")
    return Verdict(
        "refuted",
        f"That is {what}.",
        Counterexample((), {}, f"{float(got):.15g}", f"{float(actual):.15g}"),
    )


def read(record: Smoothing, name: str, claim: object) -> Expr:
    symbols = (N, WIDTH, DIMENSION, HEIGHT, BEND, BENDS, *record.constants)
    return adopt(claim, {s.name: s for s in symbols if s.name != name})


def check(record: Smoothing, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the result's definition, at constants from quadrature."""
    results = {**{s.name: s for s, e in record.constants.items() if e.is_finite}, **record.results}
    if name not in results:
        raise ModelError(
            f"There is no result called {name!r}.{suggestion(str(name), results)} "
            f"The results are: {', '.join(results)}."
        )
    e = read(record, name, claim)
    if not (verdict := Truth(record, module).judged(name, e, 0)).ok:
        return verdict
    if record.order == 2 and MEAN not in record.exact and "bias" in TERMS[name]:
        return Verdict("checked", "It holds if the kernel's mean is 0, as it is to 30 digits.")
    difference = (e - results[name]).xreplace({DIMENSION: record.dimension})
    if is_zero(difference) or is_zero(difference.xreplace(record.exact)):
        return Verdict("proved", "Its difference from the derived formula reduces to zero.")
    return Verdict("checked", "It agrees to 30 digits with quadrature.")
