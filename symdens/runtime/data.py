"""Turn what the caller passed into a sample, or say what is wrong with it."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arithmetic import FLOAT, Values, arguments
from .coordinates import bounded
from .errors import DataError
from .interval import Interval
from .model import Model
from .sample import Sample

TALLY_FROM = 256


def as_floats(data: Any) -> NDArray[np.float64]:
    """The data as float64 of any shape, with NaN for what is missing; no copy if none is needed."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, as_floats(data.data))
    if hasattr(data, "__next__"):
        data = list(data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError("The data's rows differ in length. Give them all one shape.") from None
    if array.dtype.kind not in "biuf":
        for i, item in enumerate(np.asarray(data, dtype=object).flat):
            number = isinstance(item, Number) and not isinstance(item, complex)
            if not (number or item is None) or array.dtype.kind in "mM":
                raise DataError(f"data[{i}] is {item!r:.60}, which is not a real number.")
    try:
        return array.astype(float, copy=False)
    except OverflowError:
        raise DataError("The data hold a number past 1.8e308. Change their units.") from None


def as_sample(data: Any, empty: bool = False) -> Sample:
    """The data as a sample, whose values are not yet checked."""
    x = as_floats(data)
    if x.ndim == 2 and x.shape[1] == 1:
        x = x[:, 0]
    if x.ndim != 1:
        raise DataError(f"The data have shape {x.shape}. Pass one flat sequence of numbers.")
    if not (x.size or empty):
        raise DataError("The data are empty. Pass at least one observation.")
    return Sample(x)


def checked(sample: Sample, support: Interval, family: str, variable: str) -> Sample:
    """The sample, if every value is in the support; many integers come back as a tally."""
    x = sample.points
    inside = support.contains(sample.min) and support.contains(sample.max)
    if inside and support.integer:
        if x.size >= TALLY_FROM:
            sample = sample.tallied()
        inside = bool((sample.points == np.floor(sample.points)).all())
    if inside:
        return sample
    bad = np.flatnonzero(~support.contains(x))
    i, more = bad[0], f" ({len(bad)} values are at fault)" if len(bad) > 1 else ""
    if np.isnan(x[i]):
        raise DataError(f"data[{i}] is missing (NaN){more}. Remove it or fill it in.")
    if np.isinf(x[i]):
        raise DataError(f"data[{i}] is {x[i]}, but observations are finite{more}. Correct it.")
    raise DataError(
        f"data[{i}] is {repr(float(x[i])).removesuffix('.0')}, but the {family} density needs "
        f"{support.rule(variable)}{more}. Correct it, or choose a family whose support holds it."
    )


def blame_a_datum(model: Model, sample: Sample, known: Values) -> None:
    """Raise DataError if an observation lies where the density is always 0 or infinite."""
    if model.reach or any(
        set(arguments(c)).isdisjoint(model.hyper) for c in model.conditions.values()
    ):
        return
    bad = np.full(len(sample.points), True)
    for u in (-0.37, 0.61):
        params = known | {p.name: bounded(p.domain, u, FLOAT)[0] for p in model.unknowns}
        support = FLOAT.call(model.support, params)
        places = [
            support.lo,
            support.hi,
            *(FLOAT.call(model.breaks, params) if model.breaks else ()),
        ]
        level = FLOAT.call(model.log_density, params | {model.variable: np.array(places, float)})
        bad &= np.isin(sample.points, np.array(places)[np.isinf(level + np.zeros(len(places)))])
    if bad.any():
        raise DataError(
            f"data[{bad.argmax()}] is {sample.points[bad.argmax()]:.15g}, where the {model.name} "
            "density is 0 or infinite. Correct it, or choose another family."
        ) from None
