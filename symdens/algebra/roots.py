"""Solve a score equation for its maximum, by polynomial algebra alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from math import gcd
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol, oo

from .calculus import derivative, expand_logs
from .forms import expanded, factor_polynomial, factored, length, masked, small, tidy
from .signs import Range, Signs


@dataclass(frozen=True)
class Root:
    """Where a score passes from positive to negative, which it does once at most.

    `inside` says that it surely does so within the domain or on its ends. If not, `clipped` is the
    maximum over the closed domain, where that is known. `other` is a quadratic's rejected root.
    `bounded` says that the root is surely within the domain's finite ends. `principal` is an angle
    before it is wrapped into the domain. All this holds if what it `needs` is positive.
    """

    value: Expr
    kind: Literal["linear", "quadratic", "angle"]
    inside: bool
    clipped: Expr | None = None
    other: Expr | None = None
    bounded: bool = False
    principal: Expr | None = None
    needs: Expr | None = None


def isolate(e: Expr, value: Expr, unknown: Symbol, signs: Signs, onto: bool = False) -> Expr | None:
    """Solve e = value, if each step of e can be undone in one way only.

    Where e cannot reach the value, the result is meaningless. With `onto`, there is a result only
    if that cannot happen.

    >>> t, v = sp.symbols("t v", positive=True)
    >>> isolate(sp.log(2 * t), v, t, Signs({}))
    exp(v)/2
    """
    while e != unknown:
        holders = [arg for arg in e.args if arg.has(unknown)]
        if len(holders) != 1:
            top, bottom = (expanded(part) for part in e.as_numer_denom())
            line = (top - value * bottom).as_poly(unknown)
            return (
                -line.nth(0) / line.nth(1)
                if line and line.degree() == 1 and not (onto and bottom.has(unknown))
                else None
            )
        (inner,) = holders
        if isinstance(e, sp.Pow | sp.exp) and onto and signs(value) != 1:
            return None
        if e.is_Add or e.is_Mul:
            value = value - (e - inner) if e.is_Add else value / (e / inner)
        elif isinstance(e, sp.exp | sp.log):
            value = e.inverse()(value)
        elif e.is_Pow and inner == e.exp:
            value = sp.log(value) / sp.log(e.base)
        elif e.is_Pow and (e.exp == -1 or signs(inner) == 1):
            value = value ** (1 / e.exp)
        else:
            return None
        e = inner
    return value


def limit(e: Expr, symbol: Symbol, end: Expr) -> Expr | None:
    """The finite limit as a positive symbol goes to 0 or infinity, if lowest terms show it.

    >>> n, a = sp.symbols("n a", positive=True)
    >>> limit((2 * n + a) / sp.sqrt(n**2 + 1), n, oo)
    2
    """
    epsilon = sp.Dummy(positive=True)

    def lowest(part: Expr) -> Expr:
        if part.is_Atom or not part.has(epsilon):
            return part
        return factored(part.func(*map(lowest, part.args)))

    value = lowest(e.xreplace({symbol: 1 / epsilon if end == oo else epsilon}))
    try:
        value = value.xreplace({epsilon: sp.S.Zero})
    except ValueError:  # Max has met an infinity with no sign
        return None
    return None if value.has(sp.nan, sp.zoo, oo, -oo) else value


def maximum(
    score: Expr, unknown: Symbol, ends: Range, signs: Signs, large: Symbol | None = None
) -> Root | None:
    """The maximum of the function whose derivative this is, if a formula is shown to give it.

    The formula may need the symbol `large` to pass some bound.
    """
    image, back = masked(_apart(score, unknown))
    if not small(image):
        return None
    # Keep the factors that can change sign, so that `core` has the sign of the score.
    core = sp.S.One
    for factor in sp.Mul.make_args(factor_polynomial(image)):
        if sign := signs(factor.xreplace(back)):
            core *= sign
        elif factor.as_base_exp()[1] < 0 and factor.xreplace(back).has(unknown):
            return None
        else:
            core *= factor
    moving = [s for s in sorted(core.free_symbols, key=str) if back.get(s, s).has(unknown)]
    if len(moving) == 2:
        return _angle(core, moving, back, unknown, ends, signs)
    if len(moving) != 1:
        return None
    poly = sp.Poly(core, moving[0])
    step = reduce(gcd, (power for (power,) in poly.monoms()))
    if not step or poly.degree() > 2 * step:
        return None
    coefficients = [poly.nth(step * i).xreplace(back) for i in range(poly.degree() // step + 1)]
    g = back.get(moving[0], moving[0]) ** step
    root = _crossing(coefficients, g, unknown, ends, signs)
    if large is None or len(coefficients) > 2 or (root and (root.inside or root.clipped)):
        return root
    fall = expanded(-(signs(derivative(g, unknown)) or 0) * coefficients[1])
    if signs(fall) or signs(derivative(fall, large)) != 1:
        return root
    hopeful = signs.within({})
    hopeful.facts += (fall,)
    found = _crossing(coefficients, g, unknown, ends, hopeful)
    return replace(found, needs=fall) if found else root


def _apart(e: Expr, unknown: Symbol) -> Expr:
    """Write θ^(k+1) as θ·θᵏ, so that equal powers can be recognised."""

    def split(power: Expr) -> Expr:
        base, exponent = power.as_base_exp()
        terms = sp.Add.make_args(expanded(exponent))
        return sp.Mul(*(base**term for term in terms), evaluate=False)

    def splittable(part: Expr) -> bool:
        return bool(part.has(unknown) and expanded(part.as_base_exp()[1]).is_Add)

    return e.replace(lambda part: isinstance(part, sp.Pow | sp.exp) and splittable(part), split)


def _crossing(q: list[Expr], g: Expr, unknown: Symbol, ends: Range, signs: Signs) -> Root | None:
    """The root of Σ qᵢ gⁱ, linear or quadratic in a monotone function g of the unknown."""
    direction = signs(derivative(g, unknown))
    # Those functions have no inverse, and SymPy would expand them at an end such as 10^6.
    special = g.atoms(sp.gamma, sp.loggamma, sp.polygamma, sp.factorial, sp.zeta)
    if not direction or any(each.has(unknown) for each in special):
        return None
    # From here on the polynomial has the sign of the derivative by g, which runs from low to high.
    q = [direction * each for each in q]
    low, high = (g.subs(unknown, end) for end in ends[::direction])
    low = (sp.S.Zero if signs(g) == 1 else -oo) if _unclear(low) else low
    high = oo if _unclear(high) else high

    def sign_at(end: Expr) -> int | None:
        if end.is_infinite:
            return signs(q[-1] * sp.sign(end) ** (len(q) - 1))
        return signs(expanded(sum(each * end**i for i, each in enumerate(q))))

    def back(value: Expr) -> Expr | None:
        # Squaring would hide that √θ cannot be negative; any other misfit leaves the domain.
        found = isolate(g, value, unknown, signs, onto=bool(g.is_Pow and (1 / g.exp).is_even))
        return None if found is None else expand_logs(found, signs)

    rises, falls = sign_at(low) == 1, sign_at(high) == -1
    if len(q) == 3:
        c, b, a = q
        radical = sp.sqrt(min(expanded(b**2 - 4 * a * c), factored(b**2 - 4 * a * c), key=length))
        a, b, flip = (-a, -b, 1) if signs(a) == -1 else (a, b, -1)
        value, other = (back(_over(s * radical - b, 2 * a)) for s in (flip, -flip))
        return (
            Root(value, "quadratic", True, other=other)
            if rises and falls and value is not None
            else None
        )
    root, sloping = tidy(-q[0] / q[1]), signs(q[1]) == -1
    if (value := back(root)) is None or not (sloping or rises or falls):
        return None
    rises, falls = rises or sign_at(low) == 0, falls or sign_at(high) == 0
    inside, clipped = rises and falls, None
    if sloping and not inside:
        root = root if rises else sp.Max(low, root, evaluate=False)
        clipped = back(root if falls else sp.Min(high, root, evaluate=False))
    bounded = all(
        ok or end.is_infinite for ok, end in zip((rises, falls), ends[::direction], strict=True)
    )
    return Root(value, "linear", inside, clipped, bounded=bounded)


def _over(top: Expr, bottom: Expr) -> Expr:
    content, top = top.as_content_primitive(radical=False)
    return top * (content / bottom)


def _unclear(value: Expr) -> bool:
    return bool(value.has(sp.nan, sp.zoo) or (value.has(oo, -oo) and not value.is_number))


def _angle(
    core: Expr,
    moving: list[Symbol],
    back: dict[Expr, Expr],
    unknown: Symbol,
    ends: Range,
    signs: Signs,
) -> Root | None:
    """P cos φ − Q sin φ is the slope of P sin φ + Q cos φ, which is highest at atan2(P, Q)."""
    parts = {type(back.get(symbol)): symbol for symbol in moving}
    if set(parts) != {sp.sin, sp.cos} or back[parts[sp.sin]].args != back[parts[sp.cos]].args:
        return None
    poly, rate = sp.Poly(core, parts[sp.cos], parts[sp.sin]), back[parts[sp.sin]].args[0] / unknown
    if set(poly.monoms()) != {(1, 0), (0, 1)} or not (rate.is_number and rate > 0):
        return None
    (lo, hi), period = ends, 2 * sp.pi / rate
    if signs(hi - lo - period) not in (0, 1):
        return None
    value = principal = (
        sp.atan2(poly.nth(1, 0).xreplace(back), -poly.nth(0, 1).xreplace(back)) / rate
    )
    if lo.is_finite and (lo, hi) != (-period / 2, period / 2):
        value -= period * sp.floor((value - lo) / period)
    return Root(value, "angle", True, principal=principal)
