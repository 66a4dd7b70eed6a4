"""Statistics as exact fractions with error bounds, so that samples merge without loss."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf, isfinite
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Values, precise
from .condense import condensed
from .density import digits_for
from .model import Model
from .sample import Sample, Term
from .tracked import ROUNDING, parts, rounded

_LARGEST = 1 << 16  # a binary exponent beyond which a statistic counts as infinite


def exactly(number: Any) -> Fraction:
    """A finite float or mpmath number as a fraction; ArithmeticError for any other."""
    if isinstance(number, float | int):
        if not isfinite(number):
            raise ArithmeticError
        return Fraction(number)
    sign, mantissa, exponent, _ = number._mpf_
    if (exponent and not mantissa) or exponent > _LARGEST:
        raise ArithmeticError
    return int(-mantissa if sign else mantissa) * Fraction(2) ** max(int(exponent), -_LARGEST)


def _count(size: Any) -> int | Fraction:
    """A sum of weights, exactly."""
    return int(size) if size == int(size) else Fraction(size)


@dataclass(frozen=True)
class Entry:
    """A term's mean, minimum or maximum; or its variance, which keeps the mean as its `centre`."""

    kind: str
    value: Any
    error: float = 0.0
    centre: Entry | None = None

    def merged(self, other: Entry, share: Fraction) -> Entry:
        """With another sample's entry; that sample is this share of the two."""
        if self.kind in ("min", "max"):
            return Entry(self.kind, (min if self.kind == "min" else max)(self.value, other.value))
        value = self.value + share * (other.value - self.value)
        error = self.error + float(share) * (other.error - self.error)
        if not (self.centre and other.centre):
            return Entry(self.kind, value, error)
        gap, weight = other.centre.value - self.centre.value, share * (1 - share)
        error += 2 * abs(rounded(weight * gap)) * (self.centre.error + other.centre.error)
        return Entry("var", value + weight * gap**2, error, self.centre.merged(other.centre, share))


@dataclass(frozen=True)
class Ledger:
    """`sketch` is a few of the observations, sorted, to suggest where to look for mass."""

    size: int | Fraction
    entries: Mapping[str, Entry]
    sketch: Any
    extremes: tuple[float, float] = (inf, -inf)  # if an unknown moves the support

    @staticmethod
    def empty(model: Model, known: Values) -> Ledger:
        return Ledger(
            0, FLOAT.call(model.statistics, known | {"sample": _Reader(None)}), np.empty(0)
        )

    @staticmethod
    def of(model: Model, sample: Sample, known: Values) -> Ledger | None:
        """One pass in floats, with errors from a few points; None if a sum is not finite."""
        if sample.is_checked:  # in chunks, whose first pass took it
            return getattr(sample, "ledger", None)
        tracked = {name: TRACKED.number(value) for name, value in known.items()}
        try:
            entries = FLOAT.call(model.statistics, known | {"sample": _Reader(sample)})
        except ArithmeticError:
            return None
        errors = TRACKED.call(model.statistics, tracked | {"sample": _Auditor(sample.probe)})

        def bounded(entry: Entry, error: Any) -> Entry:
            own, centre = error if entry.centre else (error, 0.0)
            own = float(np.fmin(max(own, entry.error), inf))
            return replace(entry, error=own, centre=entry.centre and bounded(entry.centre, centre))

        entries = {name: bounded(entry, errors[name]) for name, entry in entries.items()}
        return Ledger._with(model, sample, entries)

    @staticmethod
    def careful(model: Model, sample: Sample, known: Values, reach: Any) -> Ledger | None:
        """The same in mpmath, on a Gauss rule of the data."""
        arithmetic = precise(digits_for(sample.min, sample.max, *known.values()))
        singular = [end for end in (reach.lo, reach.hi, *known.values()) if isfinite(end)]
        small = condensed(sample, arithmetic, singular, fineness=2)
        constants = {name: arithmetic.number(value) for name, value in known.items()}
        try:
            entries = arithmetic.call(model.statistics, constants | {"sample": _Reader(small)})
        except ArithmeticError:
            return None
        return Ledger._with(model, sample, entries)

    @staticmethod
    def _with(model: Model, sample: Sample, entries: Mapping[str, Entry]) -> Ledger:
        extremes = (float(sample.min), float(sample.max)) if model.reach else (inf, -inf)
        return Ledger(_count(sample.size), entries, np.sort(sample.probe.points), extremes)

    def __add__(self, other: Ledger) -> Ledger:
        if not self.size:
            return other
        share = Fraction(other.size, self.size + other.size)
        entries = {name: e.merged(other.entries[name], share) for name, e in self.entries.items()}
        both = np.sort(np.append(self.sketch, other.sketch))
        (low, high), (lower, higher) = self.extremes, other.extremes
        extremes = min(low, lower), max(high, higher)
        return Ledger(self.size + other.size, entries, both[:: len(both) // 97 + 1], extremes)

    @property
    def values(self) -> Values:
        return {"N": self.size} | {name: entry.value for name, entry in self.entries.items()}


class _Reader:
    """Stands where a generated function expects a sample, and gives entries for numbers."""

    def __init__(self, sample: Sample | None) -> None:
        self.sample = sample
        self.rounding = ROUNDING if sample and sample.arithmetic is FLOAT else 0.0

    @property
    def min(self) -> Entry:
        return Entry("min", float(self.sample.min) if self.sample else inf)

    @property
    def max(self) -> Entry:
        return Entry("max", float(self.sample.max) if self.sample else -inf)

    def _mean(self, centre: Any, offset: Any) -> Entry:
        assert self.sample
        size = float(self.sample.origin.size)  # by way of the sum, which is exact for counts
        value = exactly(centre) + exactly(offset * size) / Fraction(size)
        return Entry("mean", value, self.rounding and self.rounding * abs(offset))

    def mean(self, term: Term) -> Entry:
        return self._mean(0, self.sample.mean(term)) if self.sample else Entry("mean", Fraction())

    def mean_and_variance(self, term: Term) -> tuple[Entry, Entry]:
        if not self.sample:
            return self.mean(term), Entry("var", Fraction(), centre=self.mean(term))
        centre, offset, variance = self.sample.centred(term)
        mean, error = self._mean(centre, offset), self.rounding and self.rounding * abs(variance)
        return mean, Entry("var", max(exactly(variance), Fraction()), error, mean)


class _Auditor:
    """The same, on tracked numbers: it gives the error of each entry."""

    min = max = 0.0

    def __init__(self, probe: Sample) -> None:
        self.probe = probe

    def mean(self, term: Term) -> Any:
        return parts(self.probe.mean(term))[1]

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        _, offset, variance = (parts(each)[1] for each in self.probe.centred(term))
        return offset, (variance, offset)
