"""What the theory of a maximum-likelihood estimator found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from sympy import Expr, Symbol

from .estimation import Estimation, Record

KINDS = {"fisher": 2, "covariance": 2, "bound": 1, "bias": 1, "exact_bias": 1}  # and their indices
Key = tuple[str, tuple[Symbol, ...]]


@dataclass(frozen=True, kw_only=True)
class Theory(Record):
    """A result is in `formulas`, or its kind is `absent` for a reason, or it needs quadrature."""

    estimation: Estimation
    formulas: Mapping[Key, Expr]
    absent: Mapping[str, str]
    needs: tuple[Expr, ...]  # what has to be positive for the exact biases to exist

    @property
    def keys(self) -> dict[str, Key]:
        """Every result that can be asked for, by its name, such as fisher.a.b."""
        every = ((k, by) for k, n in KINDS.items() for by in product(self.unknowns, repeat=n))
        return {".".join([kind, *map(str, by)]): (kind, by) for kind, by in every}

    def why_not(self, key: Key) -> str:
        """Why there is no such result; nothing if there is one."""
        return "" if key in self.formulas else self.absent.get(key[0], "")
