"""The source of a module that gives the distribution of greatest entropy, and of its tests."""

from __future__ import annotations

import textwrap

import sympy as sp
from sympy import Expr

from ..algebra.arrays.nodes import is_column
from ..algebra.arrays.veil import logarithm
from ..algebra.roots import isolate
from ..algebra.stable import call
from ..model.space import domains, hull, kinks
from ..record.entropy import Maxent, Solved
from ..record.verdicts import Reference
from .arrays.functions import ArrayWriter, shaped, write_shape
from .density import at_closed_ends
from .layout import listing, text
from .tests import assembled
from .writer import Writer

INTERFACE = '''
def fit(data=None, /, **known):
    """The distribution: for these constants, or with the features' means in a sample."""
    return solve(MODEL, data, known)
'''
_TESTS = """
def test_the_density_matches_high_precision():
    assert_allclose(maxent.fit(**KNOWN).logpdf(POINTS), LOGPDF, rtol=1e-8, atol=1e-8)


def test_the_entropy_is_that_of_an_independent_quadrature():
    assert_allclose(maxent.fit(**KNOWN).entropy(), ENTROPY, rtol=0, atol=1e-8)


def test_a_large_sample_gives_nearly_the_same_density():
    found = maxent.fit(**KNOWN)
    again = maxent.fit(found.rvs(200_000, 1), **FIXED)
    assert_allclose(again.logpdf(POINTS), LOGPDF, rtol=0, atol=0.1)
"""


def write_maxent(writer: Writer, record: Maxent) -> dict[str, object]:
    """Write the functions, and return the model's fields other than those."""
    problem, family = record.problem, record.family
    features = [each.feature for each in problem.each]
    writer.symbols += record.solved.parameters if record.solved else ()
    terms = map(writer.lowering.term if isinstance(writer, ArrayWriter) else _smooth, features)
    writer.listed("features", "What has a given mean.", list(terms))
    writer.table("targets", "The means that are no constants themselves.", shaped(problem.values))
    if record.solved:
        _write_closed(writer, record, record.solved)
    declared = {symbol: domains(family)[symbol] for symbol in record.known}
    fields: dict[str, object] = {
        "labels": _tuple([text(_label(e)) for e in features]),
        "means": writer.names(each.mean for each in problem.each) or "()",
        "stated": writer.names(c.mean for c in problem.each if not problem.sampled(c)),
        "linked": len(sampled := [s for c in problem.each for s in problem.sampled(c)])
        > len(set(sampled)),
        "multipliers": writer.names(problem.multipliers),
    }
    if isinstance(writer, ArrayWriter):
        assert record.solved
        write_shape(
            writer, "shape", "Its form.", record.solved.log_density, writer.x, family.support
        )
        return fields | {
            "vectors": writer.names(
                filter(is_column, [*record.unknowns, *record.solved.parameters])
            ),
            "support": writer.space(family.support),
            "sizes": writer.sizes(family),
            "parameters": writer.parameters(declared, 4),
        }
    writer.range("support", "Where the density is defined.", family.support)
    writer.value(
        "log_density",
        "ln p(x), in the multipliers.",
        _smooth(at_closed_ends(record.log_density, family)),
    )
    if problem.base != 1:
        writer.value(
            "log_base", "ln of the base measure.", logarithm(problem.base, writer.statistics.signs)
        )
    if places := _breaks(record, writer):
        writer.listed("breaks", "Where a feature has a kink, a jump or a pole.", places)
    if problem.landmarks:
        writer.listed("centres", "Where one may have a narrow peak.", problem.landmarks)
    entries = {
        symbol: [writer.interval(hull(domain, family))] for symbol, domain in declared.items()
    }
    return fields | {"parameters": writer.declare(entries)}


def _smooth(e: Expr) -> Expr:
    """With (−1)ˣ as a cosine, since a long sum is taken at nodes between the integers."""
    return e.replace(
        lambda part: part.is_Pow and part.base.is_negative and not part.exp.is_number,
        lambda part: (-part.base) ** part.exp * call("cos", sp.pi * part.exp),
    )


def _label(e: Expr) -> str:
    return textwrap.shorten(str(e).replace("**", "^"), 80, placeholder=" ...")


def _tuple(items: list[str]) -> str:
    return (
        "\n".join(listing("labels=(", items, ",)" if len(items) == 1 else ")"))
        .strip()
        .removeprefix("labels=")
    )


def _write_closed(writer: Writer, record: Maxent, solved: Solved) -> None:
    entries = shaped({**solved.multipliers, **solved.parameters}) | {"the entropy": solved.entropy}
    writer.table(
        "closed", "The multipliers, the parameters of the family, and the entropy.", entries
    )
    if needs := [*solved.needs, *(sp.Rational(1, 10**30) - abs(e) for e in solved.assumes)]:
        writer.listed("needs", "What has to be positive for those.", needs)
    name = "log_density" if record.family.has_arrays else "log_closed"
    log_density = (
        solved.log_density
        if record.family.has_arrays
        else at_closed_ends(solved.log_density, record.family)
    )
    writer.value(name, "ln p(x), in those parameters.", log_density)


def _breaks(record: Maxent, writer: Writer) -> list[Expr]:
    x, whole = (
        writer.x,
        sp.Tuple(record.problem.base, *(each.feature for each in record.problem.each)),
    )
    zeros = [*kinks(whole), *(each.lhs - each.rhs for each in whole.atoms(sp.Eq, sp.Ne))]
    zeros += [each.args[0] for each in whole.atoms(sp.log)]
    zeros += [
        each.base for each in whole.atoms(sp.Pow) if not (each.exp.is_Integer and each.exp > 0)
    ]
    zeros = [zero.args[0] if isinstance(zero, sp.Abs) else zero for zero in zeros if zero.has(x)]
    places = {isolate(zero, sp.S.Zero, x, writer.statistics.signs) for zero in zeros}
    ends = record.family.support.lo, record.family.support.hi
    usable = [
        e
        for e in places
        if e is not None and e not in ends and not e.has(x, sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo)
    ]
    return sorted(usable, key=sp.default_sort_key)


def tests(module: str, reference: Reference) -> str:
    """Tests of the named module, which lies beside them."""
    values = {
        "KNOWN": reference.params,
        "FIXED": {name: reference.params[name] for name in reference.known},
        "POINTS": list(reference.data),
        "LOGPDF": list(reference.logpdf),
        "ENTROPY": reference.entropy,
    }
    doc = "The expected values come from a density whose means were checked by quadrature."
    imports = ["from numpy.testing import assert_allclose"]
    return assembled(doc, imports, module, "maxent", values, _TESTS)
