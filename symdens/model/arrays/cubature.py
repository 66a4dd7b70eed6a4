"""Integrals over a small explicit domain of arrays, from nothing but the integrand's values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import gamma
from typing import Any

import numpy as np
import scipy

from ...runtime.arithmetic import FLOAT
from ...runtime.coordinates import bounded
from ..domain import Domain
from ..space import interval
from .space import directions, shape

Density = Callable[[Any], Any]  # at arrays of the shape (points, rows, columns)
NODES = {1: 400, 2: 150, 3: 56}  # on each axis; with more axes, the points are random
FLOORS = {1: 1e-8, 2: 1e-7, 3: 1e-4}  # the least error that is claimed
RANDOM_POINTS, RANDOM_FLOOR = 2**14, 1e-2


@dataclass(frozen=True)
class Cubature:
    """Several independent rules, each as points and their masses. Their spread is the error."""

    rules: list[tuple[Any, Any]]
    floor: float

    @np.errstate(all="ignore")
    def __call__(self, function: Density = lambda _: 1.0) -> tuple[Any, float]:
        """The integral of function × density, and a bound on its error."""
        terms = [masses * function(points) for points, masses in self.rules]
        sums = np.array([each.sum(0) for each in terms])
        size = float(np.abs(terms[0]).sum(0).max())
        gap = float(np.abs(sums - sums.mean(0)).max())
        return sums.mean(0), float(self.floor * size + (20 if len(sums) == 2 else 2) * gap)

    def draws(self, count: int, rng: Any) -> Any:
        """Points of the first rule, each with the chance of its mass."""
        points, masses = self.rules[0]
        return points[rng.choice(len(points), count, p=masses.ravel() / masses.sum())]


@np.errstate(all="ignore")
def cubature(density: Density, domain: Domain) -> Cubature:
    """Sums on integers. Else the trapezoid rule about the mode, in coordinates with no ends."""
    if domain.integer:
        return _lattice(density, domain)
    axes = len(directions(domain))

    def level(z: Any) -> Any:
        return np.log(np.abs(_masses(density, *_place(domain, z)).ravel()) + 1e-300)

    def weighed(z: Any, weights: Any, frame: Any) -> tuple[Any, Any]:
        points, volumes = _place(domain, mode + z @ frame)
        return points, _masses(density, points, volumes * weights * abs(np.linalg.det(frame)))

    mode, scales = _bulk(level, axes)
    turned = _uncoupled(level, mode, scales)
    if axes not in NODES:
        rng = np.random.default_rng(0)
        return _kept([weighed(*_random(axes, rng), turned) for _ in range(8)], RANDOM_FLOOR)
    found = []
    for line, frame in ((_whole_line, turned), (_two_halves, np.diag(scales))):
        # Grids that differ by a shift alone would share the error of a ridge along that shift.
        lines = line(NODES[axes], 0.5), line(NODES[axes] * 7 // 8, 0)
        grids = [_grid(nodes, weights, axes) for nodes, weights in lines]
        rules = [weighed(z, w, frame) for z, w in grids]
        # A tail that reaches the last nodes goes on beyond them.
        outermost = np.abs(grids[0][0]).max(1) > 1e6
        lost = np.abs(rules[0][1][outermost]).sum() / np.abs(rules[0][1]).sum()
        found.append(_kept(rules, FLOORS[axes] + np.nan_to_num(lost, nan=1)))
        mass, error = found[-1]()
        if error < 10 * FLOORS[axes] * abs(mass):
            break
    return min(found, key=lambda each: each()[1])


def _masses(density: Density, points: Any, weights: Any) -> Any:
    masses = np.reshape(density(points) * np.reshape(weights, (-1, 1, 1)), (-1, 1, 1))
    return np.nan_to_num(masses, nan=0, posinf=0, neginf=0)


def _kept(rules: list[tuple[Any, Any]], floor: float) -> Cubature:
    return Cubature([(x[m.ravel() != 0], m[m.ravel() != 0]) for x, m in rules], floor)


def _bulk(level: Density, axes: int) -> tuple[Any, Any]:
    """The mode, and along each axis the distance over which the level falls by a half."""
    starts = np.random.default_rng(0).normal(size=(256, axes)) * np.repeat([1, 4], 128)[:, None]
    steps = np.vstack([np.zeros(axes), 1e-6 * np.eye(axes), -1e-6 * np.eye(axes)])

    def descent(z: Any) -> tuple[float, Any]:
        levels = level(z + steps)
        return -levels[0], (levels[1 + axes :] - levels[1 : 1 + axes]) / 2e-6

    mode = scipy.optimize.minimize(
        descent, starts[level(starts).argmax()], jac=True, options={"gtol": 1e-8}
    ).x
    ladder, scales = 2 ** np.arange(-12, 12, 0.25), []
    for axis in np.eye(axes):
        sides = level(mode + ladder[:, None] * axis) + level(mode - ladder[:, None] * axis)
        scales.append(ladder[np.argmax(sides < 2 * level(mode[None]) - 1)])
    return mode, np.array(scales)


def _uncoupled(level: Density, mode: Any, scales: Any) -> Any:
    """Steps, as rows, along which the level falls as that of independent normal variables does."""
    steps = np.diag(scales) / 2
    sums, gaps = ((steps[:, None] + side * steps).reshape(-1, len(mode)) for side in (1, -1))
    bends = level(mode + gaps) + level(mode - gaps) - level(mode + sums) - level(mode - sums)
    bends, turns = np.linalg.eigh(bends.reshape(steps.shape))
    return (turns / np.sqrt(bends)).T * scales if bends[0] > 1e-6 else 2 * steps


def _random(axes: int, rng: Any) -> tuple[Any, Any]:
    """Draws from a Student t of 3 degrees of freedom, each with the inverse of its density."""
    z = rng.standard_normal((RANDOM_POINTS, axes)) * np.sqrt(
        3 / rng.chisquare(3, (RANDOM_POINTS, 1))
    )
    mass = (3 * np.pi) ** (axes / 2) * gamma(1.5) / gamma((3 + axes) / 2)
    return z, mass * (1 + (z**2).sum(1) / 3) ** ((3 + axes) / 2) / RANDOM_POINTS


def _whole_line(count: int, offset: float) -> tuple[Any, Any]:
    t = (np.arange(count) + offset) * (step := 16 / count) - 8
    inner = 3 * np.sinh(t / 3)
    return 1.5 * np.sinh(inner), 1.5 * np.cosh(inner) * np.cosh(t / 3) * step


def _two_halves(count: int, offset: float) -> tuple[Any, Any]:
    """The nodes crowd toward the mode too, where there may be a kink."""
    t = (np.arange(count * 3 // 4) + offset) * (step := 7 / (count * 3 // 4)) - 3.5
    z = np.exp(1.25 * np.sinh(t))
    return np.append(-z, z), np.tile(z * 1.25 * np.cosh(t) * step, 2)


def _grid(nodes: Any, weights: Any, axes: int) -> tuple[Any, Any]:
    indices = np.indices((len(nodes),) * axes).reshape(axes, -1).T
    return nodes[indices], weights[indices].prod(1)


def _place(domain: Domain, z: Any) -> tuple[Any, Any]:
    """The members at these coordinates, and the volume of free entries per volume of z."""
    rows, columns = shape(domain)
    if domain.definite:  # as D·U·Uᵀ·D, with D diagonal and U unit lower triangular
        unit = np.zeros((len(z), rows, rows)) + np.eye(rows)
        unit[:, *np.tril_indices(rows, -1)] = z[:, rows:]
        lower = np.exp(z[:, :rows, None]) * unit
        volumes = 2.0**rows * np.exp((rows + 1) * z[:, :rows].sum(1))
        return lower @ lower.mT, np.where(np.abs(unit).max((1, 2)) < 1e4, volumes, 0)
    if domain.total is not None:
        shares = np.exp(np.hstack([z, np.zeros((len(z), 1))]))
        shares /= shares.sum(1, keepdims=True)
        return shares[..., None], shares.prod(1)
    values, slopes, _ = bounded(interval(domain), z, FLOAT)
    return values.reshape(-1, rows, columns), np.abs(slopes + 0 * z).prod(1)


def _lattice(density: Density, domain: Domain) -> Cubature:
    """Every point, or as many as fit; then the second rule reaches half as far."""
    axes, total = len(directions(domain)), domain.total
    reach = min(int(2e5 ** (1 / axes)), 150) // (1 if domain.lo.is_finite else 2)
    middle = next((int(end) for end in (domain.lo, domain.hi) if end.is_finite), 0)

    def rule(reach: int) -> tuple[Any, Any]:
        line = np.arange(middle - reach, middle + reach + 1.0)
        points = _grid(line := line[interval(domain).contains(line)], line, axes)[0]
        if total is not None:
            points = points[points.sum(1) <= int(total)]
            points = np.hstack([points, int(total) - points.sum(1, keepdims=True)])
        points = points.reshape(-1, *shape(domain))
        return points, _masses(density, points, np.ones(len(points)))

    whole = (domain.hi - domain.lo if total is None else total) <= reach
    return _kept([rule(reach), rule(reach if whole else reach // 2)], 1e-12)
