"""Read a support that is given by inequalities, and solve them for its ends."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.forms import Plain, factored, length
from ..runtime.errors import ModelError
from .formula import adopt, plain
from .vocabulary import INFINITIES, shown

X = Symbol("<x>", real=True)  # the variable, under a name that no parameter can have
_INFINITY = f"(?:{'|'.join(INFINITIES)})"
_ENDLESS = re.compile(rf"^-\s*{_INFINITY}\s*<|<\s*\+?\s*{_INFINITY}$")  # as in 0 < x < oo
End = tuple[Expr, bool]  # and whether it is closed


@dataclass(frozen=True)
class Inequality:
    """gap > 0, or gap ≥ 0 if it is `closed`. The gap is linear in X."""

    gap: Expr
    closed: bool

    def at(self, x: Expr) -> Expr:
        return self.gap.xreplace({X: x})

    @property
    def slope(self) -> Expr:
        """The gap's slope, without the factors that are surely positive."""
        factors = sp.Mul.make_args(factored(self.gap.diff(X)))
        return sp.Mul(*(factor for factor in factors if not factor.is_positive))

    @property
    def root(self) -> Expr:
        root = -self.at(sp.S.Zero) / factored(self.gap.diff(X))
        return min(sp.expand_mul(root), root, key=length)

    def text(self, variable: str) -> str:
        return f"{Plain().doprint(self.at(Symbol(variable)))} {'>=' if self.closed else '>'} 0"


def is_inequality(given: object) -> bool:
    if isinstance(given, str):
        return any(sign in given for sign in "<>≤≥")
    return isinstance(given, sp.core.relational.Relational | sp.And | sp.Or)


def read(given: object, symbols: Mapping[str, Symbol], variable: str) -> tuple[Inequality, ...]:
    """Comparisons that are chained, or joined by `and`."""
    if isinstance(given, str):
        formula = _ENDLESS.sub("", plain(given).strip()).strip()
        if formula == variable:
            return ()
    else:
        formula = sp.Piecewise((1, given), (0, True))
    value = adopt(formula, {variable: X, **symbols})  # a comparison is read as 1 or 0
    if not (isinstance(value, sp.Piecewise) and [v for v, _ in value.args] == [1, 0]):
        raise ModelError(
            f"{shown(given)} does not compare {variable} with anything, or holds always or never. "
            f"Write, for example, '0 < {variable} < b'."
        )
    found: list[Inequality] = []
    for part in sp.ordered(sp.And.make_args(value.args[0][1])):
        text = shown(part.xreplace({X: Symbol(variable)}))
        if not isinstance(part, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            raise ModelError(f"A support is one interval, but {text} is not. Join with 'and' only.")
        if not part.has(X):
            raise ModelError(f"{text} does not mention {variable}. State it in params instead.")
        gaps = list(_linear(part.gts - part.lts))
        if any(gap.diff(X).has(X) or gap.diff(X) == 0 or gap.has(sp.Piecewise) for gap in gaps):
            raise ModelError(
                f"{text} is not linear in {variable}, nor an upper bound on its square or its "
                f"absolute value. Solve it for {variable}."
            )
        found += [Inequality(gap, isinstance(part, sp.Le | sp.Ge)) for gap in gaps]
    return tuple(found)


def _linear(gap: Expr) -> Iterator[Expr]:
    """The two sides of h − |u| > 0 or of h − u² > 0; any other gap as it is."""
    room, rest = gap.as_independent(X, as_Add=True)
    weight, size = rest.as_independent(X, as_Add=False)
    if weight.is_negative and isinstance(size, sp.Abs):
        yield from (room + side * weight * size.args[0] for side in (1, -1))
    elif weight.is_negative and size.is_Pow and size.exp == 2:
        yield from (sp.sqrt(-room / weight) + side * size.base for side in (1, -1))
    else:
        yield gap


def turns(rules: Sequence[Inequality]) -> bool:
    """Whether the parameters decide on which side one of them bounds the variable."""
    return not all(rule.slope.is_positive or rule.slope.is_negative for rule in rules)


def binding(rules: Sequence[Inequality]) -> tuple[Inequality, ...]:
    """Without those that have lost the variable, and hold."""
    kept = tuple(rule for rule in rules if rule.slope != 0 or not rule.gap.is_positive)
    if any(rule.slope == 0 for rule in kept):
        raise ModelError("These values leave the support empty. Choose others.")
    return kept


def end(rules: Sequence[Inequality], side: int) -> End:
    """The lower end for side 1, and the upper for −1. It is infinite while nothing bounds it."""
    kept = [rule for rule in rules if not (side * rule.slope).is_nonpositive]
    for rule in sorted(kept, key=lambda each: not each.closed):  # of equals, the open one stays
        sure = [other for other in kept if other is not rule and (side * other.slope).is_positive]
        if any(factored(rule.at(other.root)).is_nonnegative for other in sure):
            kept.remove(rule)
    ends = [sp.Piecewise((r.root, side * r.slope > 0), (-side * oo, True)) for r in kept]
    tightest = (sp.Max if side == 1 else sp.Min)(*ends) if ends else -side * oo
    return tightest, any(rule.closed for rule in kept)
