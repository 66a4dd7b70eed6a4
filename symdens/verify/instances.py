"""Small cases, solved by other means, for the lines that hold of any family.

Such a line speaks of any density, or of integrals that no formula gives. In a case whose answer is
known, each side of it is a number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy import Expr, Rational, Symbol

from ..algebra.calculus import Event
from ..algebra.evaluate import context, in_mpmath
from ..record.estimation import Record
from ..record.steps import Given, Hat, Line, N, Over, Slope, Sub
from ..record.windows import DIMENSION, MEAN, ROUGHNESS, SQUARE, WIDTH, Smoothing


class Instance(NamedTuple):
    """Both sides of a line in one case. Unless that is `loose`, an inequality is an equality."""

    case: str
    left: Expr
    right: Expr
    loose: bool = False


def instances(record: Record, line: Line) -> Iterator[Instance]:
    if record.method in _CASES:
        yield from _CASES[record.method](record, line)
    own = {record.family.variable, *record.family.names.values()}
    letters = [each for each in line.left.args if each.is_Symbol and each not in own]
    if letters and line.left.is_Function and line.left.func != sp.log:  # it defines that function
        at = {each: Rational(1, 3 + i) for i, each in enumerate(letters)}
        yield Instance(str(at), line.left.xreplace(at), line.right.xreplace(at))


def _given(e: Expr, operator: str, meaning: Callable[[Expr], Expr]) -> Expr:
    """With a function of the subject put for each p(subject), E(subject) or the like."""
    found = (each for each in e.atoms(Given) if each.args[0] == Symbol(operator))
    return e.xreplace({each: meaning(each.args[1][0]) for each in found})


def _over(e: Expr, total: Callable[[str, Expr], Expr]) -> Expr:
    return e.xreplace({each: total(each.args[0].name, each.args[1]) for each in e.atoms(Over)})


@cache
def _outcomes() -> tuple[list[Symbol], list[Expr], dict[Symbol, Expr], sp.Matrix, Expr]:
    """Two unknowns, the chances, a member, N times the covariance, and the first one's bias.

    The estimates are functions of the outcomes' shares, so the delta method gives the last two.
    """
    a, b, f, g = sp.symbols("a b f g", positive=True, cls=sp.Dummy)
    chances, at = [a**2 * b, b**3, 1 - a**2 * b - b**3], {a: Rational(2, 3), b: sp.S.Half}
    estimates = sp.Matrix([sp.sqrt(f) / sp.root(g, 6), sp.root(g, 3)])
    p = sp.Matrix(chances[:2]).xreplace(at)
    spread, there = sp.diag(*p) - p * p.T, {f: p[0], g: p[1]}
    slopes = estimates.jacobian([f, g]).xreplace(there)
    bias = (sp.hessian(estimates[0], [f, g]).xreplace(there) * spread).trace() / (2 * N)
    return [a, b], chances, at, slopes * spread * slopes.T, bias


@cache
def _slope(chance: Expr, *by: Symbol) -> Expr:
    return sp.log(chance).diff(*by).xreplace(_outcomes()[2])


def _bias(record: Record, line: Line) -> Iterator[Instance]:
    """Each letter that is a subscript runs over the unknowns."""
    if not line.right.has(Sub):
        return
    unknowns, chances, at, bound, bias = _outcomes()
    first, subs = record.unknowns[0], line.right.atoms(Sub)
    letters = sorted({i for each in subs for i in each.args[1:]} - {first}, key=str)

    def term(places: dict[Symbol, int]) -> Expr:
        def derivatives(e: Expr, chance: Expr) -> Expr:
            by = {s: [unknowns[places[i]] for i in s.args[1:]] for s in e.atoms(Sub)}
            return e.xreplace({s: _slope(chance, *each) for s, each in by.items()})

        e = _given(line.right, "E", lambda t: sp.Add(*(c * derivatives(t, c) for c in chances)))
        e = e.xreplace(at)
        return e.xreplace({s: bound[tuple(places[i] for i in s.args[1:])] for s in e.atoms(Sub)})

    choices = product(range(2), repeat=len(letters))
    right = sp.Add(*(term({first: 0, **dict(zip(letters, each, strict=True))}) for each in choices))
    left = _given(line.left, "E", lambda t: t.xreplace({Hat(first): first + bias}))
    sides = (e.xreplace({first: at[unknowns[0]], N: 7}) for e in (left, right))
    yield Instance("three outcomes with the chances a²b, b³ and the rest", *sides)


def _entropies(_: Record, line: Line) -> Iterator[Instance]:
    """Both have the same mean, and the logarithm of p is linear."""
    if not line.left.has(Symbol("H_q"), Symbol("H_p")) and line.relation == "=":
        return
    p = [Rational(n, 7) for n in (1, 2, 4)]
    for change in (Rational(1, 20), 0):
        q = [each + change * n for each, n in zip(p, (1, -2, 1), strict=True)]
        own = {Symbol(f"H_{n}"): -sum(v * sp.log(v) for v in w) for n, w in (("p", p), ("q", q))}

        def at(term: Expr, a: Expr, b: Expr) -> Expr:
            return _given(_given(term, "p", lambda _: a), "q", lambda _: b)

        def total(_: str, term: Expr, q: list[Expr] = q) -> Expr:
            return sp.Add(*map(partial(at, term), p, q))

        left, right = (_over(e, total).xreplace(own) for e in (line.left, line.right))
        yield Instance(f"p = {p} and q = {q} on 0, 1 and 2", left, right, bool(change))


def _normal(x: Expr, variance: Expr = sp.S.One) -> Expr:
    return sp.exp(-(x**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def _windows(record: Record, line: Line) -> Iterator[Instance]:
    """A normal window on normal data has normal moments. Every axis has the same values."""
    assert isinstance(record, Smoothing)
    u, x, datum, centre = record.family.variable, Symbol("x"), Symbol("x_k"), Rational(1, 3)
    h, here, size = Rational(3, 4), Rational(1, 5), record.dimension.subs(DIMENSION, 2)
    case = "standard normal data, and a normal kernel about 1/3"

    def mean(h: Expr) -> Expr:
        return _normal(here + h * centre, 1 + h**2) ** size

    if line.relation == "→" and line.left == WIDTH:  # at which the bias is gone
        yield Instance(case, _normal(here) ** size, mean(line.right))
    if not sp.Tuple(line.left, line.right).has(x, datum, Over):
        return
    steps = [Rational(n, 2) for n in (-1, 2, 3)]  # from x to each datum, in widths
    square = (_normal(here + h * centre, 1 + h**2 / 2) / (2 * h * sp.sqrt(sp.pi))) ** size
    estimate = Given(Hat(Symbol("p")), sp.Tuple(x))
    own = {MEAN: centre, SQUARE: 1 + centre**2, ROUGHNESS: 1 / (2 * sp.sqrt(sp.pi))}
    axes = 1 if line.left in own else size
    known = {
        estimate: sum(_normal(h * (each - centre), h**2) ** size for each in steps) / len(steps),
        Given(Symbol("E"), sp.Tuple(estimate)): mean(h),
        Given(Symbol("Var"), sp.Tuple(estimate)): (square - mean(h) ** 2) / len(steps),
    }
    at = {x: here, WIDTH: h, N: len(steps), DIMENSION: size, datum: here + h * steps[0]}

    def total(operator: str, term: Expr) -> Expr:
        term = _given(_given(term, "phi", lambda t: _normal(t - centre)), "p", _normal)
        if operator == "sum":
            return sum(term.xreplace({u: each}) ** size for each in steps)
        c = context(60)  # the trapezoid rule has 45 digits here
        height = in_mpmath(term.xreplace(at), c)
        return sp.Float(c.fsum(height({u: c.mpf(i) / 4}) for i in range(-60, 61)) / 4, 60) ** axes

    sides = (_over(e.xreplace(known | own), total) for e in (line.left, line.right))
    yield Instance(case, *(e.xreplace(at | {u: steps[0]}) for e in sides))


def _lifetimes(record: Record, line: Line) -> Iterator[Instance]:
    """The rate's estimate is the events over the total time, and a life has no memory."""
    x, data, rate = record.family.variable, {1: 1, 2: 0, 4: 1}, Rational(2, 7)

    def beyond(at: Expr) -> Expr:
        return sp.exp(-rate * at)

    def total(operator: str, term: Expr) -> Expr:
        term = term.xreplace(dict.fromkeys(term.atoms(Slope), 1 / rate - x))
        term = _given(term, "E", lambda t: t.xreplace({x: x + 1 / rate}))
        term = _given(_given(term, "S", beyond), "p", lambda t: rate * beyond(t))
        terms = [term.xreplace({Event(x): event, x: at}) for at, event in data.items()]
        return sp.Mul(*terms) if operator == "product" else sp.Add(*terms) / len(terms)

    def read(e: Expr) -> Expr:
        e = _over(e, total).xreplace({Given(Symbol("p"), sp.Tuple(Symbol("X"))): likelihood})
        e = _given(e, "P", lambda t: beyond(1) if t.rel_op == ">" else 1 - beyond(1))
        return _given(e, "S", lambda _: beyond(1))

    likelihood = rate ** sum(data.values()) * beyond(sum(data))
    if line.left.has(Over) or line.right.has(Given):
        yield Instance("the exponential lifetimes 1, 2+ and 4", read(line.left), read(line.right))


_CASES = {"theory": _bias, "maxent": _entropies, "parzen": _windows, "censored": _lifetimes}
