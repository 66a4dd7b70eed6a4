"""The functions and constants that a formula may hold, and the spellings that lead to them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import sympy as sp

from ..runtime.errors import ModelError

MANY = range(1, 10_000)
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "e": sp.E, "E": sp.E, "EulerGamma": sp.EulerGamma}
INFINITIES = ("oo", "inf", "infinity", "∞")

ELEMENTARY = (
    *(sp.exp, sp.log, sp.Abs, sp.sign, sp.floor, sp.Min, sp.Max),
    *(sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.atan2),
    *(sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.acosh, sp.atanh),
)
SPECIAL = (
    *(sp.gamma, sp.loggamma, sp.factorial, sp.binomial, sp.beta, sp.polygamma, sp.zeta),
    *(sp.lowergamma, sp.uppergamma, sp.erf, sp.erfc, sp.besseli, sp.besselk, sp.LambertW),
)
RELATIONS = (sp.Eq, sp.Ne, sp.Lt, sp.Le, sp.Gt, sp.Ge)
# With symbols and rationals, these are all the kinds of node in a parsed formula.
NODES = frozenset(
    (
        *(sp.Add, sp.Mul, sp.Pow, *ELEMENTARY, *SPECIAL, *map(type, CONSTANTS.values())),
        *(sp.Piecewise, sp.functions.elementary.piecewise.ExprCondPair),
        *(*RELATIONS, sp.And, sp.Or, type(sp.true)),
    )
)


def indicator(condition: sp.Basic) -> sp.Expr:
    """Return 1 where the condition holds, and 0 elsewhere."""
    return sp.Piecewise((1, condition), (0, True))


def _piecewise(*branches: sp.Tuple) -> sp.Expr:
    return sp.Piecewise(*map(tuple, branches), (0, True))


def _heaviside(x: sp.Expr, at_zero: sp.Expr = sp.S.Half) -> sp.Expr:
    return sp.Piecewise((0, x < 0), (at_zero, sp.Eq(x, 0)), (1, True))


# Each entry is a constructor and the numbers of arguments that it takes.
FUNCTIONS: dict[str, tuple[Callable[..., Any], Iterable[int]]] = {
    **{f.__name__: (f, (1,)) for f in ELEMENTARY + SPECIAL},
    **{f.__name__: (f, (2,)) for f in (sp.atan2, sp.binomial, sp.beta, sp.polygamma, *RELATIONS)},
    **{f.__name__: (f, (2,)) for f in (sp.lowergamma, sp.uppergamma, sp.besseli, sp.besselk)},
    **{f.__name__: (f, (1, 2)) for f in (sp.log, sp.zeta, sp.LambertW)},
    **{f.__name__: (f, MANY) for f in (sp.Min, sp.Max, sp.And, sp.Or)},
    "Not": (lambda condition: sp.to_nnf(~condition, simplify=False), (1,)),
    "Piecewise": (_piecewise, MANY),
    "Heaviside": (_heaviside, (1, 2)),
    "KroneckerDelta": (lambda i, j: indicator(sp.Eq(i, j)), (2,)),
    "sqrt": (sp.sqrt, (1,)),
    "cbrt": (sp.cbrt, (1,)),
    "log2": (lambda x: sp.log(x, 2), (1,)),
    "log10": (lambda x: sp.log(x, 10), (1,)),
    "log1p": (lambda x: sp.log(1 + x), (1,)),
    "ceiling": (lambda x: -sp.floor(-x), (1,)),
    "sec": (lambda x: 1 / sp.cos(x), (1,)),
    "csc": (lambda x: 1 / sp.sin(x), (1,)),
    "cot": (lambda x: sp.cos(x) / sp.sin(x), (1,)),
    "sech": (lambda x: 1 / sp.cosh(x), (1,)),
    "csch": (lambda x: 1 / sp.sinh(x), (1,)),
    "coth": (lambda x: 1 / sp.tanh(x), (1,)),
    "digamma": (lambda x: sp.polygamma(0, x), (1,)),
    "trigamma": (lambda x: sp.polygamma(1, x), (1,)),
    "Phi": (lambda x: (1 + sp.erf(x / sp.sqrt(2))) / 2, (1,)),
    "i0": (lambda x: sp.besseli(0, x), (1,)),
    "i1": (lambda x: sp.besseli(1, x), (1,)),
    "expm1": (lambda x: sp.exp(x) - 1, (1,)),
}
SPELLINGS = (
    {"ln": "log", "abs": "Abs", "min": "Min", "max": "Max", "sgn": "sign", "ceil": "ceiling"}
    | {"Gamma": "gamma", "Γ": "gamma", "lgamma": "loggamma", "gammaln": "loggamma"}
    | {"B": "beta", "Beta": "beta", "choose": "binomial", "comb": "binomial"}
    | {"Φ": "Phi", "I0": "i0", "I1": "i1", "ζ": "zeta", "lambertw": "LambertW", "pow": "Pow"}
    | {f"arc{f}": f"a{f}" for f in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
    | {name: getattr(sp, name).__name__ for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")}
)


def named(name: str, symbols: Mapping[str, sp.Symbol]) -> sp.Symbol | None:
    """The symbol of this name, which may end in the underscore that Python needs for `lambda_`."""
    return symbols.get(name, symbols.get(name.removesuffix("_")))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name as a sentence to append, or nothing if none is near.

    >>> suggestion("lamda", ["mu", "lambda"])
    " Did you mean 'lambda'?"
    """
    folded = {other.casefold(): other for other in sorted(known)}
    near = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def shown(value: object) -> str:
    """Quote a value for a message, cut short if it is long."""
    try:
        text = str(value)
    except (ValueError, RecursionError):  # too many digits, or too deep, for Python to print
        text = "..."
    return repr(text if len(text) <= 70 else text[:67] + "...")


def unknown_function(name: str, others: Iterable[str] = ()) -> ModelError:
    """Build the error for a call to a function that formulas do not have."""
    near = suggestion(name, [*FUNCTIONS, *SPELLINGS, *others])
    listed = ", ".join(f.__name__ for f in ELEMENTARY + SPECIAL)
    advice = near or f" Write it with these: sqrt, {listed}, Piecewise."
    return ModelError(f"{shown(name)} is not a known function.{advice}")
