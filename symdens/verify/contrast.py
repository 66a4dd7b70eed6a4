"""Set a refuted claim beside the right formula, and find how the two differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import has_arrays
from ..algebra.forms import factored, length, shortest, small
from ..model.family import Family
from ..model.space import signs_of
from ..model.statistics import Statistic
from ..record.steps import Line, N
from .exact import Prover

CLAIMED, RIGHT = Symbol("claimed"), Symbol("right")
SIMPLE = 12  # leaves and functions


@dataclass(frozen=True)
class Sides:
    """A claim, and the `right` formula or else an `equation` that is 0 at the right value.

    Both may mention symbols that `meanings` explains.
    """

    claimed: Expr
    right: Expr | None
    statistics: Sequence[Statistic] = ()
    meanings: Mapping[Symbol, Expr] = field(default_factory=dict)
    equation: Expr | None = None


def contrast(family: Family, sides: Sides) -> tuple[list[Line], list[Statistic]]:
    """The lines to show, and the statistics in them."""
    lines, statistics = [Line(CLAIMED, sides.claimed)], list(sides.statistics)
    if sides.right is None:
        return lines + [Line(sides.equation, sp.S.Zero)] * (sides.equation is not None), statistics
    lines.append(Line(RIGHT, sides.right))
    if has_arrays(sp.Tuple(sides.claimed, sides.right)) or 0 in (sides.claimed, sides.right):
        return lines, statistics
    prover, pair = Prover(family, statistics), sp.Tuple(sides.claimed, sides.right)
    spelled = pair.xreplace(dict(sides.meanings))
    views = dict.fromkeys([pair, spelled, sp.Tuple(*map(prover.canonical, spelled))])
    found = [line for view in views for line in _relations(family, *view)]
    best = min(found, key=lambda line: length(line.right), default=None)
    if best and length(best.right) <= min(
        SIMPLE, max(length(sides.claimed), length(sides.right), 3)
    ):
        lines.append(best)
    return lines, statistics + prover.atoms


def _relations(family: Family, claimed: Expr, right: Expr) -> Iterator[Line]:
    if not (small(claimed) and small(right)):
        return
    signs = signs_of(family).within({N: (sp.Integer(2), sp.oo)})
    yield Line(CLAIMED / RIGHT, factored(sp.powsimp(claimed / right)))
    if all(signs(each) == 1 for each in (claimed, right)):
        yield Line(CLAIMED / RIGHT, sp.Pow(factored(claimed**2 / right**2), sp.S.Half))
    yield Line(CLAIMED - RIGHT, shortest(claimed - right))
