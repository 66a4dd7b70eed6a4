"""A Gauss rule on panels that can be split, for an integral or a sum over the support."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from ..arithmetic import FLOAT, precise
from ..errors import ModelError
from ..interval import Interval
from .basis import DIGITS, Basis
from .problem import unsolved

NODES, MOST_PANELS = 32, 20_000
LINE, LOG, WHOLE = range(3)  # x = origin + side·u, or side·eᵘ; or u runs over integers
LARGEST = 1e140  # of a feature
LAST_SUMMED = 4.0**20  # from there on a sum is its integral
_POINTS, _WEIGHTS = legendre.leggauss(NODES)
_SHARES, _LOG_WEIGHTS = (_POINTS + 1) / 2, np.log(_WEIGHTS / 2)
_ROUGH = legendre.legvander(_POINTS, NODES - 1)[:, -2:] * np.sqrt(2 * NODES)
_EDGES = np.array([0, 1.5, 3, 5, 8, 12, 20, 35, 60, 100, 170, 280, 450, 700])
_RUNGS = np.geomspace(0.3, 700, 96)


@dataclass(frozen=True)
class End:
    """The far rungs toward an infinite end or a pole, at origin + side·eᵘ; the last is furthest."""

    origin: float
    side: float
    u: Any


class Layout:
    """The first panels, as rows of origin, side, kind and the two ends in u; and the `ends`."""

    def __init__(self, basis: Basis, support: Interval, breaks: Sequence[float]) -> None:
        self.basis, self.ends, self._rows = basis, list[End](), list[tuple[float, ...]]()
        lo, hi = float(support.lo), float(support.hi)
        centres = basis.problem.centres
        self._centres = [float(x) for x in FLOAT.call(centres, basis.floats)] if centres else []
        inner = [*breaks, *self._centres, *[0.0] * bool(np.isinf(hi - lo))]
        if support.integer:
            inner = [np.floor(cut) + k for cut in inner for k in (0, 1)]
        cuts = sorted({lo, hi + support.integer, *(cut for cut in inner if lo < cut <= hi)})
        at_cuts = basis.plain(np.array(cuts))
        poles = dict(zip(cuts, ~np.isfinite(at_cuts).all(1), strict=True))
        basis.precise = not support.integer and any(poles[c] and 0 < abs(c) < np.inf for c in cuts)
        for a, b in pairwise(cuts):
            if support.integer:
                self._integers(a, b)
            elif np.isfinite(b - a):
                middle = a + (b - a) / 2
                self._near(a, 1, middle - a, poles[a])
                self._near(b, -1, b - middle, poles[b])
            else:
                origin, side = (a, 1) if np.isfinite(a) else (b, -1)
                self._near(origin, side, width := max(1, abs(origin) / 1000), poles[origin])
                self._far(origin, side, np.log(width), 1, 700)
        self.panels = np.array(self._rows, dtype=float)

    def _near(self, origin: float, side: int, width: float, pole: bool) -> None:
        if pole:  # near a point other than 0, even mpmath's digits run out
            self._far(origin, side, np.log(width), -1, np.log(max(abs(origin) * 1e-80, 1e-300)))
        else:
            shares = [
                0,
                *(16.0 ** np.arange(-10, 0) if origin in self._centres else ()),
                0.25,
                0.5,
                0.75,
                1,
            ]
            self._rows += [(origin, side, LINE, width * a, width * b) for a, b in pairwise(shares)]

    def _far(self, origin: float, side: int, start: float, way: int, stop: float) -> None:
        """Panels in the logarithm of the distance, as far as floats hold the features."""
        u = start + way * _RUNGS * min(way * (stop - start) / _RUNGS[-1], 1)
        gaps = self.basis.gaps(origin, side * np.exp(u)).astype(float)
        held = (np.abs(gaps[:, :-1]) < LARGEST).all(1) & ~(np.abs(gaps[:, -1]) > LARGEST)
        u = u[: max(np.argmin([*held, False]), 2)]
        edges = start + way * np.append(
            _EDGES[0.9 * abs(u[-1] - start) > _EDGES], abs(u[-1] - start)
        )
        self._rows += [(origin, side, LOG, *sorted(pair)) for pair in pairwise(edges)]
        self.ends.append(End(origin, side, u[-24:]))

    def _integers(self, a: float, b: float) -> None:
        """Those from a up to b − 1, in panels that grow away from a finite end."""
        origin, side = (a, 1) if np.isfinite(a) else (b - 1, -1)
        count = b - a if np.isfinite(b - a) else LAST_SUMMED
        edges = [0, *(edge for edge in NODES * 4.0 ** np.arange(30) if edge < count), count]
        self._rows += [(origin, side, WHOLE, *pair) for pair in pairwise(edges)]
        if np.isinf(b - a):
            self._far(origin - side / 2, side, np.log(count), 1, 700)


class Rule:
    """For each panel and node: `x`, the logarithm of weight × base measure, and the features."""

    def __init__(self, basis: Basis, panels: Any) -> None:
        self.basis, self.panels = basis, panels
        self.x, self.log_weights, self.probes, self.gaps = self._nodes(panels)
        self.features = basis.mixed(self.gaps)

    def remix(self) -> None:
        """After the basis has changed."""
        if self.gaps.dtype != object:
            self.gaps = self._nodes(self.panels)[-1]
        self.features = self.basis.mixed(self.gaps)

    def _nodes(self, panels: Any) -> tuple[Any, Any, Any, Any]:
        origin, side, kind, lo, hi = panels.T[:, :, None]
        width, ones, logs = hi - lo, np.ones((len(panels), 1)), kind[:, 0] == LOG
        shares, log_weights, probes = _SHARES * ones, _LOG_WEIGHTS * ones, _ROUGH * ones[..., None]
        steps = width * shares
        if (whole := kind[:, 0] == WHOLE).any():
            steps[whole], log_weights[whole], probes[whole] = _of_integers(width[whole])
        log_weights += np.log(width) + (lo + steps) * logs[:, None]
        arithmetic = precise(DIGITS)
        offset = arithmetic.array(lo) + steps if self.basis.precise else lo + steps
        if logs.any():
            offset[logs] = (
                arithmetic.each("exp", offset[logs]) if self.basis.precise else np.exp(offset[logs])
            )
        gaps, x = self.basis.gaps(origin, side * offset), origin + side * offset.astype(float)
        if (
            not np.isfinite(floats := gaps.astype(float, copy=False))[..., :-1].all()
            or np.isnan(floats).any()
        ):
            *index, j = np.argwhere(
                np.isnan(floats)
                | np.isinf(floats * (np.arange(floats.shape[-1]) < floats.shape[-1] - 1))
            )[0]
            label = [*self.basis.problem.labels, "The base measure's logarithm"][j]
            raise ModelError(
                f"{label} is not a finite real number at {x[*index]:.6g}. Narrow the support."
            )
        return x, log_weights + floats[..., -1], probes, gaps

    def split(self, which: Any) -> None:
        """Cut these panels in four."""
        old = self.panels[which]
        edges = np.linspace(old[:, 3], old[:, 4], 5, axis=1)
        edges = np.where(old[:, 2:3] == WHOLE, np.floor(edges), edges)
        if len(self.panels) > MOST_PANELS / (20 if self.basis.precise else 1):
            raise unsolved("the density varies too fast to be integrated")
        new = np.repeat(old, 4, axis=0)
        new[:, 3], new[:, 4] = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        more = (new, *(nodes := self._nodes(new)), self.basis.mixed(nodes[-1]))
        now = self.panels, self.x, self.log_weights, self.probes, self.gaps, self.features
        joined = [np.concatenate([a[~which], b]) for a, b in zip(now, more, strict=True)]
        self.panels, self.x, self.log_weights, self.probes, self.gaps, self.features = joined

    @property
    def finest(self) -> Any:
        """The panels that floats cannot split."""
        lo, hi = self.panels[:, 3:].T
        return hi - lo < 2e-14 * np.maximum(np.abs(lo), np.abs(hi)) + 1e-290

    @property
    def collapsed(self) -> Any:
        """The nodes that floats cannot tell from an end or a kink where there is no pole."""
        origin, _, kind = self.panels.T[:3, :, None]
        return ((kind == LINE) & (self.x == origin)).ravel()

    def outermost(self, ends: Sequence[End]) -> Any:
        """The nodes, in order, that lie beyond all but the last rungs of an end."""
        origin, side, kind, lo, hi = self.panels.T[:, :, None]
        u, found = lo + (hi - lo) * _SHARES, np.zeros(self.x.shape, bool)
        for end in ends:
            own = (origin == end.origin) & (side == end.side) & (kind == LOG)
            found |= own & ((u - end.u[-2]) * (end.u[-1] - end.u[0]) > 0)
        return found.ravel()


def _of_integers(count: Any) -> tuple[Any, Any, Any]:
    """Nodes from 0, log-weights over the count, and probes: each term, or a Gauss rule."""
    k, index = np.arange(1, NODES), np.arange(NODES)
    jacobi = np.zeros((len(count), NODES, NODES))
    jacobi[:, k, k - 1] = np.sqrt(np.fmax(k**2 * (1 - (k / count) ** 2) / (4 * k**2 - 1), 0))
    points, vectors = np.linalg.eigh(jacobi)
    short = count <= NODES
    steps = np.where(short, np.minimum(index, count - 1), (count * (points + 1) - 1) / 2)
    log_weights = np.log(np.where(short, (index < count) / count, vectors[:, 0] ** 2))
    probes = np.where(short[:, None], 0, vectors[:, -2:] / vectors[:, :1])
    return steps, log_weights, probes.mT
