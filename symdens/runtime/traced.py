"""Run a function once on placeholders, and compile what it did into straight-line code.

A fit of a small sample is mostly arithmetic on single numbers, where NumPy and the bookkeeping of
error bounds cost a hundred times what Python's own floats do.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

import numpy as np

Compiled = Callable[..., Any]
_QUICK: dict[Any, Any] = {
    np.absolute: abs, np.power: math.pow, np.maximum: max, np.fmax: max, np.minimum: min,
    np.exp: math.exp, np.expm1: math.expm1, np.log: math.log, np.log1p: math.log1p,
    np.sqrt: math.sqrt, np.sin: math.sin, np.cos: math.cos,
}  # fmt: skip
_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "and": "&", "or": "|",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}  # fmt: skip
_NEUTRAL = {"+": 0, "-": 0, "*": 1, "/": 1, "&": True}
_UFUNCS = {
    np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.bitwise_and: "&",
    np.bitwise_or: "|", np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=",
}  # fmt: skip


class Tape:
    """Each distinct operation so far: the name of its result, and the results that it takes."""

    def __init__(self) -> None:
        self.lines: dict[str, tuple[Node, list[Node]]] = {}
        self.functions: dict[Any, str] = {}

    def text(self, value: Any) -> str:
        if isinstance(value, Node):
            return value.name
        if isinstance(value, dict):
            return "{" + "".join(f"{k!r}: {self.text(v)}, " for k, v in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "(" + "".join(f"{self.text(each)}, " for each in value) + ")"
        return f"({value.item() if isinstance(value, np.generic | np.ndarray) else value!r})"

    def record(self, template: str, *args: Any) -> Node:
        if (line := template.format(*map(self.text, args))) not in self.lines:
            self.lines[line] = Node(self, f"t{len(self.lines)}"), list(_nodes(args))
        return self.lines[line][0]

    def call(self, function: Any, *args: Any) -> Node:
        name = self.functions.setdefault(function, f"f{len(self.functions)}")
        return self.record(f"{name}({', '.join(['{}'] * len(args))})", *args)


def _nodes(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _nodes(each)


def _binary(sign: str, a: Any, b: Any) -> Any:
    if not all(isinstance(each, Node | int | float | np.generic) for each in (a, b)):
        return NotImplemented
    for node, other in ((a, b), (b, a))[: 1 + (sign in "+*&")]:
        if isinstance(other, int | float) and other == _NEUTRAL.get(sign):
            return node
    zeros = {"*": (a, b), "/": (a,)}.get(sign, ())
    if any(isinstance(each, int | float) and not each for each in zeros):
        return 0.0  # such as the error of what is exact
    a, b = (float(each) if type(each) is int else each for each in (a, b))  # Python's quick case
    return next(_nodes((a, b))).tape.record(f"{{}} {sign} {{}}", a, b)


class Node:
    """A number that is not known yet. Branching on it raises TypeError."""

    def __init__(self, tape: Tape, name: str) -> None:
        self.tape, self.name = tape, name

    def __bool__(self) -> bool:
        raise TypeError("a placeholder has no truth value")

    def __neg__(self) -> Node:
        return self.tape.record("-{}", self)

    def __abs__(self) -> Node:
        return self.tape.call(np.absolute, self)

    def __pow__(self, other: Any) -> Any:
        if not isinstance(other, Node | int | float):
            return NotImplemented
        square = isinstance(other, int) and other == 2
        return _binary("*", self, self) if square else self.tape.call(np.power, self, other)

    def __rpow__(self, other: Any) -> Node:
        return self.tape.call(np.power, other, self)

    def __array_ufunc__(self, ufunc: Any, _method: str, *args: Any) -> Any:
        return _binary(_UFUNCS[ufunc], *args) if ufunc in _UFUNCS else self.tape.call(ufunc, *args)

    def __array_function__(self, function: Any, _types: Any, args: Any, _options: Any) -> Any:
        return self.tape.call(function, *args) if function is np.where else NotImplemented


def _operator(sign: str, reflected: bool) -> Compiled:
    return lambda a, b: _binary(sign, b, a) if reflected else _binary(sign, a, b)


for _name, _sign in _OPERATORS.items():
    setattr(Node, f"__{_name}__", _operator(_sign, False))
    setattr(Node, f"__r{_name}__", _operator(_sign, True))


def opaque(function: Any) -> Any:
    """The function, recorded as one call wherever it is given a placeholder."""
    if not callable(function):
        return function

    @wraps(function, assigned=(), updated=())
    def call(*args: Any) -> Any:
        node = next(_nodes(args), None)
        return function(*args) if node is None else node.tape.call(function, *args)

    return call


def trace(function: Compiled, count: int, arrays: int = 0) -> Compiled:
    """What the function does to so many floats, less what its result does not need.

    If its first few arguments are `arrays`, the code takes just those, does what needs no others,
    and returns a function of the rest.

    The result is numbers in tuples and dictionaries. Floats that overflow or leave the reals make
    Python raise; the code then runs again in NumPy, to give the infinities that NumPy would.
    """
    tape = Tape()
    inputs = [Node(tape, f"a{i}") for i in range(count)]
    result = function(*inputs)
    uses = Counter(2 * [node.name for node in _nodes(result)])
    for node, args in reversed(tape.lines.values()):
        uses.update(arg.name for arg in args if node.name in uses)
    early, inner = {node.name for node in inputs[:arrays]}, dict[str, str]()
    first, second = (
        [f"def {name}({', '.join(n.name for n in some)}):"]
        for name, some in (("start", inputs[:arrays]), ("run", inputs[arrays:]))
    )
    for line, (node, args) in tape.lines.items():
        early |= {node.name} if all(arg.name in early for arg in args) else set()
        line = re.sub(r"\bt\d+", lambda name: inner.get(name[0], name[0]), line)
        if node.name in early and node.name in uses:
            first.append(f" {node.name} = {line}")
        elif uses[node.name] == 1 and len(line) < 200:  # a value that is used once needs no name
            inner[node.name] = f"({line})"
        elif node.name in uses:
            second.append(f" {node.name} = {line}")
    second.append(f" return {tape.text(result)}")
    code = compile(
        "\n".join([*first, *(f" {s}" for s in second), " return run"]), "<traced>", "exec"
    )

    def bound(convert: Callable[[Any], Any]) -> Compiled:
        scope = {name: convert(each) for each, name in tape.functions.items()}
        exec(code, scope := scope | {"inf": math.inf, "nan": math.nan})
        return scope["start"]  # type: ignore[no-any-return]

    in_numpy = bound(lambda each: each)
    return in_numpy if arrays else partial(_run, bound(_for_floats)(), in_numpy())


def _for_floats(function: Any) -> Compiled:
    if function is np.where:
        return lambda condition, a, b: a if condition else b
    return _QUICK.get(function) or (lambda *args: float(function(*args)))


def _run(in_floats: Compiled, in_numpy: Compiled, *args: Any) -> Any:
    try:
        return in_floats(*map(float, args))
    except (ArithmeticError, ValueError):
        return in_numpy(*map(np.float64, args))
