"""The function of a generated module that brings an end of the support up to an observation."""

from __future__ import annotations

import sympy as sp

from ..algebra.calculus import log_of
from ..algebra.forms import factored
from ..algebra.roots import isolate
from ..record.estimation import Estimation
from .layout import listing
from .writer import Writer


def write_walls(writer: Writer, record: Estimation) -> None:
    """The gap is a symbol of its own, so that it can be far smaller than the rounding of x."""
    family, x, signs = record.family, writer.x, writer.statistics.signs
    gap, walls = sp.Dummy("gap", positive=True), []
    for distance in () if family.support.integer else family.support.gaps(x):
        for unknown in (u for u in record.equations if not u.is_integer):
            value = isolate(distance, gap, unknown, signs) if distance.has(unknown) else None
            if value is not None:
                density = family.density.xreplace({unknown: value}).replace(
                    lambda e: e.is_Add and e.has(gap) and e.is_rational_function(), factored
                )
                walls.append((unknown, value.xreplace({gap: sp.S.Zero}), log_of(density, signs)))
                break
    if walls:
        name, formulas = writer.print(gap), [e for _, *pair in walls for e in pair]
        lines, texts = writer.prepare(formulas)
        for i, (unknown, *_) in enumerate(walls):
            parts = [f'"{writer.print(unknown)}"', *texts[2 * i : 2 * i + 2]]
            lines += listing("yield (", parts, ")")
        doc = "An unknown, its value that puts an end of the support on x, and ln p(x) a gap short."
        writer.define("walls", doc, formulas, lines, first=[name])
