"""Read formulas, as text or from SymPy, without ever running them as Python.

The functions that a formula may call are in `vocabulary`, and its limits are in `bounds`.
"""

from __future__ import annotations

import ast
import numbers
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import pairwise

import sympy as sp

from ..algebra.arrays.nodes import Node, Trace, is_array
from ..algebra.limit import attempt
from ..runtime.errors import ModelError
from . import bounds
from .arrays import vocabulary as arrays
from .vocabulary import (
    CONSTANTS,
    FUNCTIONS,
    INFINITIES,
    SPELLINGS,
    shown,
    suggestion,
    unknown_function,
)

_PASTED = str.maketrans("−–‐‑×·⋅∙∗÷⁄∕", "----*****///", "\u200b\ufeff")
_SPELLED = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "√": " sqrt", "∞": " oo "})
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789+-")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)"
    r"|(?P<operator>\*\*|[<>=!]=|[-+*/^(),<>&|~])"
    r"|(?P<stray>\S)"
)
_KEYWORDS = ("and", "or", "not", "if", "else", "True", "False")
_AS_PYTHON = {"^": "**", "&": "and", "|": "or", "~": "not"}
_COMPARISONS = {"Eq": "Eq", "NotEq": "Ne", "Lt": "Lt", "LtE": "Le", "Gt": "Gt", "GtE": "Ge"}
_ADVICE = {
    "!": "Write factorial(x) for x!.",
    "'": "Write transpose(x) for x'.",
    "@": "Write * for a product of matrices too.",
    "=": "Give the right-hand side only, or write == to compare.",
    "\\": "Write plain text, such as exp(-x/theta)/theta, not LaTeX.",
    ".": "Write a function's bare name, such as exp(x).",
    **dict.fromkeys("[]{}", "Group with round brackets."),
}


def parse(
    text: str,
    symbols: Mapping[str, sp.Symbol],
    extra: Mapping[str, Callable[..., sp.Expr]] | None = None,
) -> sp.Expr:
    """Read a formula in the given symbols; `extra` holds further functions.

    >>> parse("0.5 * lambda^2", {"lambda": sp.Symbol("lambda")})
    lambda**2/2
    """
    return _guarded(text, lambda: _Reader(symbols, extra or {}).read(text))


def adopt(value: object, symbols: Mapping[str, sp.Symbol]) -> sp.Expr:
    """Read text, a number or a SymPy expression, whose symbols are rebound by name.

    >>> x = sp.Symbol("x", positive=True)
    >>> adopt(0.1 * abs(sp.Symbol("x")), {"x": x})
    x/10
    """
    if isinstance(value, str):
        return parse(value, symbols)
    if isinstance(value, sp.Expr):
        return _guarded(value, lambda: _rebuild(value, lambda s: _look_up(s.name, symbols)))
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return adopt(sp.Rational(int(value.numerator), int(value.denominator)), symbols)
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return bounds.number(str(value))
    raise ModelError(
        "A formula is text, a number or a SymPy expression, but this is the "
        f"{type(value).__name__} {shown(value)}. Write it as text, such as 'exp(-x/theta)/theta'."
    )


def substitute(expr: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Replace symbols all at once, within the same vocabulary and limits as `parse`."""
    return _guarded(expr, lambda: _rebuild(expr, lambda s: sp.S(values.get(s, s), strict=True)))


def names_in(value: object) -> list[str]:
    """List the names that a formula uses as values, apart from constants such as pi.

    >>> names_in("sqrt(pi * v) / gamma")
    ['v', 'gamma']
    """
    if isinstance(value, sp.Basic):
        return sorted({symbol.name for symbol in value.atoms(sp.Symbol)})
    tokens = _tokens(value) if isinstance(value, str) else []
    names = [
        token
        for (kind, token), (_, following) in pairwise([*tokens, ("", "")])
        if kind == "name" and following != "("
    ]
    return [n for n in dict.fromkeys(names) if n not in (*CONSTANTS, *INFINITIES, *_KEYWORDS)]


def plain(text: str) -> str:
    """Turn pasted mathematical signs into their keyboard forms."""
    text = re.sub(f"[{_RAISED}]+", lambda run: f"^({run[0].translate(_LOWERED)})", text)
    return text.translate(_PASTED).translate(_SPELLED)


def _guarded(source: object, build: Callable[[], sp.Basic]) -> sp.Expr:
    try:
        expr = attempt(build, bounds.MAX_SECONDS, None)
        if expr is None:
            raise ModelError(f"It takes over {bounds.MAX_SECONDS:g} s. Write it more simply.")
    except ModelError as error:
        raise ModelError(f"Cannot read {shown(source)}. {error}") from None
    except Exception as error:  # SymPy has no one kind of error for a pole or a complex comparison
        raise ModelError(
            f"Cannot read {shown(source)}. SymPy cannot evaluate it: {shown(error)}. "
            "Check that every part is real and finite."
        ) from error
    return expr


def _tokens(text: str) -> list[tuple[str, str]]:
    if len(text) > bounds.MAX_LENGTH:
        raise ModelError(
            f"A formula has at most {bounds.MAX_LENGTH} characters, not {len(text)}. Shorten it."
        )
    return [(str(match.lastgroup), match[0]) for match in _TOKEN.finditer(plain(text))]


def _look_up(name: str, symbols: Mapping[str, sp.Symbol]) -> sp.Expr:
    # The micro sign and the Greek mu look alike, and are one name to Python too.
    for declared, symbol in symbols.items():
        if unicodedata.normalize("NFKC", declared) == unicodedata.normalize("NFKC", name):
            return symbol
    if name.casefold() in INFINITIES:
        raise ModelError(f"{name} may only be the end of a domain. Use a finite value.")
    if name == "T" and any(map(is_array, symbols.values())):
        advice = " For a transpose, write transpose(x)."
    elif near := suggestion(name, symbols):
        advice = f"{near} If not, declare it among the parameters."
    elif name in FUNCTIONS or name in SPELLINGS:
        advice = f" Declare it among the parameters, or call the function: {name}(...)."
    else:
        advice = " Declare it among the parameters or as the variable, or write * between names."
    known = ", ".join(symbols) or "none"
    raise ModelError(f"The name {shown(name)} is not declared (declared: {known}).{advice}")


def _rebuild(expr: sp.Expr, bind: Callable[[sp.Symbol], sp.Expr]) -> sp.Basic:
    def build(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Symbol | sp.MatrixSymbol):
            return bind(node)
        if isinstance(node, sp.matrices.expressions.matexpr.MatrixElement):
            raise ModelError(
                f"{shown(node)} is a single entry. Use whole vectors and matrices, and Trace(...) "
                "to make a number of a 1×1 product."
            )
        if node.is_Float:
            return bounds.number(repr(float(node)) if node == float(node) else str(node))
        if node.is_Atom:
            return bounds.checked(node)
        if isinstance(node, sp.core.function.AppliedUndef):
            raise ModelError(f"{shown(node)} has no definition. Write its formula out.")
        args = [build(arg) for arg in node.args[: 1 if isinstance(node, sp.Inverse) else None]]
        if isinstance(node, Node):
            collapsed = isinstance(node, Trace) and not is_array(args[0])
            return args[0] if collapsed else node.func(*args)
        return (
            sp.Tuple(*args)
            if isinstance(node, sp.Tuple)
            else bounds.apply(type(node).__name__, args)
        )

    list(bounds.nodes(expr))  # refuses what is too deep to recurse over
    return build(expr)


class _Reader:
    """A walk over Python's syntax tree, in which names and numbers stand as placeholders."""

    def __init__(
        self, symbols: Mapping[str, sp.Symbol], extra: Mapping[str, Callable[..., sp.Expr]]
    ) -> None:
        self.symbols, self.extra = symbols, extra
        self.tokens: dict[str, tuple[str, str]] = {}
        self.foreign: set[type] = set()

    def read(self, text: str) -> sp.Basic:
        tokens = [
            ("operator" if token in _KEYWORDS and token not in self.symbols else kind, token)
            for kind, token in _tokens(text)
        ]
        for kind, token in tokens:
            if kind == "stray":
                advice = _ADVICE.get(token, "Remove it.")
                raise ModelError(f"The character {token!r} has no meaning in a formula. {advice}")
        for (kind, token), (next_kind, following) in pairwise(tokens):
            if (kind != "operator" or token == ")") and (
                next_kind != "operator" or (following == "(" and kind != "name")
            ):
                raise ModelError(
                    f"Nothing joins {shown(token)} to {shown(following)}. "
                    "Write * for a product, and brackets around a function's argument."
                )
        self.tokens = {f"t{index}": token for index, token in enumerate(tokens)}
        source = " ".join(
            _AS_PYTHON.get(token, token) if kind == "operator" else placeholder
            for placeholder, (kind, token) in self.tokens.items()
        )
        try:
            tree = ast.parse(source, mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            raise _malformed(text) from None
        return self.value(self.walk(tree.body, 0))

    def apply(self, name: str, *args: sp.Basic) -> sp.Basic:
        return bounds.apply(SPELLINGS.get(name, name), args, self.foreign)

    def value(self, item: sp.Basic) -> sp.Expr:
        return bounds.checked(bounds.as_value(item), self.foreign)

    def walk(self, node: ast.expr, depth: int) -> sp.Basic:
        bounds.check_depth(depth)

        def each(*children: ast.expr) -> list[sp.Basic]:
            return [self.walk(child, depth + 1) for child in children]

        match node:
            case ast.Name(id=placeholder):
                return self.atom(*self.tokens[placeholder])
            case ast.Constant(value=bool(truth)):
                return sp.true if truth else sp.false
            case ast.BinOp():
                # A long sum or product leans left; it is long, not deep.
                links = []
                while isinstance(node, ast.BinOp):
                    links.append(node)
                    node = node.left
                (value,) = each(node)
                for link in reversed(links):
                    value = self.binary(link.op, value, *each(link.right))
                return value
            case ast.UnaryOp(op=ast.Not()):
                return self.apply("Not", *each(node.operand))
            case ast.UnaryOp():
                sign = sp.Integer(-1 if isinstance(node.op, ast.USub) else 1)
                return self.apply("Mul", sign, *each(node.operand))
            case ast.Call(func=ast.Name(id=placeholder), keywords=[]):
                return self.call(self.tokens[placeholder][1], each(*node.args))
            case ast.Compare():
                sides = pairwise(each(node.left, *node.comparators))
                kinds = [_COMPARISONS[type(op).__name__] for op in node.ops]
                return self.apply(
                    "And", *(self.apply(k, *pair) for k, pair in zip(kinds, sides, strict=True))
                )
            case ast.BoolOp():
                return self.apply(type(node.op).__name__, *each(*node.values))
            case ast.IfExp():
                value, condition, other = each(node.body, node.test, node.orelse)
                return self.apply("Piecewise", sp.Tuple(value, condition), sp.Tuple(other, True))
            case ast.Tuple():
                return sp.Tuple(*each(*node.elts))
        raise _malformed("")

    def atom(self, kind: str, token: str) -> sp.Expr:
        if kind == "number":
            return bounds.number(token)
        if token in CONSTANTS and token not in self.symbols:
            return CONSTANTS[token]
        return _look_up(token, self.symbols)

    def binary(self, operator: ast.operator, left: sp.Basic, right: sp.Basic) -> sp.Basic:
        match operator:
            case ast.Sub():
                return self.apply("Add", left, self.apply("Mul", sp.S.NegativeOne, right))
            case ast.Div():
                return self.apply("Mul", left, self.apply("Pow", right, sp.S.NegativeOne))
            case ast.Mult():
                return self.apply("Mul", left, right)
        return self.apply(type(operator).__name__, left, right)

    def call(self, name: str, args: list[sp.Basic]) -> sp.Basic:
        built_in = name in FUNCTIONS or name in SPELLINGS
        built_in |= name in arrays.FUNCTIONS and name not in self.symbols
        if name in self.extra and (len(args) == 1 or not built_in):
            try:
                value = sp.S(self.extra[name](*map(self.value, args)), strict=True)
            except TypeError:
                raise ModelError(
                    f"{name} cannot take these {len(args)} argument(s). Correct the call."
                ) from None
            self.foreign.update(map(type, sp.preorder_traversal(value)))
            return value
        if built_in:
            return self.apply(name, *args)
        if name in self.symbols or name in CONSTANTS:
            raise ModelError(f"{name} is not a function. For a product, write {name}*(...).")
        raise unknown_function(name, [*self.extra, *arrays.FUNCTIONS])


def _malformed(text: str) -> ModelError:
    opened, closed = text.count("("), text.count(")")
    if opened != closed:
        return ModelError(f"It opens {opened} bracket(s) but closes {closed}. Match them.")
    if "|" in text:
        return ModelError("A bar means 'or'. Write abs(x) for |x|.")
    return ModelError(
        f"It is empty, lacks an operand, or is nested more than {bounds.MAX_DEPTH} deep. "
        "Write it as in 'theta^2 * x * exp(-theta*x)'."
    )
