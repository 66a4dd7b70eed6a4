"""The functions of a generated module that lead from statistics to the estimate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.forms import expanded, gathered, length
from ..model.space import domains, kinks
from ..model.statistics import Statistics
from ..record.estimation import Estimation
from .averages import write_averages
from .density import write_kinks, write_ranges
from .printer import plain
from .walls import write_walls
from .writer import Writer

Triangle = list[list[Expr]]


def regular(record: Estimation) -> list[Symbol]:
    """The unknowns that have a standard error: no integer, and none that single data hold."""
    family = record.family
    rough = set(record.direct) & family.support.free_symbols
    if record.prior:  # between the data's kinks, only the prior's curvature would show
        rough = rough.union(*(kink.free_symbols for kink in kinks(record.log_density)))
    return [u for u in record.unknowns if not (domains(family)[u].integer or u in rough)]


def has_median(record: Estimation) -> bool:
    return any(each.kind == "median" for each in record.statistics)


def write_estimator(writer: Writer, record: Estimation) -> dict[str, object]:
    """Write the functions, and return the model's other fields."""
    statistics, iterated = writer.statistics, list(record.equations)
    equations, smooth = list(record.equations.values()), regular(record)
    hessian = _triangle(equations, iterated, statistics)
    # The runtime takes the information from the profile's Hessian, or at a kink from an integral.
    apart = not has_median(record) and (bool(record.solutions) or smooth != iterated)
    scores = [_slope(record.objective, u, statistics) for u in smooth] if apart else []
    information = [[-entry for entry in row] for row in _triangle(scores, smooth, statistics)]

    formulas = [record.mean, *record.solutions.values(), *equations]
    formulas += [end for domain in record.limits.values() for end in (domain.lo, domain.hi)]
    formulas += [entry for row in hessian + information for entry in row]
    write_averages(writer, [*formulas, *record.needs])
    if record.solutions:
        write_solution(writer, record.solutions)
    writer.value("mean_loglik", "The log-likelihood over N.", record.mean)
    if equations:
        doc = "The profile's gradient, which is 0 at the estimate, and its Hessian's lower half."
        writer.triangle("equations", doc, equations, hessian)
    if apart:
        goal = "posterior" if record.prior else "likelihood"
        doc = f"Minus the Hessian of the log-{goal} over N: its lower half."
        writer.triangle("information", doc, [], information)
    write_ranges(writer, record)
    write_kinks(writer, record, record.equations)
    write_walls(writer, record)
    return {
        "iterated": writer.names(iterated),
        "regular": writer.names(smooth),
        "median": has_median(record),
        "unique": record.unique,
    }


def _slope(e: Expr, by: Symbol, statistics: Statistics) -> Expr:
    raw = statistics.derivative(e, by)
    if raw.has(sp.besseli, sp.besselk, sp.erf, sp.erfc):
        return expanded(raw)  # these are scaled term by term, so no ratio may hide in a nested sum
    return min(raw, gathered(expanded(raw)), key=length)


def _triangle(gradient: Sequence[Expr], by: Sequence[Symbol], statistics: Statistics) -> Triangle:
    return [[_slope(e, u, statistics) for u in by[: i + 1]] for i, e in enumerate(gradient)]


def write_solution(writer: Writer, solutions: Mapping[Symbol, Expr]) -> None:
    pending, assignments = dict(solutions), []
    while pending:
        unknown = next(u for u, e in pending.items() if not e.has(*pending))
        assignments.append((unknown, writer.stable(pending.pop(unknown))))
    uses = [
        s for e in solutions.values() for s in writer.reads(e) if s not in map(plain, solutions)
    ]
    lines = writer.assign(assignments)
    lines += writer.returning({unknown: writer.print(unknown) for unknown, _ in assignments})
    writer.define("solution", "The unknowns that have a formula.", uses, lines)
