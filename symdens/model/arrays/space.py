"""Explicit members of a family with arrays, and their free coordinates.

Every test value is a short binary fraction, so floats hold it and its sums exactly.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from sympy import Symbol

from ...runtime.errors import ModelError
from ..domain import Domain
from ..family import Family
from ..space import domains, draw

Member = dict[Symbol, Any]  # sizes and numbers as floats, and arrays with two axes


def require_fixed_ends(family: Family) -> None:
    for symbol, domain in {family.variable: family.support, **domains(family)}.items():
        for other in sorted(domain.free_symbols - set(family.sizes.values()), key=str):
            raise ModelError(
                f"The range of {symbol} moves with {other}, but in a model with vectors or "
                "matrices only a size may move a range. Give it fixed ends."
            )


def domain_of(family: Family, symbol: Symbol) -> Domain:
    return family.support if symbol == family.variable else family.params[symbol.name]


def every_domain(family: Family) -> list[Domain]:
    return [family.support, *family.params.values()]


def sized(spaces: Iterable[Domain], size: int) -> Member:
    """Values of the sizes: the first is `size`, any other is less, and a total is more."""
    found: Member = {}
    spaces = list(spaces)
    for axis in (axis for domain in spaces for axis in domain.shape if axis.is_Symbol):
        found.setdefault(axis, max(size - 1, 1) if found else size)
    for domain in (each for each in spaces if each.total is not None):
        found |= {axis: max(found[axis], 2) for axis in domain.shape if axis.is_Symbol}
        if domain.total is not None and domain.total.is_Symbol:
            found.setdefault(domain.total, size + 3)
    return {symbol: float(value) for symbol, value in found.items()}


def sizings(spaces: Iterable[Domain], sizes: Iterable[int] = (1, 2, 3)) -> list[Member]:
    """The different values that `sized` gives."""
    spaces = list(spaces)
    found = [sized(spaces, size) for size in sizes]
    return [each for i, each in enumerate(found) if each not in found[:i]]


def explicit(domain: Domain, member: Mapping[Symbol, Any]) -> Domain:
    """The domain at these sizes."""
    sizes = [*domain.sizes, *domain.free_symbols]
    return domain.subs({size: sp.Integer(int(member[size])) for size in sizes})


def shape(domain: Domain) -> tuple[int, int]:
    rows, columns, *_ = map(int, (*domain.shape, 1, 1))
    return rows, columns


def drawn(domain: Domain, rng: Random) -> Any:
    """A moderate inner point of an explicit domain."""
    rows, columns = shape(domain)
    if domain.definite:
        lower = np.tril([[rng.randint(-3, 3) / 4 for _ in range(rows)] for _ in range(rows)], -1)
        lower += np.diag([rng.randint(4, 7) / 4 for _ in range(rows)])
        return lower @ lower.T
    if domain.total is not None:
        unit = 1 if domain.integer else 1 / 64
        least = 0 if domain.integer else 32 // rows
        picks = [rng.randrange(rows) for _ in range(int(domain.total / unit) - least * rows)]
        return (np.bincount(picks, minlength=rows)[:, None] + least) * float(unit)
    values = [round(float(draw(domain.entry, rng)) * 2**7) / 2**7 for _ in range(rows * columns)]
    values = [
        v if domain.entry.contains(sp.Rational(v)) else float(draw(domain.entry, rng))
        for v in values
    ]
    return np.reshape(values, (rows, columns)) if domain.shape else values[0]


def members(family: Family, sizes: Member, seed: int = 0) -> Iterator[Member]:
    """An endless, seeded series of parameter values at these sizes."""
    for i in count():
        rng, member = Random(f"{seed} {i} {list(sizes.values())}"), dict(sizes)
        for symbol, domain in domains(family).items():
            member[symbol] = drawn(explicit(domain, sizes), rng)
            if domain.lo.free_symbols and domain.hi.is_infinite:
                member[symbol] += 3  # near such an end the mass is on nearly singular matrices
        yield member


def directions(domain: Domain) -> dict[tuple[int, int], Any]:
    """For each free entry of an explicit domain, the move that raises it by 1 and stays inside."""
    rows, columns = shape(domain)
    found = {}
    for i, j in np.ndindex(rows - (domain.total is not None), columns):
        step = np.zeros((rows, columns), int)
        step[i, j] = 1
        if domain.definite:
            step[j, i] = 1
        step[-1] -= domain.total is not None
        if not (domain.definite and j < i):
            found[i, j] = step if domain.shape else 1
    return found


def listed(value: Any) -> Any:
    """A value as a user would pass it: a float, a list, or a list of lists."""
    array = np.array(value, dtype=float)
    return (array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array).tolist()


def as_given(domain: Domain, value: Any) -> Any:
    """The same, with exactly the domain's axes."""
    return np.reshape(np.array(value, float), np.shape(value)[: len(domain.shape)]).tolist()


def describe(member: Member) -> str:
    return ", ".join(
        f"{symbol} = {listed(value)}".removesuffix(".0") for symbol, value in member.items()
    )
