"""A symbol's name as a letter or a word, with its index."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from sympy import Symbol

from ..algebra.arrays.nodes import Array

_LOWER = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi chi psi omega"""
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for names, case in ((_LOWER, "SMALL"), (_UPPER, "CAPITAL"))
    for name in names.split()
}


def name_parts(name: str) -> tuple[str, ...]:
    """The base, then each index.

    >>> name_parts("theta_min_0"), name_parts("x1"), name_parts("rate_")
    (('θ', 'min', '0'), ('x', '1'), ('rate_',))
    """
    parts = re.sub(r"^([^\W\d_]+)([0-9]+)(?=_|$)", r"\1_\2", name).split("_")
    return tuple(GREEK.get(part, part) for part in parts) if all(parts) else (name,)


def lookalikes(names: Iterable[str]) -> frozenset[str]:
    """The names that would print as another does, such as x1 beside x_1."""
    parts = {name: name_parts(name) for name in names}
    counts = Counter(parts.values())
    return frozenset(name for name, each in parts.items() if counts[each] > 1)


def renamed(symbol: Symbol, name: str) -> Symbol:
    return Array(name, symbol.facts) if isinstance(symbol, Array) else Symbol(name)
