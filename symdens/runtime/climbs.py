"""Search the likelihoods of many small samples at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from .blocks import taken
from .compiled import height_terms
from .estimate import TIE
from .newton import Ascents
from .search import CLIMBS, among_the_data, trials_for
from .stack import Surfaces

ITERATIONS = 50
TRIALS = 16  # for each unknown, if there are several


class Search:
    """For each row: the highest maximum, and the highest ascent that is seen to have no end.

    `heading` is the place, from 1, of the unknown that ran away, with the sign of its direction.
    """

    def __init__(self, surface: Surfaces) -> None:
        count, size, self.surface = len(surface.sample.size), len(surface.box), surface
        self.point, self.u = (np.full((count, size), np.nan, order="F") for _ in range(2))
        self.heading = np.zeros(count, int)
        self.value, self.beyond, self.lost = np.full((3, count), -np.inf)
        self.mixed, rows = np.zeros(count, bool), np.arange(count)
        trials = self._trials()
        if surface.model.unique:
            self.climb([(rows, trials[len(trials) // 2 if size == 1 else 0])])
            rows = rows[~self.sure]
        if not len(rows):
            return
        part, terms, trials = surface.rows(rows), height_terms(surface.model), trials[:, rows]
        levels = np.array([part.level(each, terms) for each in trials])
        around = np.pad(levels, ((1, 1), (0, 0)), constant_values=-np.inf)
        hills = (levels >= around[:-2]) & (levels > around[2:]) & (size == 1)
        best = np.take_along_axis(trials, np.lexsort((-levels, ~hills), 0)[:, :, None], 0)
        # On a line each hill is climbed. Else the first starts are far apart in the ranking.
        first = [0] if size == 1 else [0, len(best) // 8, len(best) // 3]
        self.climb([(rows, best[0])])
        self.climb([(rows, best[rank]) for rank in first[1:]])
        if prior := bool(surface.model.log_prior):  # then the data keep their own units
            self.climb([(rows, among_the_data(part, np.sort(part.sample.points)))])
        doubtful = self.mixed[rows] | ~self.sure[rows] | (prior and size > 1)
        wanted = np.maximum(hills.sum(0), CLIMBS * doubtful)
        others = (r for r in range(min(wanted.max(), len(best))) if r not in first)
        self.climb([(rows[wanted > rank], best[rank][wanted > rank]) for rank in others])

    @property
    def is_higher(self) -> Any:
        return self.beyond > self.value + TIE

    @property
    def sure(self) -> Any:
        """Whether something was found, and no ascent that stayed in doubt went higher."""
        top = np.fmax(self.value, self.beyond)
        return (top > -np.inf) & (self.lost <= top + 1e-9)

    def _trials(self) -> Any:
        """By trial, row and unknown. A location is tried at each row's own observations."""
        surface, model, x = self.surface, self.surface.model, self.surface.sample.points
        pooled, rng = np.sort(x.ravel()[:: x.size // 500 + 1]), np.random.default_rng(0)
        known = {name: np.median(value) for name, value in surface.known.items()}
        axes = [
            trials_for(model, model[n], d, pooled, known)
            for n, d in zip(model.iterated, surface.box, strict=True)
        ]
        free = [
            p.shifts and not (p.periodic or model.reach)
            for p in map(model.__getitem__, model.iterated)
        ]
        count = (
            TRIALS * len(axes) if axes[1:] else min(x.shape[1] if free[0] else len(axes[0]), 768)
        )
        trials = np.empty((count, len(x), len(axes)))
        for j, axis in enumerate(axes):
            levels = np.linspace(0, 1, count)
            levels = np.append(0.5, rng.permutation(levels)[1:]) if axes[1:] else levels
            values = np.sort(x) if free[j] else axis[None]
            trials[:, :, j] = values[:, np.round(levels * (values.shape[1] - 1)).astype(int)].T
        return trials

    def climb(self, turns: list[tuple[Any, Any]]) -> None:
        """Each turn is some rows and a start for each. They go together, if there is room."""
        count = max(4 * len(self.value) // max([1, *(len(rows) for rows, _ in turns)]), 1)
        for some in (turns[i : i + count] for i in range(0, len(turns), count)):
            rows, starts = (np.concatenate(each) for each in zip(*some, strict=True))
            every = len(some) == 1 and len(rows) == len(self.value)
            ascents = Ascents(self.surface if every else self.surface.rows(rows), starts, False)
            if (self.value > -np.inf).any():
                ascents.tops = taken(self.u, rows), self.value[rows]
            going, heading = np.flatnonzero(ascents.value > -np.inf), np.zeros(len(rows), int)
            for _ in range(ITERATIONS):
                if not len(going):
                    break
                going = ascents.advance(going)
                ascents.streak[:] = 0  # longer steps would leap past where a limit can be seen
                heading[going] = _heading(ascents, going)
                going = going[heading[going] == 0]
            # What is left of the rise to an asymptote is the gain of one more step.
            limit = ascents.value + np.abs(ascents.gradient).max(1)
            points = ascents.place(slice(None), ascents.u)[0]
            ends = (rows, ascents.u, points, ascents.value, ascents.converged, heading, limit)
            cuts = np.cumsum([len(rows) for rows, _ in some])[:-1]
            for turn in zip(*(np.split(each, cuts) for each in ends), strict=True):
                self._note(*turn)

    def _note(
        self, rows: Any, u: Any, point: Any, value: Any, ended: Any, heading: Any, limit: Any
    ) -> None:
        before = np.fmax(self.value[rows], self.beyond[rows])
        level = np.where(
            heading != 0, self.beyond[rows] > -np.inf, abs(value - self.value[rows]) < 1e-9
        )
        self.mixed[rows] |= (before > -np.inf) & (value > -np.inf) & ~level
        better = ended & (value > self.value[rows])
        self.u[rows[better]], self.point[rows[better]] = u[better], point[better]
        self.value[rows[better]] = value[better]
        further = (heading != 0) & (limit > self.beyond[rows])
        self.beyond[rows[further]], self.heading[rows[further]] = limit[further], heading[further]
        lost = ~ended & (heading == 0)
        self.lost[rows[lost]] = np.fmax(self.lost[rows], value)[lost]


def _heading(ascents: Ascents, rows: Any) -> Any:
    """Where an ascent nears its limit as 1/θ does, far out: Newton's step there is one e-fold.

    No term that falls more slowly is left to turn it back.
    """
    heading, u = np.zeros(len(rows), int), taken(ascents.u, rows)
    far = np.flatnonzero((np.abs(u) * ~ascents.linear).max(1) > 7)
    if len(far):
        curvature, axes = np.linalg.eigh(-ascents.hessian[rows[far]])
        pull = (axes * ascents.gradient[rows[far], :, None]).sum(1)
        step = (axes * (pull / curvature)[:, None, :]).sum(2) * np.sign(u[far])
        j = (np.abs(u[far]) * ~ascents.linear).argmax(1)
        side = np.sign(u[far, j]).astype(int)
        ends = np.array([[d.lo_closed, d.hi_closed] for d in ascents.surface.box])
        level = (curvature > 0).all(1) & ((pull**2 / curvature).sum(1) < 1e-2)
        open_end = ~ends[j, (side + 1) // 2]
        heading[far] = (
            (j + 1) * side * (level & open_end & (abs(step[np.arange(len(j)), j] - 1) < 0.03))
        )
    return heading
