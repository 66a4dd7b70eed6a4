"""Build expressions one operation at a time, within limits.

SymPy evaluates as it builds, and no time limit can interrupt one huge integer operation. So each
operation is priced before it runs, and its result is checked before it becomes an operand.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set
from decimal import Decimal, InvalidOperation
from functools import partial

import sympy as sp

from ..algebra.arrays.nodes import Node, is_array
from ..runtime.errors import ModelError
from .arrays import vocabulary as arrays
from .vocabulary import (
    FUNCTIONS,
    MANY,
    NODES,
    RELATIONS,
    indicator,
    shown,
    unknown_function,
)

MAX_LENGTH = 2000  # characters of text
MAX_DEPTH = 40  # operations inside one another
MAX_NODES = 2000  # operations, names and numbers
MAX_DIGITS = 1000  # of a numerator or denominator; no constant exceeds 10^MAX_DIGITS
MAX_EXPONENT = 1000  # of a numeric exponent
MAX_ARGUMENT = 400  # of a number at which SymPy would expand factorial, gamma and their like
MAX_ORDER = 30  # of a numeric first argument of polygamma or zeta
MAX_SECONDS = 5.0  # to read one formula

_WORKING_DIGITS = 100 * MAX_DIGITS  # integers of this size still take only milliseconds
_TOO_BIG = 10**MAX_DIGITS
_TOO_SMALL = sp.Float(10) ** -_WORKING_DIGITS
_COMPARING = ("Heaviside", "KroneckerDelta", *(relation.__name__ for relation in RELATIONS))
# The limit on each numeric argument whose size sets the cost of evaluation.
_ARGUMENT_LIMITS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(("gamma", "loggamma", "factorial", "digamma", "trigamma"), (MAX_ARGUMENT,)),
    **dict.fromkeys(("lowergamma", "uppergamma", "besseli", "besselk"), (MAX_ARGUMENT,)),
    **dict.fromkeys(("polygamma", "zeta"), (MAX_ORDER, MAX_ARGUMENT)),
    "beta": (MAX_ARGUMENT, MAX_ARGUMENT),
    "binomial": (math.inf, MAX_ARGUMENT),
}


def number(text: str) -> sp.Rational:
    """Read a decimal exactly.

    >>> number("1.5e-3")
    3/2000
    """
    try:
        value = Decimal(text)
    except InvalidOperation:
        raise _too_many_digits() from None
    if not value.is_finite():
        raise ModelError(f"{shown(text)} is not a finite number. Give one that is.")
    if abs(value.adjusted()) > MAX_DIGITS:
        raise _too_many_digits()
    return checked(sp.Rational(*value.as_integer_ratio()))


def apply(name: str, args: Sequence[sp.Basic], foreign: Set[type] = frozenset()) -> sp.Basic:
    """Apply Add, Mul, Pow or a named function. `foreign` holds further kinds of node to allow."""
    operators = {"Add": (sp.Add, MANY), "Mul": (_product, MANY), "Pow": (_power, (2,))}
    entry = operators.get(name := arrays.OPERATORS.get(name, name)) or FUNCTIONS.get(name)
    if name in arrays.FUNCTIONS or (entry and any(map(is_array, args))):
        values = [as_value(arg) for arg in args]
        return checked(arrays.apply(name, values, partial(apply, foreign=foreign)), foreign)
    if entry is None:
        raise unknown_function(name)
    function, counts = entry
    if len(args) not in counts:
        wanted = "1 or more" if counts is MANY else " or ".join(map(str, counts))
        raise ModelError(
            f"{name} takes {wanted} argument(s), but has {len(args)}. "
            "Correct the call, or write * if a product is meant."
        )
    if name == "Piecewise":
        args = [_branch(arg) for arg in args]
        if any(is_array(branch[0]) for branch in args):
            raise ModelError("Each branch of a Piecewise is a number, but one is an array.")
    else:
        args = [(as_condition if name in ("And", "Or", "Not") else as_value)(arg) for arg in args]
    limits = _ARGUMENT_LIMITS.get(name, ())
    if name == "binomial" and any(arg.is_number and not arg.is_Integer for arg in args):
        limits = (MAX_ARGUMENT, MAX_ORDER)  # SymPy multiplies these out, or turns to gamma
    for arg, limit in zip(args, limits, strict=False):
        if arg.is_number and abs(arg) > limit:
            raise ModelError(
                f"{name} takes numbers up to {limit} here, but has {shown(arg)}. "
                "Use a parameter in its place, and give the value when fitting."
            )
    if name in _COMPARING and any(arg.has(sp.Piecewise) for arg in args):
        # SymPy would untangle these with `simplify`, whose cost has no bound.
        raise ModelError("A condition may not compare other conditions. Join them with and / or.")
    if name in ("exp", "expm1"):
        _price_logarithms(args[0])
    return checked(function(*args), foreign)


def as_value(item: sp.Basic) -> sp.Expr:
    """Use an item as a number: a condition counts as 1 or 0."""
    if isinstance(item, sp.Tuple):
        raise ModelError(
            f"{shown(item)} is a list, where one value is needed. "
            "Write decimals with a point, and commas only between a function's arguments."
        )
    return item if isinstance(item, sp.Expr) else indicator(item)


def as_condition(item: sp.Basic) -> sp.Basic:
    """Use an item as a condition, which a number is not."""
    if isinstance(item, sp.Expr | sp.Tuple):
        raise ModelError(f"{shown(item)} is not a condition. Write a comparison, such as x > 0.")
    return item


def nodes(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Yield every node of an expression, and refuse one that is too large or too deep."""
    stack = [(expr, 0)]
    for _ in range(MAX_NODES):
        node, depth = stack.pop()
        check_depth(depth)
        yield node
        stack.extend((arg, depth + 1) for arg in node.args)
        if not stack:
            return
    raise ModelError(f"It has more than {MAX_NODES} operations, names and numbers. Shorten it.")


def check_depth(depth: int) -> None:
    """Refuse nesting beyond the limit."""
    if depth > MAX_DEPTH:
        raise ModelError(f"It is nested more than {MAX_DEPTH} deep. Write it more simply.")


def checked(expr: sp.Basic, foreign: Set[type] = frozenset()) -> sp.Basic:
    """Return an expression in the allowed vocabulary and within the limits, or refuse it."""
    allowed = NODES | foreign
    for node in nodes(expr):
        kind = type(node)
        if node.is_Rational:
            if max(abs(node.p), node.q) > _TOO_BIG:
                raise _too_many_digits()
        elif node.is_Pow:
            _check_exponent(node.exp)
        elif kind is sp.Piecewise and node.args[-1].cond is not sp.true:
            return checked(expr.xreplace({node: sp.Piecewise(*node.args, (0, True))}), foreign)
        elif kind in allowed or isinstance(node, sp.Symbol | Node) or expr is sp.false:
            continue
        elif kind is sp.Not:
            return checked(expr.xreplace({node: node.to_nnf(simplify=False)}), foreign)
        elif kind.__name__ in FUNCTIONS:  # SymPy turns tan(x + pi/2) into -cot(x), for one
            return checked(expr.xreplace({node: apply(kind.__name__, node.args, foreign)}), foreign)
        elif node.is_Atom:
            raise _not_real(expr)
        else:
            raise ModelError(
                f"SymPy turns part of it into {shown(node)}, and {kind.__name__} is not supported. "
                "Write that part another way."
            )
    if expr.is_number and not expr.is_Rational:
        value = expr.evalf()
        if not (value.is_Float or value.is_Rational):
            raise _not_real(expr)
        if value != 0 and not _TOO_SMALL <= abs(value) <= sp.Float(_TOO_BIG, 15):
            raise _too_many_digits()
    return expr


def _branch(item: sp.Basic) -> sp.Tuple:
    if not isinstance(item, sp.Tuple) or len(item) != 2:
        raise ModelError(
            f"Piecewise takes pairs (value, condition), but has {shown(item)}. "
            "Write, for example, Piecewise((x, x < 1), (2 - x, True))."
        )
    return sp.Tuple(as_value(item[0]), as_condition(item[1]))


def _product(*factors: sp.Expr) -> sp.Expr:
    parts = [part for factor in factors for part in sp.Mul.make_args(factor)]
    if not any(map(_is_long_root, parts)):
        return sp.Mul(*factors)
    return sp.Mul(*(piece for part in parts for piece in _by_primes(part)))


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base.is_zero and not exponent.is_number:
        return apply("KroneckerDelta", (exponent, sp.S.Zero))
    _check_exponent(exponent)
    _price_logarithms(exponent)
    _price_power(base, _largest_coefficient(exponent))
    coefficient, others = base.as_coeff_Mul()
    factors = (sp.sign(coefficient), abs(coefficient), *sp.Mul.make_args(others))
    roots = [factor for factor in factors if _is_long_root(factor, exponent)]
    if not roots:
        return base**exponent
    rest = sp.Mul(*(factor for factor in factors if factor not in roots))
    return _product(*(p for root in roots for p in _by_primes(root, exponent)), rest**exponent)


def _is_long_root(factor: sp.Expr, exponent: sp.Expr = sp.S.One) -> bool:
    """Say whether factor^exponent has a numeric base, and an exponent such as 0.123456789."""
    base, inner = factor.as_base_exp()
    if not (base.is_Rational and base > 0 and base != 1):
        return False
    return any(fraction.q > 100 for fraction in (inner * exponent).atoms(sp.Rational))


def _by_primes(factor: sp.Expr, exponent: sp.Expr = sp.S.One) -> list[sp.Expr]:
    """Raise a factor to a power prime by prime: for 24^(p/q), SymPy would compute 3^p in full."""
    base, inner = factor.as_base_exp()
    if not (_is_long_root(factor, exponent) and inner.is_real):
        return [factor**exponent]
    primes = sp.factorrat(base, limit=2**15)
    return [sp.Pow(prime, count * inner * exponent) for prime, count in primes.items()]


def _largest_coefficient(expr: sp.Expr) -> sp.Rational:
    return max(abs(term.as_coeff_Mul()[0]) for term in sp.Add.make_args(expr))


def _price_logarithms(exponent: sp.Expr) -> None:
    """Price the powers that hide in an exponent, since exp(c*log(b)) becomes b^c."""
    for term in exponent.atoms(sp.Mul):
        coefficient, rest = term.as_coeff_Mul(rational=True)
        for factor in sp.Mul.make_args(rest):
            if isinstance(factor, sp.log):
                _price_power(factor.args[0], max(abs(coefficient.p), coefficient.q))


def _price_power(base: sp.Expr, exponent: sp.Expr) -> None:
    for factor in sp.Mul.make_args(base):
        root, inner = factor.as_base_exp()
        if root.is_Rational:
            digits = math.log10(max(abs(root.p), root.q))
            if digits * _largest_coefficient(inner) * exponent > _WORKING_DIGITS:
                raise _too_many_digits()


def _check_exponent(exponent: sp.Expr) -> None:
    if exponent.is_number and abs(exponent) > MAX_EXPONENT:
        raise ModelError(
            f"A numeric exponent may be at most {MAX_EXPONENT}, but one is {shown(exponent)}. "
            "Use a parameter in its place, and give the value when fitting."
        )


def _too_many_digits() -> ModelError:
    return ModelError(
        f"A number in it needs more than {MAX_DIGITS} digits. "
        "Use a parameter in its place, and give the value when fitting."
    )


def _not_real(expr: sp.Basic) -> ModelError:
    return ModelError(
        f"Every part must be real and finite, but one comes to {shown(expr)}. "
        "Look for a division by zero, or a root or logarithm of a negative number."
    )
