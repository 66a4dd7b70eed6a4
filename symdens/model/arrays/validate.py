"""Refuse a formula in arrays that is no density, and unknowns that no data could tell apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.evaluate import evaluator
from ...algebra.arrays.nodes import is_array
from ...runtime.errors import ModelError
from ..domain import Domain
from ..estimable import not_identifiable
from ..family import Family
from ..space import domains, interval, kinks
from ..vocabulary import shown
from ..weighing import log_density
from .cubature import Cubature, cubature
from .space import (
    Member,
    describe,
    directions,
    domain_of,
    drawn,
    every_domain,
    explicit,
    members,
    require_fixed_ends,
    shape,
    sizings,
)
from .vocabulary import described

SETTLED = 0.1  # an integral with a larger error says nothing


def integral(density: Expr, family: Family, variable: Symbol, member: Member) -> Cubature:
    """A rule for the density over the domain of the variable, or of a parameter."""
    domain, at = domain_of(family, variable), evaluator(density)
    return cubature(lambda points: at({**member, variable: points}), explicit(domain, member))


@lru_cache(maxsize=32)
def validate(family: Family) -> None:
    """Raise ModelError unless the density is non-negative and has mass 1 at sizes 1, 2 and 3."""
    check_sign(family.density, family, family.variable)
    settled = False
    for sizes in sizings(every_domain(family), (2, 1, 3)):
        member = next(members(family, sizes))
        mass, error = integral(family.density, family, family.variable, member)()
        mass = float(np.sum(mass))
        if error < SETTLED * mass and abs(mass - 1) > error:
            counts = family.support.integer and family.support.shape and not family.support.total
            raise ModelError(
                f"A density has mass 1 over its support, here {family.support}, but this one has "
                f"mass {mass:.{max(2, int(-np.log10(error / mass)))}g} at {describe(member)}. "
                "Divide it by its mass, or correct the domains."
                + " Counts that add up to n have the support counts(n)^l."
                * bool(counts)
            )
        settled |= error < SETTLED * mass
    if not settled:
        raise ModelError(
            "The mass of the density could not be computed: its integral does not settle. "
            "Look for a pole inside the support, or a tail that falls too slowly."
        )


def _scattered(domain: Domain, member: Member, count: int) -> Any:
    domain, rng = explicit(domain, member), Random(0)
    return np.reshape([drawn(domain, rng) for _ in range(count)], (count, *shape(domain)))


def check_sign(density: Expr, family: Family, variable: Symbol) -> None:
    """Raise ModelError if this function of the variable, or of a parameter, is seen below 0."""
    require_fixed_ends(family)
    if is_array(density):
        raise ModelError(f"A density is a number, but {shown(density)} is {described(density)}.")
    at, domain = evaluator(density), domain_of(family, variable)
    for sizes in sizings(every_domain(family), (2, 3)):
        points = _scattered(domain, sizes, 20)
        if domain.total is None:
            wide = np.concatenate([points * 4, points / 8])
            inside = interval(explicit(domain, sizes)).contains(wide).all((1, 2))
            points = np.concatenate([points, wide[inside]])
        for member in islice(members(family, sizes), 4):
            values = np.ravel(at({**member, variable: points}) + 0 * points[:, :1, :1])
            for i in np.flatnonzero(~(values >= 0))[:1]:
                fault = "negative" if values[i] < 0 else "not a real number"
                raise ModelError(
                    f"The density is {fault} at {describe({**member, variable: points[i]})}. "
                    "Narrow the support or the domains, or correct the formula."
                )


def require_smooth(density: Expr, family: Family, unknowns: Sequence[Symbol]) -> None:
    """Raise ModelError if a derivative could not see the maximum in an unknown."""
    rough = [*kinks(density), *density.atoms(sp.floor, sp.Eq, sp.Ne)]
    for unknown in unknowns:
        whole = domains(family)[unknown].integer
        if whole or any(each.has(unknown) for each in rough):
            fault = "is an integer" if whole else "moves a kink or a jump"
            raise ModelError(
                f"{unknown} {fault}, but a model with vectors or matrices has to be smooth in "
                f"its unknowns. Declare {unknown} known."
            )


def require_identifiable(family: Family, unknowns: Sequence[Symbol]) -> None:
    """Raise ModelError if the scores are linearly dependent at each of the sizes 2 to 5."""
    at = evaluator(log_density(family))
    for sizes in sizings(every_domain(family), (2, 3, 5)):
        member = next(members(family, sizes, seed=2))
        moves = [
            (u, step)
            for u in unknowns
            for step in directions(explicit(domains(family)[u], member)).values()
        ]
        member[family.variable] = points = _scattered(family.support, member, 8 * len(moves) + 30)
        changes = [
            at(member | {u: member[u] + 1e-5 * step}) - at(member | {u: member[u] - 1e-5 * step})
            for u, step in moves
        ]
        scores = np.array([np.ravel(each + 0 * points[:, :1, :1]) for each in changes]).T / 2e-5
        scores = scores[np.isfinite(scores).all(1)]
        _, spectrum, axes = np.linalg.svd(scores / (1 + np.linalg.norm(scores, axis=1)[:, None]))
        if len(spectrum) < len(moves) or not (idle := axes[spectrum < 1e-7]).size:
            return
    involved = np.abs(idle).max(0) > 1e-4
    names = [u.name for (u, _), counts in zip(moves, involved, strict=True) if counts]
    raise not_identifiable(list(dict.fromkeys(names)), 1)
