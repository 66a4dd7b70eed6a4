"""Turn the caller's data into a sample, or say what is wrong with them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values, arguments
from .coordinates import bounded
from .errors import DataError
from .inputs import Columns, Options, Places, as_floats, columns, empty
from .interval import Interval
from .model import Model
from .sample import Sample

TALLY_FROM = 256


def as_column(data: Any) -> Any:
    """The data as one flat array of floats."""
    x = as_floats(data)
    if x.ndim == 2 and x.shape[1] == 1:
        x = x[:, 0]
    if x.ndim != 1:
        raise DataError(
            f"The data have shape {x.shape}. Pass one flat sequence of numbers; or, for a fit to "
            "each row, axis=1."
        )
    return x


def as_sample(data: Any, options: Options | None = None, may_be_empty: bool = False) -> Sample:
    """The data as a sample, whose values are not yet checked."""
    x = as_column(data)
    sample = sample_of(columns(x, options)) if options else Sample(x)
    if not (len(sample.points) or may_be_empty):
        raise empty(sample.places)
    return sample


def sample_of(found: Columns) -> Sample:
    censored = found.others.get("right_censored")
    events = None if censored is None else 1 - censored
    return Sample(found.x, found.others.get("weights"), events=events, places=found.places)


def checked(sample: Sample, support: Interval, family: str, variable: str) -> Sample:
    """The sample, if every value is in the support; many integers come back as a tally."""
    if sample.is_checked:
        return sample
    x, places = sample.points, sample.places
    inside = support.contains(sample.min) and support.contains(sample.max)
    if inside and support.integer:
        if x.size >= TALLY_FROM and sample.events is None:
            sample = sample.tallied()
        inside = bool((sample.points == np.floor(sample.points)).all())
    if not inside:
        raise outside(x, places, support, family, variable)
    return sample


def outside(x: Any, places: Places, support: Interval, family: str, variable: str) -> DataError:
    """The error for the first value that is not in the support."""
    bad = np.flatnonzero(~support.contains(x))
    value, where = x[bad[0]], f"data[{places(bad[0])}]"
    more = f" ({len(bad)} values are at fault)" if len(bad) > 1 else ""
    if np.isnan(value):
        return DataError(f'{where} is missing (NaN){more}. Fill it in, or pass nan_policy="omit".')
    if np.isinf(value):
        return DataError(f"{where} is {value}, but observations are finite{more}. Correct it.")
    return DataError(
        f"{where} is {repr(float(value)).removesuffix('.0')}, but the {family} density needs "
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
        where = "…" if sample.is_checked else sample.places(int(bad.argmax()))
        raise DataError(
            f"data[{where}] is {sample.points[bad.argmax()]:.15g}, where the {model.name} "
            "density is 0 or infinite. Correct it, or choose another family."
        ) from None
