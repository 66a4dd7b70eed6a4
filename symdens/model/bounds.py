"""Build expressions one operation at a time, within limits.

SymPy evaluates as it builds, and no time limit can interrupt one huge integer operation. So each
operation is priced before it runs, and its result is checked before it becomes an operand.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set
from decimal import Decimal, InvalidOperation

import sympy as sp

from symdens.model.vocabulary import FUNCTIONS, MANY, NODES, indicator, shown, unknown_function
from symdens.runtime.errors import ModelError

MAX_LENGTH = 2000  # characters of text
MAX_DEPTH = 40  # operations inside one another
MAX_NODES = 2000  # operations, names and numbers
MAX_DIGITS = 1000  # of a numerator or denominator; other constants lie within 10^±MAX_DIGITS
MAX_EXPONENT = 1000  # of a numeric exponent
MAX_ARGUMENT = 400  # of a number at which SymPy would expand factorial, gamma and their like
MAX_SECONDS = 5.0  # to read one formula

_WORKING_DIGITS = 100 * MAX_DIGITS  # integers of this size still take only milliseconds
_TOO_BIG = 10**MAX_DIGITS
# The arguments whose size sets the cost of evaluation.
_COSTLY = {
    **dict.fromkeys(("gamma", "loggamma", "factorial", "digamma", "trigamma"), slice(1)),
    **dict.fromkeys(("lowergamma", "uppergamma", "besseli", "besselk"), slice(1)),
    **dict.fromkeys(("beta", "polygamma", "zeta"), slice(2)),
    "binomial": slice(1, 2),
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
    entry = operators.get(name) or FUNCTIONS.get(name)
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
    else:
        args = [(as_condition if name in ("And", "Or", "Not") else as_value)(arg) for arg in args]
    for arg in args[_COSTLY.get(name, slice(0))]:
        if arg.is_number and abs(arg) > MAX_ARGUMENT:
            raise ModelError(
                f"{name} takes numbers up to {MAX_ARGUMENT}, but has {shown(arg)}. "
                "Use a parameter in its place, and give the value when fitting."
            )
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
    for node in nodes(expr):
        kind = type(node)
        if node.is_Rational:
            if max(abs(node.p), node.q) > _TOO_BIG:
                raise _too_many_digits()
        elif node.is_Pow:
            _check_exponent(node.exp)
        elif kind is sp.Piecewise and node.args[-1].cond is not sp.true:
            return checked(expr.xreplace({node: sp.Piecewise(*node.args, (0, True))}), foreign)
        elif kind in NODES or kind in foreign or node.is_Symbol or expr is sp.false:
            continue
        elif kind in (sp.ITE, sp.Not):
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
        if value != 0 and not sp.Rational(1, _TOO_BIG) <= abs(value) <= _TOO_BIG:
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
    if not any(part.is_Pow and part.base.is_Rational and _is_fine(part.exp) for part in parts):
        return sp.Mul(*factors)
    return sp.Mul(*(piece for part in parts for piece in _by_primes(part, sp.S.One)))


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base.is_zero and not exponent.is_number:
        return indicator(sp.Eq(exponent, 0))
    _check_exponent(exponent)
    _price_logarithms(exponent)
    for term in sp.Add.make_args(exponent):
        _price_power(base, abs(term.as_coeff_Mul()[0]))
    if _is_fine(exponent):
        factors = sp.Mul.make_args(base)
        numeric = [f for f in factors if f.is_number and f.is_positive]
        rest = sp.Mul(*(f for f in factors if f not in numeric))
        _price_power(rest.as_coeff_Mul()[0], exponent.q)
        return _product(*(p for f in numeric for p in _by_primes(f, exponent)), rest**exponent)
    return base**exponent


def _is_fine(exponent: sp.Expr) -> bool:
    """Say whether an exponent is a fraction with a long denominator, such as 0.123456789."""
    return bool(exponent.is_Rational and exponent.q > 100)


def _by_primes(factor: sp.Expr, exponent: sp.Rational) -> list[sp.Expr]:
    """Raise a factor to a power prime by prime: for 24^(p/q), SymPy would compute 3^p in full."""
    base, inner = factor.as_base_exp()
    if not (base.is_Rational and base > 0 and _is_fine(inner * exponent)):
        return [factor**exponent]
    primes = sp.factorrat(base, limit=2**15)
    return [sp.Pow(prime, count * inner * exponent) for prime, count in primes.items()]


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
            scale = max(abs(term.as_coeff_Mul()[0]) for term in sp.Add.make_args(inner))
            if scale * exponent * math.log10(max(abs(root.p), root.q)) > _WORKING_DIGITS:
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
