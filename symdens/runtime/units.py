"""Fit in units that suit the data, where the family allows it, and convert back."""

from __future__ import annotations

from dataclasses import dataclass
from math import frexp, log2
from typing import Any

import numpy as np

from .arithmetic import Values
from .model import Model, Parameter
from .sample import Sample

FAR = 60  # doublings


@dataclass(frozen=True)
class Units:
    """The data are seen as (x − shift) / 2^exponent, which rounds nothing near the bulk."""

    shift: Any = 0.0  # arrays, for many groups
    exponent: Any = 0

    @staticmethod
    def choose(model: Model, sample: Sample) -> Units:
        if not model.needs_units:
            return Units()
        plain = sample.weights is None and len(sample.points) > 0
        few = sample.points[:: len(sample.points) // 64 + 1] if plain else sample.thinned(64).points
        x = sorted(few.tolist())
        centre, spread = x[len(x) // 2], x[3 * len(x) // 4] / 2 - x[len(x) // 4] / 2
        spread = spread or sample.max / 2 - sample.min / 2
        movable = model.movable
        shift = centre if movable and abs(centre) > 8 * spread else 0.0
        size = (spread if movable else sorted(map(abs, x))[len(x) // 2]) or abs(centre) or 1.0
        exponent = min(max(round(log2(size)), -1000), 1000) if model.scalable else 0
        if exponent:  # an extreme must neither overflow nor lose digits by underflow
            least = frexp(max(-sample.min, sample.max))[1] - 1020
            most = frexp(sample.min)[1] + 1020 if sample.min > 0 else exponent
            exponent = min(max(exponent, min(least, 0)), max(most, 0) if exponent > 0 else 0)
        return Units(float(shift), exponent)

    @staticmethod
    def may_miss(model: Model) -> bool:
        """Whether it has a scale that is searched for, and that may have several maxima."""
        if model.unique or model.log_prior or model.movable:
            return False
        return model.scalable and any(model[name].power for name in model.iterated)

    def others(self, model: Model, sample: Sample) -> list[Units]:
        """Units at the sizes of data that are too far from these for a search to see."""
        if not (Units.may_miss(model) and spans_far(sample)):
            return []
        least, most, found = frexp(sample.min)[1], frexp(sample.max)[1], [self.exponent]
        for exponent in (least, *np.frexp(sample.thinned(7).points)[1].tolist(), most):
            if (
                all(abs(exponent - each) > FAR / 2 for each in found)
                and most - 1000 < exponent < min(least, 0) + 1000
            ):
                found.append(exponent)
        return [Units(0.0, exponent) for exponent in found[1:] if exponent > -1000]

    def view(self, sample: Sample) -> Sample:
        return (
            sample.in_units(self.shift, 2.0**-self.exponent)
            if self.shift or self.exponent
            else sample
        )

    def stretch(self, parameter: Parameter, value: Any, direction: int = 1) -> Any:
        if not parameter.power or (isinstance(self.exponent, int) and not self.exponent):
            return value
        if isinstance(parameter.power, int):
            return np.ldexp(value, direction * self.exponent * parameter.power)
        whole, part = divmod(direction * self.exponent * parameter.power, 1)
        return np.ldexp(value * 2.0**part, np.int_(whole))

    def inward(self, parameter: Parameter, value: Any) -> Any:
        return self.stretch(parameter, value - self.shift * parameter.shifts, -1)

    def constants(self, model: Model, known: Values) -> Values:
        return {name: self.inward(model[name], value) for name, value in known.items()}

    def outward(self, parameter: Parameter, value: Any) -> Any:
        return self.stretch(parameter, value) + self.shift * parameter.shifts


def centre_and_size(model: Model, x: Any) -> tuple[Any, Any]:
    """Of sorted data, or of each row: a spread if the origin can move, and else a magnitude."""
    low, centre, high = (x[..., x.shape[-1] * i // 4] for i in (1, 2, 3))
    return centre, high / 2 - low / 2 if model.movable else np.abs(centre)


def spans_far(sample: Any) -> Any:
    """For each row, if there are several."""
    return (sample.min > 0) & (sample.max > sample.min * 2.0**FAR)
