"""A model's work on single numbers, traced when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Arithmetic, Formula, Values, arguments
from .coordinates import bounded, is_line
from .estimate import square
from .interval import Interval
from .model import Model
from .sample import Log, Term, mean_log
from .small import dot, inverse
from .surface import Surface
from .traced import Compiled, Node, opaque, trace
from .tracked import ROUNDING, UNDERFLOW, Tracked, parts, track

POINTS = 8  # on which a compiled audit measures the rounding of a term
MARGIN = 2  # on those measures, since they are few
_PLAIN = Arithmetic(lambda value: value, {n: opaque(f) for n, f in FLOAT.names.items()})
_TRACKED = Arithmetic(
    lambda value: value if isinstance(value, Tracked) else Tracked(value, 0.0),
    {name: track(each) for name, each in _PLAIN.names.items()},
)


@dataclass
class _Few:
    """Stands where a sample does: some observations one by one, and the extremes of them all."""

    min: Any
    max: Any
    size: Any = 1
    middle: Sequence[Any] = ()
    seen: Sequence[tuple[Any, ...]] = ()
    arithmetic: Arithmetic = _PLAIN

    @property
    def origin(self) -> _Few:
        return self

    @property
    def probe(self) -> _Few:
        low, high, *middle = map(_TRACKED.number, (self.min, self.max, *self.middle))
        seen = [(_TRACKED.number(x), *event) for x, *event in self.seen]
        return _Few(low, high, self.size, middle, seen, _TRACKED)

    def statistics(self, formula: Formula, constants: Values) -> Any:
        return self.arithmetic.call(formula, {"sample": self, **constants})

    def median(self, term: Term) -> Any:
        return term(self.middle[0]) / 2 + term(self.middle[1]) / 2

    def means(self, terms: Callable[..., Values], _step: int = 0) -> Values:
        found = [terms(*each) for each in self.seen]
        return {name: _averaged([each[name] for each in found]) for name in found[0]}

    def mean(self, term: Term) -> Any:
        return _averaged([term(*each) for each in self.seen])

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        """The sums of squares may have been about a centre some deviations away."""
        mean, terms = self.mean(term), [parts(term(*each)) for each in self.seen]
        gaps, errors = [value - mean.value for value, _ in terms], [error for _, error in terms]
        variance = dot(gaps, gaps) / len(gaps)
        passed = dot([abs(gap) * 2 + e for gap, e in zip(gaps, errors, strict=True)], errors)
        error = passed * (MARGIN / len(gaps)) + 108 * ROUNDING * variance + MARGIN * UNDERFLOW
        return mean, Tracked(variance, error)


def _averaged(terms: list[Any]) -> Tracked:
    logs = isinstance(terms[0], Log)  # a long sum of them rounds once more, in its products
    pairs = [parts(_TRACKED.names["log"](term.argument) if logs else term) for term in terms]
    error = sum(e for _, e in pairs) + ROUNDING * sum(abs(value) for value, _ in pairs)
    mean = sum(value for value, _ in pairs) / len(pairs)
    return Tracked(mean, error * (MARGIN / len(pairs)) + ROUNDING * logs)


Work = Callable[[Surface, Values, Values], Any]


def run(work: Work, surface: Surface, point: Values, averages: Values) -> Any:
    """`work` on an unweighted sample, compiled, with a few of its observations as the probe."""
    model, sample, fixed = surface.model, surface.sample, surface.fixed
    picks = _spread(len(sample.points))
    return _traced(work, model, tuple(fixed), tuple(point), tuple(averages))(
        *fixed.values(),
        *point.values(),
        *averages.values(),
        *((sample.min, sample.max) if model.reach else (0, 0)),
        sample.size,
        *(sample.middle if model.median else ()),
        *sample.seen(sample.points[picks]).tolist(),
        *(sample.events[picks].tolist() if model.marked else ()),
    )


@lru_cache(maxsize=64)
def _spread(count: int) -> Any:
    return np.linspace(0, count - 1, POINTS).round().astype(np.intp)


@lru_cache(maxsize=256)
def _traced(work: Work, model: Model, *names: tuple[str, ...]) -> Compiled:
    def unpacked(*numbers: Any) -> Any:
        rest = iter(numbers)
        fixed, point, averages = ({name: next(rest) for name in some} for some in names)
        low, high, size, *middle = (next(rest) for _ in range(3 + 2 * model.median))
        x, events = ([next(rest) for _ in range(POINTS * on)] for on in (1, model.marked))
        few: Any = _Few(low, high, size, middle, [*zip(x, *[events] * model.marked, strict=True)])
        return work(Surface(model, few, {n: fixed[n] for n in model.known}, fixed), point, averages)

    return trace(
        unpacked, sum(map(len, names)) + 3 + 2 * model.median + POINTS * (1 + model.marked)
    )


@lru_cache(maxsize=256)
def placing(box: tuple[Interval, ...], spans: tuple[float, ...]) -> Compiled:
    """From coordinates on the whole line to the unknowns."""
    return trace(lambda *u: [each[0] for each in _placed(box, spans, u)], len(box))


def _placed(box: Sequence[Interval], spans: Sequence[float], u: Any) -> list[tuple[Any, ...]]:
    found = zip((bounded(d, v, _PLAIN) for d, v in zip(box, u, strict=True)), spans, strict=True)
    return [(theta * span, slope * span, bend) for (theta, slope, bend), span in found]


@lru_cache(maxsize=256)
def looking(
    model: Model, box: tuple[Interval, ...], spans: tuple[float, ...], names: tuple[str, ...]
) -> Compiled:
    """A function of the coordinates, the sample's extremes, and the values of these names.

    It gives the height, or −inf if that is not feasible; whether the surface is concave there; a
    step uphill; its gain; its longest part; and the largest share of a coordinate that it is.
    """

    def run(*numbers: Any) -> Any:
        theta, slope, bend = zip(*_placed(box, spans, numbers[: len(box)]), strict=True)
        low, high, *rest = numbers[len(box) :]
        values = dict(zip((*model.iterated, *names), (*theta, *rest), strict=True))
        surface = Surface(model, _Few(low, high), {}, values)  # type: ignore[arg-type]
        values = values | surface.call(model.solution, values)
        assert model.equations
        first, second = surface.call(model.equations, values)
        size, second = range(len(box)), square(second, range(len(box)))
        pull = [first[i] * slope[i] for i in size]
        firm = [[-second[i][j] * (slope[i] * slope[j]) for j in size] for i in size]
        for i in size:
            firm[i][i] = firm[i][i] - first[i] * bend[i]
        compliance, concave = inverse(firm)
        step = [
            np.where(concave, dot(compliance[i], pull), pull[i] / (abs(firm[i][i]) + abs(pull[i])))
            for i in size
        ]
        scales = [
            np.maximum(abs(u), 1) if is_line(d) else 1 for u, d in zip(numbers, box, strict=False)
        ]
        longest = reduce(np.maximum, map(abs, step))
        length = reduce(np.maximum, (abs(s) / scale for s, scale in zip(step, scales, strict=True)))
        height, gain = surface.height(values), dot(step, pull)
        valid = surface.feasible(values) & (height + gain < np.inf)
        return np.where(valid, height, -np.inf), concave, step, gain, longest, length

    return trace(run, 2 + len(box) + len(names))


@lru_cache(maxsize=256)
def short_means(model: Model, weighted: bool, pairwise: bool, fixed: tuple[str, ...]) -> Formula:
    """From shares that add up to 1, a short sample and what is fixed, to a function of the rest.

    It gives the terms' means, and repeats none of the work that only the observations enter.
    """
    assert model.terms
    terms, seen = model.terms, arguments(model.terms)[: 1 + model.marked]
    names = (*seen, *fixed, *model.iterated)

    def run(shares: Node, *given: Any) -> Values:
        def mean(term: Any) -> Node:
            if isinstance(term, Log) and not weighted:
                return shares.tape.call(mean_log, term.argument, shares)
            term = np.log(term.argument) if isinstance(term, Log) else term
            if not pairwise:
                return shares.tape.record("{}.dot({})", term, shares)
            total = shares.tape.call(np.add.reduce, term * shares if weighted else term)
            return total if weighted else shares.tape.record("{} * {}[0]", total, shares)

        found = _PLAIN.call(terms, dict(zip(names, given, strict=True)))
        return {name: mean(term) for name, term in found.items()}

    return trace(run, 1 + len(names), arrays=1 + len(seen) + len(fixed))


@lru_cache(maxsize=256)
def height_terms(model: Model) -> Formula | None:
    """The model's terms, less those that only its derivatives need."""
    if model.terms is None:
        return None
    terms, logs, count = _PLAIN.bind(model.terms), set[str](), 1 + model.marked
    users = (model.solution, model.mean_loglik, *model.conditions.values())
    needed = {name for formula in users for name in arguments(formula)}

    def run(*given: Any) -> Values:
        found = {name: term for name, term in terms(*given).items() if name in needed}
        logs.update(name for name, term in found.items() if isinstance(term, Log))
        return {name: term.argument if name in logs else term for name, term in found.items()}

    def pruned(*given: Any) -> Values:
        found = start(*given[:count])(*given[count:])
        return {name: Log(term) if name in logs else term for name, term in found.items()}

    start = trace(run, len(arguments(terms)), arrays=count)
    return pruned
