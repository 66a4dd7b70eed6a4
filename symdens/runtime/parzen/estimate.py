"""A density estimate from a sample, with SciPy's method names."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from ..errors import DataError, NoSolutionError
from ..inputs import as_floats
from . import mirrors, pieces
from .inputs import bandwidths, checked_bounds, observed
from .kernel import Kernel
from .sums import FINEST, log_sums, sums
from .windows import Windows

MOST_GRID = 10**8


@np.errstate(all="ignore")
def smooth(kernel: Kernel, data: Any, h: Any, tol: Any, weights: Any, bounds: Any) -> Parzen:
    if not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise DataError(f"tol is {tol!r:.40}, but is a share of the peak: from 0 to below 1.")
    windows, flat = observed(kernel, data, weights)
    limits = None if bounds is None else checked_bounds(bounds, windows)
    windows.h[:, 0] = bandwidths(windows, h)
    return Parzen(windows, flat, float(tol), limits)


class Parzen:
    """p̂(x) = Σ wᵢφ((xᵢ − x)/h)/hˡ, reflected in the `bounds` if there are any.

    From a flat sample, every entry of an argument is a point. From rows, its last axis is one.
    """

    def __init__(self, windows: Windows, flat: bool, tol: float, bounds: Any) -> None:
        self._windows, self._flat, self.tol, self.bounds = windows, flat, tol, bounds
        self.h, self.n = self._outward(windows.h[:, 0].copy()), windows.size

    def __repr__(self) -> str:
        return f"Parzen(kernel={self._windows.kernel.name!r}, h={self.h!r}, n={self.n})"

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw the "density" over the data, or that for several "bandwidths" `h`."""
        from ..plots import windows

        return windows.plot(self, kind, ax, options)

    def _outward(self, per_axis: Any) -> Any:
        return float(per_axis[0]) if self._flat else per_axis

    def pdf(self, x: Any) -> Any:
        """The estimate, to within `tol` of its peak."""
        return self._at(x, logarithm=False)

    def logpdf(self, x: Any) -> Any:
        """Its logarithm, to within `tol` however far out."""
        return self._at(x, logarithm=True)

    @np.errstate(all="ignore")
    def _at(self, x: Any, logarithm: bool) -> Any:
        x, h = as_floats(x), self._windows.h[:, 0]
        vectors = not self._flat and (len(h) > 1 or x.ndim > 1)
        if vectors and x.shape[-1:] != h.shape:
            raise DataError(
                f"The points have the shape {x.shape}, but each needs {len(h)} entries."
            )
        points = np.ascontiguousarray(x.reshape(-1, len(h)).T)
        inside = np.isfinite(points).all(0)
        if self.bounds is not None:
            inside &= ((points >= self.bounds[:, :1]) & (points <= self.bounds[:, 1:])).all(0)
        if inside.size and inside.all():
            found = self._inside(points, logarithm)
        else:
            found = np.where(np.isnan(points).any(0), np.nan, -np.inf if logarithm else 0)
            if inside.any():
                found[inside] = self._inside(points[:, inside], logarithm)
        return found.reshape(x.shape[: x.ndim - vectors])[()]

    def _inside(self, points: Any, logarithm: bool) -> Any:
        windows, tol, bounds = self._windows, self.tol, self.bounds
        h = windows.h[:, 0]
        # In many dimensions or odd units, a part of the result may be beyond the range of floats.
        extent = np.abs(np.log(h)).sum() + len(h) * abs(np.log(windows.kernel.height))
        relative = logarithm or tol < 100 * FINEST or len(h) > 20 or extent > 600
        if bounds is None:
            found = (log_sums if relative else sums)(windows, points, tol)
        else:
            summed = mirrors.log_reflected if relative else mirrors.reflected
            found = summed(windows, bounds, points, tol)
        if not relative:
            for each in h:
                found /= each
            return found
        found = found - np.log(h).sum()
        return found if logarithm else np.exp(found)

    def grid(self, size: Any = None) -> tuple[Any, Any]:
        """Evenly spaced axes that hold nearly all the mass, and the estimate at their crossings.

        `size` is the number of points on each axis. For a flat sample the one axis is an array.
        """
        rank, (low, high) = len(self._windows.h), self._span(1e-4)
        sizes = np.ravel({1: 1024, 2: 256}.get(rank, 32) if size is None else size)
        if sizes.dtype.kind not in "iu" or len(sizes) not in (1, rank) or sizes.min() < 2:
            raise DataError(
                f"size is {size!r:.40}, but is a whole number from 2, or one for each axis."
            )
        if prod(counts := np.broadcast_to(sizes, rank).tolist()) > MOST_GRID:
            raise DataError(f"A grid has at most {MOST_GRID:.0e} points. Give a smaller size.")
        axes = [np.linspace(*each) for each in zip(low, high, counts, strict=True)]
        if self._flat:
            return axes[0], self.pdf(axes[0])
        return axes, self.pdf(np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1))

    def _span(self, share: float) -> tuple[Any, Any]:
        """For each axis, ends beyond which each window has at most this share of its mass."""
        windows = self._windows
        law = windows.kernel.law
        ends = [
            end if np.isfinite(end) else law.ppf(q)
            for end, q in ((law.support.lo, share), (law.support.hi, 1 - share))
        ]
        span = np.hstack(
            [windows.box[0] - windows.h * ends[1], windows.box[1] - windows.h * ends[0]]
        )
        if self.bounds is not None:
            beyond = np.maximum((self.bounds - span) * [1, -1], 0)[:, ::-1]  # what is reflected
            mirror = np.where(beyond > 0, self.bounds[:, ::-1] + beyond * [-1, 1], span)
            span = np.column_stack([np.minimum(span, mirror)[:, 0], np.maximum(span, mirror)[:, 1]])
            span = np.clip(span, self.bounds[:, :1], self.bounds[:, 1:])
        return span[:, 0], span[:, 1]

    @np.errstate(all="ignore")
    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Draws, after the axes of `size`. `random_state` is what `np.random.default_rng` takes."""
        windows, rng = self._windows, np.random.default_rng(random_state)
        outer = () if size is None else tuple(np.atleast_1d(size))
        shares = None if windows.weights is None else windows.weights * windows.unit
        x = windows.data[:, rng.choice(self.n, prod(outer), p=shares)]
        x -= windows.h * windows.kernel.law.rvs(x.shape, rng)
        if self.bounds is not None:
            x = np.array(
                [mirrors.folded(row, *ends) for row, ends in zip(x, self.bounds, strict=True)]
            )
        return x.T.reshape(outer if self._flat else (*outer, len(x)))[()]

    def _one_axis(self, what: str) -> None:
        if len(self._windows.h) > 1:
            raise NoSolutionError(f"{what} is computed in one dimension only. Use draws from rvs.")

    @np.errstate(all="ignore")
    def cdf(self, x: Any) -> Any:
        """P(X ≤ x), to within about 1e-13."""
        self._one_axis("The cdf")
        x = as_floats(x)
        if self.bounds is None:
            return np.clip(self._below(x), 0, 1)[()]
        (lo, hi), finite = self.bounds[0], np.isfinite(x)
        inside = np.clip(np.where(finite, x, 0), lo, hi).ravel()
        blocks = mirrors.stretches(self._windows, lo, hi, inside)
        found = np.concatenate([np.diff(self._below(ends), axis=0)[0].sum(0) for ends in blocks])
        found = found.reshape(x.shape)
        return np.select([np.isnan(x), x >= hi, x <= lo], [np.nan, 1, 0], np.clip(found, 0, 1))[()]

    def _below(self, x: Any) -> Any:
        """The cdf without bounds."""
        windows, finite = self._windows, np.isfinite(x)
        found, own = np.array(np.heaviside(x, 0)), x[finite]
        if own.size * self.n > 20_000 and (parts := pieces.pieces_of(windows.kernel, FINEST)):
            found[finite] = pieces.masses(windows, parts, own)
        elif own.size:
            blocks = np.array_split(own, min(own.size * self.n // 2**16 + 1, own.size))
            above = (windows.kernel.law.sf((windows.data - b[:, None]) / windows.h) for b in blocks)
            found[finite] = np.concatenate([np.average(a, 1, windows.weights) for a in above])
        return found

    @np.errstate(all="ignore")
    def ppf(self, q: Any) -> Any:
        """The least x with cdf(x) ≥ q."""
        from scipy.optimize.elementwise import find_root  # slow to import

        self._one_axis("The ppf")
        q = as_floats(q)
        found = np.select([q == 0, q == 1], [end[0] for end in self._span(0)], np.nan)
        if (inner := (q > 0) & (q < 1)).any():
            own = q[inner]
            if (tail := min(own.min(), 1 - own.max())) < 0.99e-12:
                raise NoSolutionError(
                    f"q is {tail:.3g} from 0 or 1, but the cdf is right to about 1e-13 only. "
                    "Keep q between 1e-12 and 1 - 1e-12."
                )
            low, high = self._span(tail / 4)
            ends = np.nextafter([low[0], high[0]], [-np.inf, np.inf])  # h may be lost in rounding

            def excess(x: Any, q: Any) -> Any:  # on a plateau of the cdf, its left end is wanted
                return self.cdf(x) - q + 1e-14

            found[inner] = find_root(
                excess, tuple(ends), args=(own,), tolerances={"xatol": 2e-323}
            ).x
        return found[()]

    @np.errstate(all="ignore")
    def mean(self) -> Any:
        """NaN or ±inf where the kernel has none."""
        windows = self._windows
        if self.bounds is not None:
            return self._of_each_axis(lambda one: one._expect(lambda u, _: u), 1)
        return self._outward((windows.mean - windows.h * windows.kernel.constants()[0])[:, 0])

    @np.errstate(all="ignore")
    def var(self) -> Any:
        """The variance on each axis."""
        deviation = self.std()
        return deviation * deviation

    @np.errstate(all="ignore")
    def std(self) -> Any:
        windows = self._windows
        if self.bounds is not None:

            def deviation(one: Parzen) -> Any:
                mean = one._expect(lambda u, _: u)
                return np.sqrt(one._expect(lambda u, _: (u - mean) ** 2))

            return self._of_each_axis(deviation, 0)
        first, second, _ = windows.kernel.constants()
        own = windows.kernel.law.std() if first and second < np.inf else np.sqrt(float(second))
        gaps = windows.data - windows.mean
        unit = np.maximum(np.abs(gaps).max(1, keepdims=True), windows.h)  # squares may overflow
        gaps /= unit
        gaps -= np.average(gaps, 1, windows.weights, keepdims=True)
        spread = unit[:, 0] * np.sqrt(np.average(gaps**2, 1, windows.weights))
        return self._outward(np.hypot(spread, windows.h[:, 0] * own))

    def entropy(self) -> float:
        """−∫ p̂ ln p̂, in one dimension."""
        self._one_axis("The entropy")
        own = self._standard(0)._expect(lambda _, p: -np.log(np.where(p > 0, p, 1)))
        return own + float(np.log(self._windows.h[0, 0]))

    @np.errstate(all="ignore")
    def _standard(self, axis: int) -> Parzen:
        """The estimate on one axis, measured from the mean of the data in units of h."""
        windows = self._windows
        centre, h = windows.mean[axis], windows.h[axis]
        own = replace(windows, data=(windows.data[[axis]] - centre) / h, h=np.ones((1, 1)))
        bounds = None if self.bounds is None else (self.bounds[[axis]] - centre) / h
        return Parzen(own, True, 1e-12, bounds)

    def _of_each_axis(self, result: Any, shift: int) -> Any:
        """A length or, with a `shift` of 1, a place that is found from each standard estimate."""
        windows = self._windows
        found = np.array([result(self._standard(j)) for j in range(len(windows.h))])
        return self._outward(found * windows.h[:, 0] + shift * windows.mean[:, 0])

    @np.errstate(all="ignore")
    def _expect(self, function: Any) -> float:
        """∫ function(u, p̂)·p̂ if h is 1, by a Gauss rule between the ends of the windows' pieces."""
        windows, kernel = self._windows, self._windows.kernel
        parts = pieces.pieces_of(kernel, 1e-12)
        if parts is None or max(map(abs, kernel.reach(1e-12))) > 1e3 * kernel.core:
            raise NoSolutionError(
                "That needs a kernel with short tails and few kinks. Use draws from rvs."
            )
        if not np.abs(windows.box).max() < 1e10 * kernel.core:
            raise NoSolutionError(
                "The data span too many bandwidths for floats to integrate the estimate. "
                "Remove the outliers, or take a larger h."
            )
        step = kernel.core / 4
        lattice = np.arange(parts[0].lo, parts[-1].hi + step, step)
        cells = np.unique(np.round(windows.data[0] / step))
        edges = step * np.unique(np.round(cells[:, None] - lattice / step))
        edges = np.concatenate([edges, (windows.data.T - np.array(kernel.edges)).ravel()])
        if self.bounds is not None:
            edges = np.append(
                mirrors.folded(edges, *self.bounds[0]), self.bounds[np.isfinite(self.bounds)]
            )
        edges, (t, weights) = np.unique(edges), legendre.leggauss(8 if len(edges) < 1e5 else 3)
        half = np.diff(edges)[:, None] / 2
        x = edges[:-1, None] + half * (t + 1)
        p = self.pdf(x)
        return float(np.average(function(x, p), weights=p * half * weights))
