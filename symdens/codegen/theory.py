"""The source of a module that gives an estimator's information and bias, and of its tests."""

from __future__ import annotations

import sympy as sp

from ..record.theory import Theory
from ..record.verdicts import Reference
from .density import write_density, write_hessian, write_support
from .layout import literal
from .tests import assembled
from .writer import Writer

INTERFACE = '''
def fisher(**params):
    """The information of one observation: a matrix, in the order of the unknowns."""
    return theory.fisher(MODEL, params)


def covariance(N, /, **params):
    """The Cramér–Rao bound for N observations, which is the estimate's covariance in the limit."""
    return theory.covariance(MODEL, N, params)


def bias(N, /, **params):
    """The term in 1/N of each estimate's bias."""
    return theory.bias(MODEL, N, params)


def exact_bias(N, /, **params):
    """The whole bias, of each estimate that has a formula for it."""
    return theory.exact_bias(MODEL, N, params)


def corrected(fit):
    """The parameters of a maximum-likelihood fit, less their bias."""
    return theory.corrected(MODEL, fit)
'''
_TEST = """

def test_{0}_matches_high_precision():
    assert {1} == approx({2}, rel=1e-7, abs=1e-9)
"""


_SIZE = """

def test_a_sample_size_is_positive():
    with raises(DataError, match="positive size"):
        theory.bias(0, **PARAMS)
"""


def write_theory(writer: Writer, record: Theory) -> dict[str, object]:
    """Write the functions, and return the model's other fields."""
    unknowns, formulas = record.unknowns, record.formulas
    lower = [[(a, b) for b in unknowns[: i + 1]] for i, a in enumerate(unknowns)]
    rows = [[formulas.get(("fisher", pair)) for pair in row] for row in lower]
    biases = {a: formulas[key] for a in unknowns if (key := ("bias", (a,))) in formulas}
    closed = all(None not in row for row in rows)
    no_information, no_bias = (record.absent.get(kind, "") for kind in ("fisher", "bias"))
    integrated = not no_information and not (closed and (biases or no_bias))
    (write_density if integrated else write_support)(writer, record)
    if integrated and not no_bias:
        write_hessian(writer, record)
    if closed:
        writer.triangle("fisher", "The information: its lower half.", [], rows)
    if biases:
        writer.table("bias", "The term in 1/N of the bias.", biases)
    exact = {a: formulas[key] for a in unknowns if (key := ("exact_bias", (a,))) in formulas}
    if exact:
        exists = sp.And(*(sp.Gt(need, 0, evaluate=False) for need in record.needs))
        guarded = {a: sp.Piecewise((e, exists), (sp.oo, True)) for a, e in exact.items()}
        writer.table("exact_bias", "The mean of the estimate, less the true value.", guarded)
    return {"no_information": literal(no_information), "no_bias": literal(no_bias)}


def tests(module: str, reference: Reference) -> str:
    """Tests of the named module, which lies beside them."""
    values: dict[str, object] = {"PARAMS": reference.params}
    own = ""
    for name, (call, found) in reference.calls.items():
        values[name.upper()] = found
        own += _TEST.format(name, f"list(theory.{call})", name.upper())
    doc = "The expected values are integrals of the density as given, or simulated formulas."
    imports = ["from pytest import approx, raises"]
    return assembled(doc, imports, module, "theory", values, own + _SIZE)
