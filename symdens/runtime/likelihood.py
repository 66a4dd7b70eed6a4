"""ln(prior × likelihood) for quadrature: from statistics, or from a stand-in for the data."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Values
from .blocks import BLOCK, in_blocks
from .condense import condensed
from .ledger import Ledger
from .levels import Levels, Remembered
from .model import Model
from .sample import Sample
from .tracked import Tracked, joined, parts, rounded
from .units import Units

FEW = 400  # observations, which are not worth condensing


def log_posterior(
    model: Model, ledger: Ledger, known: Values, data: StandIn | None = None
) -> Levels:
    prior = model.log_prior
    assert prior

    def formula(arithmetic: Arithmetic, values: Values) -> Any:
        if not ledger.size:
            return arithmetic.call(prior, values)
        mean = data.mean(arithmetic, values) if data else arithmetic.call(model.mean_loglik, values)
        return values["N"] * mean + arithmetic.call(prior, values)

    def feasible(values: Values) -> Any:
        holds = True
        for condition in model.conditions.values():
            holds = holds & FLOAT.call(condition, values)
        if model.reach and ledger.size:
            support = FLOAT.call(model.support, values)
            holds = holds & (support.lo <= ledger.extremes[0]) & (support.hi >= ledger.extremes[1])
        return holds

    kind = Remembered if data and len(model.unknowns) == 1 else Levels
    return kind(formula, known | ledger.values, feasible, data.size(known) if data else 1)


class StandIn:
    """The data as few weighted points that give the same likelihood, about an origin among them.

    The observations within `window` are kept as they are, since the likelihood has kinks there.
    """

    def __init__(
        self,
        model: Model,
        sample: Sample,
        fineness: float,
        window: tuple[float, float] | None = None,
    ) -> None:
        self.model, self.sample, self.fineness, self.window = model, sample, fineness, window
        self.whole = len(sample.points) <= FEW or fineness == inf
        self.origin = 0.0 if self.whole else Units.choose(model, sample).shift
        self.view = Units(self.origin).view(sample)
        self._samples = {TRACKED: self.view.thinned(9).probe} | (
            {FLOAT: self.view} if self.whole else {}
        )

    def _in(self, arithmetic: Arithmetic, values: Values) -> Sample:
        if arithmetic not in self._samples:
            model, seen = self.model, self.view.seen
            reach = model.extent({n: rounded(values[n]) for n in model.known})
            raw = self.window and [seen(end) for end in self.window]
            ends = [
                reach.lo,
                reach.hi,
                *([self.sample.min, self.sample.max] if model.reach else []),
            ]
            singular = [*(seen(end) for end in ends if np.isfinite(end)), *(raw or ())]
            fineness = inf if self.whole else self.fineness
            self._samples[arithmetic] = condensed(self.view, arithmetic, singular, fineness, raw)
        return self._samples[arithmetic]

    def mean(self, arithmetic: Arithmetic, values: Values, sample: Sample | None = None) -> Any:
        """The log-likelihood over N, at parameters that are numbers, or arrays of one length."""
        model, sample = self.model, sample or self._in(arithmetic, values)
        if self.origin:
            values = values | {
                p.name: values[p.name] - self.origin for p in model.parameters if p.shifts
            }
        first = parts(values[model.unknowns[0].name])[0]
        step = max(BLOCK // len(sample.points), 1)

        def some(block: slice | None) -> Any:
            here = values | {p.name: values[p.name][block, None] for p in model.unknowns if block}
            return sample.mean(
                lambda x: arithmetic.call(model.log_density, here | {model.variable: x}) + 0 * x
            )

        if not isinstance(first, np.ndarray):
            return some(None)
        floats = len(first) * len(sample.points) * (step > 1)  # a long sample has its own threads
        return joined(in_blocks(some, len(first), step, floats) or [some(slice(0))])

    def agrees(self, values: Values) -> bool:
        """Whether the whole sample has this likelihood there, to within its rounding."""
        if self.whole:
            return True
        exact = self.mean(FLOAT, values, self.view)
        noise = parts(self.mean(TRACKED, {n: Tracked.exact(v) for n, v in values.items()}))[1]
        gap = np.abs(exact - self.mean(FLOAT, values))
        return bool(np.all(~np.isfinite(exact) | (gap <= 4 * noise + 1e-10 / self.sample.size)))

    def size(self, known: Values) -> int:
        return len(self._in(FLOAT, known).points)

    def finer(self, window: tuple[float, float] | None) -> StandIn:
        """With that window if it has none yet, and else with smaller cells; at last, the whole."""
        fineness = self.fineness if window and not self.window else 4 * self.fineness
        crowded = len(self._samples[FLOAT].points) > len(self.sample.points) / 4 or fineness > 256
        return StandIn(self.model, self.sample, inf if crowded else fineness, window)
