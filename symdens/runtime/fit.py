"""Maximise a model's likelihood for given data, or say why it has no maximum."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import log

import numpy as np

from .arithmetic import Values
from .careful import careful, runaway
from .data import blame_a_datum, checked
from .errors import NoSolutionError
from .estimate import TIE, Estimate, Runaway
from .interval import Interval
from .model import Model
from .newton import Peak
from .outcome import no_maximum, report
from .quick import quick
from .result import Fit, ScalarDetails
from .sample import Sample
from .search import search
from .spikes import spike
from .surface import Surface
from .units import Units
from .valleys import beyond

_LINE, _AS_GIVEN = Interval(), Units()


def fitted(model: Model, raw: Sample, known: Values) -> Fit:
    """The maximum of the likelihood, times the prior if there is one, given the constants.

    The caller silences NumPy.
    """
    reach = model.extent(known)
    costly = raw.short or model.terms or raw.weights is not None or raw.is_checked
    again = None if costly else lambda: fitted(model, replace(raw), known)
    # On the whole line only NaN and ±inf can be at fault, and a formula's sums would show them.
    unchecked = reach == _LINE and not (model.iterated or model.median)
    if unchecked and (found := quick(Surface(model, raw, known), None)):
        return report(ScalarDetails(model, found, _AS_GIVEN, known, raw.size), None, raw, again)
    sample = checked(raw, reach, model.label, model.variable)
    units = _AS_GIVEN if model.log_prior else Units.choose(model, sample)  # a prior has its own
    try:
        units, found, higher = _best_anywhere(model, sample, known, units)
        if found:
            return report(ScalarDetails(model, found, units, known, raw.size), higher, raw, again)
        assert higher
        raise NoSolutionError(no_maximum(model, higher, units))
    except NoSolutionError:
        blame_a_datum(model, raw, known)
        raise


def _surface(model: Model, sample: Sample, known: Values, units: Units) -> Surface:
    return Surface(model, units.view(sample), units.constants(model, known))


def _best_anywhere(
    model: Model, sample: Sample, known: Values, units: Units
) -> tuple[Units, Estimate | None, Runaway | None]:
    """A search sees some decades around its unit, and data may span hundreds."""
    found, higher = _best(_surface(model, sample, known, units))
    for other in units.others(model, sample):
        there = _surface(model, sample, known, other)
        events = 1 if sample.events is None else sample.mean(lambda _, event: event)
        rise = events * (other.exponent - units.exponent) * log(2)  # of every height, over there
        least = rise + 1e-6 + (found.height if found else -np.inf)
        if not any(p.value > least and (p.converged or not higher) for p in search(there)):
            continue
        with suppress(NoSolutionError):
            top, endless = _best(there)
            if top and top.height > least:
                units, other, rise, found = other, units, -rise, top
                higher, endless = endless, higher
            if endless and not higher and (not found or endless.height - rise > found.height + TIE):
                ends = endless.heading.items()
                heading = {n: units.inward(model[n], other.outward(model[n], v)) for n, v in ends}
                higher = Runaway(endless.height - rise, heading, endless.stalled)
    return units, found, higher


def _best(surface: Surface) -> tuple[Estimate | None, Runaway | None]:
    """The highest maximum, and an ascent with no end if that went higher."""
    best, higher = _highest(surface, search(surface) if surface.model.iterated else [])
    if best and not _is_above(higher, best) and (peaks := beyond(surface, best)):
        try:
            other, higher = _highest(surface, peaks)
        except NoSolutionError:
            other, higher = None, runaway(surface, peaks[0])
        best = other if other and other.height > best.height else best
    if best:
        higher = _pole(surface, best) or spike(surface, best) or higher
        higher = higher if _is_above(higher, best) else None
    return best, higher


def _is_above(higher: Runaway | None, best: Estimate) -> bool:
    return higher is not None and higher.height > best.height + TIE


def _highest(
    surface: Surface, peaks: Sequence[Peak | None]
) -> tuple[Estimate | None, Runaway | None]:
    best: Estimate | None = None
    higher = None
    for peak in peaks or [None]:
        settled = peak.converged if peak else not surface.model.iterated
        # Rounding may have put a peak first, so those that look higher than it proved get a turn.
        if (higher and not settled) or (best and peak and _is_below(peak, best)):
            continue
        try:
            found = (quick(surface, peak) if settled else None) or careful(surface, peak)
        except NoSolutionError:
            if best:
                continue
            raise
        found = _on_an_open_end(surface.model, found) or found
        if not isinstance(found, Estimate):
            higher = higher or found
        elif not best or found.height > best.height:
            best = found
    return best, higher


def _on_an_open_end(model: Model, found: Estimate | Runaway) -> Runaway | None:
    """A range that the data narrow is closed, even where the domain's open end is the nearer."""
    edges = {n: float(found.params[n]) for n in found.edges} if isinstance(found, Estimate) else {}
    heading = {n: value for n, value in edges.items() if not model[n].domain.contains(value)}
    return Runaway(found.height, heading) if heading else None


def _is_below(peak: Peak, best: Estimate) -> bool:
    return not peak.converged or peak.value <= best.height + 1e-9 * (1 + abs(best.height))


def _pole(surface: Surface, found: Estimate) -> Runaway | None:
    """An inner point at which the prior is infinite and the likelihood is not 0."""
    if not (model := surface.model).log_prior:
        return None
    for name, places in surface.call(model.landmarks, surface.fixed).items():
        for place in places if name in model.iterated else ():
            point = {n: np.float64(place if n == name else found.params[n]) for n in model.iterated}
            if surface.height(values := surface.values(point)) == np.inf and surface.feasible(
                values
            ):
                return Runaway(np.inf, {name: float(place)})
    return None
