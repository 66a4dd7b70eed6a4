"""A Parzen estimate: that it is a density, its bias and variance, and the best bandwidth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative
from ..algebra.evaluate import Undefined, context, in_mpmath, in_numpy
from ..algebra.integrals import integral
from ..algebra.stable import stabilised
from ..families import kernel as named_kernel
from ..families.expect import Law, expectation
from ..model.family import Family
from ..model.space import breaks, kinks, signs_of, zeros
from ..model.weighing import log_density, numeric
from ..record.steps import (
    Asymptotic,
    Given,
    Hat,
    Line,
    N,
    Normalised,
    Over,
    Positive,
    Prose,
    Slope,
    Step,
)
from ..record.windows import BEND, BENDS, HEIGHT, MEAN, ROUGHNESS, SQUARE, WIDTH, Smoothing
from ..runtime import ModelError
from .problem import density_of

X, BIAS, AMISE = Symbol("x"), Symbol("bias"), Symbol("AMISE")
ESTIMATE = Given(Hat(Symbol("p")), sp.Tuple(X))
Results = dict[str, Expr]


def derive(kernel: Family, dimension: Expr) -> Smoothing:
    """The results for the product of this kernel over so many axes."""
    constants, h = constants_of(kernel), WIDTH
    mean, square = constants[MEAN], constants[SQUARE]
    order = (2 if square.is_finite else None) if mean.is_zero else 1 if mean.is_finite else None
    results = {"variance": ROUGHNESS**dimension * HEIGHT / (N * h**dimension)}
    if order:
        results["bias"] = h**order * (MEAN, SQUARE)[order - 1] * BEND / sp.factorial(order)
        results |= _balanced(results["bias"], results["variance"], dimension)
    if order == 2:
        # Equal errors need sample sizes in the ratio of the errors' factors, to the power 1/rate.
        cost = sp.powdenest((results["error"].xreplace({N: 1, BENDS: 1})) ** (1 / results["rate"]))
        powers = {
            s: sp.factor(s * derivative(sp.expand_log(sp.log(cost)), s))
            for s in (SQUARE, ROUGHNESS)
        }
        best = constants_of(named_kernel("epanechnikov"))
        ratio = sp.Mul(*((best[s] / s) ** sp.factor(n / dimension) for s, n in powers.items()))
        results["efficiency"] = sp.Pow(ratio, dimension, evaluate=dimension == 1)
    record = Smoothing(
        method="parzen",
        family=kernel,
        prior=None,
        unknowns=(),
        log_density=log_density(kernel),
        statistics=(),
        mean=sp.S.Zero,
        limits={},
        steps=(),
        dimension=dimension,
        constants=constants,
        results=results,
        order=order,
    )
    return replace(record, steps=(*_opening(record), *_errors(record)))


@cache
def constants_of(kernel: Family) -> dict[Symbol, Expr]:
    """The kernel's mean, mean square and roughness: by parts, by recognition, or by quadrature."""
    u, support, signs = kernel.variable, kernel.support, signs_of(kernel)
    inner = sorted(b for b in breaks(kernel) if b.is_real and support.lo < b < support.hi)
    located = all(None not in zeros(kink, u, signs) for kink in kinks(kernel.density))
    law, level = (
        Law(u, log_density(kernel), support),
        in_numpy(stabilised(log_density(kernel), signs)),
    )
    numbers, density = numeric(kernel, {}, level), kernel.density
    width = numbers.ppf(0.75) - numbers.ppf(0.25)
    with np.errstate(all="ignore"):
        # At a pole it still rises between a tiny distance and the least that floats can tell.
        places = np.array([float(e) for e in (support.lo, *inner, support.hi) if e.is_finite])
        least = 1e-15 * np.abs(places) + 1e-100 * width
        tiny, nearest = (
            numbers.logpdf(places + np.outer([-1, 1], gap))
            for gap in (np.sqrt(least * width), least)
        )
        if ((nearest > tiny + 0.1) & (tiny > -np.inf)).any():
            raise ModelError(f"The {kernel.name} kernel is not bounded. Take one that is.")

    def mean_of(e: Expr, number: float) -> Expr:
        if not np.isfinite(number):
            return sp.S(number)
        edges = [support.lo, *inner, support.hi]
        if located and (found := integral(e * density, u, edges)) is not None:
            return found
        known = expectation(e, [law], signs)
        return known[0] if known and not known[1] else sp.Float(number, 12)

    mean = numbers.mean()
    even = support.lo == -support.hi and sp.expand(density.xreplace({u: -u}) - density) == 0
    square = mean_of(u**2, numbers.expect(np.square) if np.isfinite(mean) else np.inf)
    first = sp.S.Zero if even and np.isfinite(mean) else mean_of(u, mean)
    scale = numbers.std() if square.is_finite else width
    if first.is_Float and abs(first) < 1e-3 * scale:  # floats have cancelled its digits
        cuts = [*numbers.ppf([1e-6, 0.01, 0.5, 0.99, 1 - 1e-6]), *numbers.hints]
        value, error = _precise_mean(kernel, [*map(sp.Rational, cuts), *inner])
        if not error < 1e-14 * scale:
            value, error = first, 1e-14 * scale
        first = sp.Float(value if abs(value) > 100 * error else 0, 12)
    return {MEAN: first, SQUARE: square, ROUGHNESS: mean_of(density, numbers.expect(numbers.pdf))}


def _precise_mean(kernel: Family, cuts: list[Expr]) -> tuple[Any, Any]:
    """The kernel's mean in 70 digits, and a bound on its error."""
    c, u, lo, hi = context(70), kernel.variable, kernel.support.lo, kernel.support.hi
    moment = in_mpmath(u * kernel.density, c)

    def term(x: Any) -> Any:
        try:
            return moment({u: x})
        except Undefined:
            return c.zero

    inside = (e for e in (lo, hi, *cuts) if lo <= e <= hi)
    places = sorted({c.convert(e.evalf(75) if e.is_finite else float(e)) for e in inside})
    value, error = c.quad(term, places, error=True, maxdegree=7)
    return value, error + 1e-65 * max(abs(x) for x in places if c.isfinite(x))


def _balanced(bias: Expr, variance: Expr, dimension: Expr) -> Results:
    """Both integrated over x; then the h at which their slopes cancel, and the error there."""
    h = WIDTH
    terms = (bias**2).subs(BEND**2, BENDS), variance.xreplace({HEIGHT: 1})
    rise, fall = (sp.cancel(sp.powsimp(h * derivative(term, h) / term)) for term in terms)
    first, second = (term.xreplace({h: 1}) for term in terms)
    balance, span = -fall * second / (rise * first), rise - fall
    error = sp.factor(1 - fall / rise) * second * sp.Pow(balance, fall / span, evaluate=False)
    best = sp.Pow(balance, 1 / span, evaluate=False)
    return {"amise": sp.Add(*terms), "h": best, "error": error, "rate": rise / span}


def at_the_constants(record: Smoothing, e: Expr) -> Expr:
    """With the kernel's constants that have formulas, and each root still in one piece."""
    if e.is_Pow and e.base.is_Mul:
        base = e.base.xreplace(record.exact)
        return sp.Pow(base, e.exp, evaluate=base == 1 or e.exp.is_Integer)
    if e.is_Mul and any(f.is_Pow and f.base.is_Mul for f in e.args):
        return sp.Mul(*(at_the_constants(record, f) for f in e.args), evaluate=False)
    return e.xreplace(record.exact)


def _across(term: Expr) -> Expr:
    return Over(Symbol("integral"), term)


def _opening(record: Smoothing) -> Iterator[Step]:
    kernel, size, h = record.family, record.dimension, WIDTH
    u, one = kernel.variable, record.dimension == 1
    window = density_of(u, operator="phi")
    product: Prose = (
        () if one else (". In ", size, " dimensions, ", window, " is the product over the axes")
    )
    yield Step(
        ("Put a window of width ", h, " on each observation", *product),
        (
            Line(window, kernel.density),
            Line(ESTIMATE, Over(Symbol("sum"), window) / (N * h**size)),
            Line(u, (Symbol("x_k") - X) / h),
        ),
    )
    yield Step(
        ("The kernel is a density" + ", and so is its product" * (not one), ". In terms of ", u,
         " each window has the mass ", h**size, ", so ", ESTIMATE, " is a density too"),
        (Line(window, sp.S.Zero, "≥"), Line(_across(window), sp.S.One)),
        (Positive(), Normalised()),
    )  # fmt: skip
    terms = {MEAN: u * window, SQUARE: u**2 * window, ROUGHNESS: window**2}
    lines = []
    for symbol, value in record.constants.items():
        lines += [Line(symbol, _across(terms[symbol])), Line(symbol, value)] * (value is not sp.nan)
    yield Step(
        ("The kernel's moments and its roughness, on one axis",),
        tuple(lines),
        tuple(Asymptotic(symbol.name, value) for symbol, value in record.constants.items()),
    )


def _errors(record: Smoothing) -> Iterator[Step]:
    size, h, u, results = record.dimension, WIDTH, record.family.variable, record.results
    window, moved = density_of(u, operator="phi"), density_of(X + h * u)
    mean, spread = (Given(Symbol(name), sp.Tuple(ESTIMATE)) for name in ("E", "Var"))

    def stated(reason: Prose, left: Expr, name: str, *before: Line) -> Step:
        general, own = results[name], at_the_constants(record, results[name])
        lines = [
            Line(left, e, "≈" if name in ("bias", "variance") else "=")
            for e in dict.fromkeys([general, own])
        ]
        return Step(reason, (*before, *lines), (Asymptotic(name, own),))

    expected = Line(mean, _across(window * moved))
    if record.order:
        slopes = ("first", "second")[record.order - 1]
        cancels = "The kernel's mean cancels the first order, and "
        if record.constants[MEAN].is_Float:
            cancels = "If the kernel's mean is exactly 0, which is not proved, it cancels the "
            cancels += "first order, and "
        reason: Prose = (
            "The mean of the estimate is the density, smoothed. Expand ", moved, " about ", X, ". ",
            cancels * (record.order == 2) or "Here ",
            BEND, f" is the {slopes} derivative of ", density_of(X),
            ", summed over the axes" * (size != 1),
        )  # fmt: skip
        yield stated(reason, BIAS, "bias", expected)
    else:
        lack = "the mean 0 and no variance" if record.constants[MEAN].is_zero else "no mean"
        reason = (
            f"The kernel has {lack}, so expanding ",
            moved,
            " gives no leading term of the bias",
        )
        yield Step(reason, (expected,))
    exact = (_across(window**2 * moved) / h**size - mean**2) / N
    reason = (
        "The windows are independent. As ",
        h,
        " → 0 the first term leads, with ",
        HEIGHT,
        " for ",
        density_of(X),
    )
    yield stated(reason, spread, "variance", Line(spread, exact))
    count = HEIGHT * ROUGHNESS**size / results["variance"]
    yield Step(
        ("The estimate of a continuous density is consistent if both vanish",),
        (Line(h, sp.S.Zero, "→"), Line(count, sp.oo, "→")),
        (Asymptotic("consistency", count),),
    )
    if not record.order:
        return
    reason = (
        "Integrate the squared bias and the variance, with ",
        BENDS,
        " for the integral of ",
        BEND**2,
    )
    yield stated(reason, AMISE, "amise")
    slope = Line(Slope(AMISE, h), sp.S.Zero)
    yield stated(
        (
            "One term rises with ",
            h,
            " and the other falls, so there is one least value",
        ),
        Hat(h),
        "h",
        slope,
    )
    least = stated(
        ("That least error falls as ", N ** -results["rate"]), Symbol("AMISE_min"), "error"
    )
    yield replace(least, claims=(*least.claims, Asymptotic("rate", results["rate"])))
    if "efficiency" in results:
        reason = ("Epanechnikov's kernel has the same error with this share of the sample",)
        yield stated(reason, Symbol("efficiency"), "efficiency")
