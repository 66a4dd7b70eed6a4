"""Send a caller's fit on its way: to one sample, to groups, or to censored observations."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from . import censored
from .arithmetic import Values
from .chunks import read
from .fit import fitted
from .groups import Grouping
from .inputs import CENSORING, GROUPING, PLAIN, Options, split
from .model import Model
from .regions import Regions
from .result import Fit
from .together import together


@np.errstate(all="ignore")
def maximise(model: Model, data: Any, given: Mapping[str, Any]) -> Any:
    """The `Fit` of a sample; or with `by` or `axis`, the `Fits` of its groups."""
    allowed = (*PLAIN, *GROUPING, *CENSORING * model.censored) if given else ()
    options, given = split(given, allowed, "This estimator")
    known = model.accept(given, model.known) if given or model.known else {}
    if not (options or model.censored):
        return fitted(model, read(model, known, data, options), known)
    options = censored.with_start(model, known, options) if model.censored else options
    flat = "axis" in options and np.ndim(data) == 1 and options["axis"] in (0, -1)
    if "by" not in options and ("axis" not in options or flat):
        return _one(model, known, data, options)
    groups = Grouping.of(data, options)
    if model.censored:
        Regions.of(model, known, groups.columns)  # for its errors, which give positions
    by_formulas = not model.censored or censored.has_formulas(model, options)
    many = partial(together, model, known, not model.censored) if by_formulas else None
    return groups.fit(model, partial(_one, model, known), many)


@np.errstate(all="ignore")
def _one(model: Model, known: Values, data: Any, options: Options) -> Fit:
    if model.censored:
        return censored.maximise(model, known, data, options)
    return fitted(
        model, read(model, known, data, {k: options[k] for k in PLAIN if k in options}), known
    )
