"""A distribution of vectors or matrices, with SciPy's method names."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import Any, NoReturn

import numpy as np

from ..arithmetic import FLOAT, Formula, Values
from ..errors import DataError, NoSolutionError
from ..inputs import as_floats
from ..observed import Observed
from .rows import Rows
from .shapes import Shape
from .space import Space


class Distribution:
    """The density always; draws and moments where its form has a `sampler`."""

    _data: Observed | None = None  # what it was fitted to

    def __init__(
        self,
        variable: str,
        support: Space,
        log_density: Formula,
        sampler: Formula | None,
        values: Values,
    ) -> None:
        self.support, self._values = support, values
        self._variable, self._log_density, self._sampler = variable, log_density, sampler
        self.recipe: tuple[Any, ...] = ()  # a function and its arguments that make this again

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.recipe or super().__reduce_ex__(protocol)

    @np.errstate(all="ignore")
    def logpdf(self, x: Any) -> Any:
        """At each point; the last axes of `x` are those of one. It is -inf outside the support."""
        x, support = as_floats(x), self.support
        outer = x.shape[: max(x.ndim - len(support.shape), 0)]
        if x.shape[len(outer) :] != support.shape:
            raise DataError(
                f"The points have the shape {x.shape}, but each needs the shape {support.shape}."
            )

        def levels(block: Any) -> Any:
            at = self._values | {self._variable: support.exact(block)}
            found = np.ravel(FLOAT.call(self._log_density, at) + np.zeros((len(block), 1, 1)))
            if support.free and np.isfinite(found).all():
                return found
            missing = np.isnan(block).any((1, 2))
            return np.select(
                [missing, support.holds(block)], [np.nan, np.fmax(found, -np.inf)], -np.inf
            )

        stack = support.inward(x.reshape(prod(outer), *map(int, support.shape)))
        return np.concatenate(Rows(stack).each(levels)).reshape(outer)[()]

    def pdf(self, x: Any) -> Any:
        """The density, or the mass on integers."""
        return np.exp(self.logpdf(x))

    @cached_property
    def _shape(self) -> Shape:
        if self._sampler is None:
            raise NoSolutionError(
                "This density has none of the forms from which draws and moments are derived, such "
                "as a function of one quadratic form. Use its logpdf with a sampler of your own."
            )
        shape: Shape = FLOAT.call(self._sampler, self._values)
        return shape

    @np.errstate(all="ignore")
    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Draws, after the axes of `size`. `random_state` is what `np.random.default_rng` takes."""
        outer = () if size is None else tuple(np.atleast_1d(size))
        draws = self._shape.draws(prod(outer), np.random.default_rng(random_state))
        return draws.reshape(outer + self.support.shape)

    @np.errstate(all="ignore")
    def mean(self) -> Any:
        """NaN or ±inf where it does not exist."""
        return self.support.outward(self._shape.mean())

    @np.errstate(all="ignore")
    def var(self) -> Any:
        """The variance of each entry."""
        return self.support.outward(self._shape.var())

    def std(self) -> Any:
        return np.sqrt(self.var())

    @np.errstate(all="ignore")
    def cov(self) -> Any:
        """The covariance matrix of a vector."""
        return self._shape.cov()

    @np.errstate(all="ignore")
    def quantile(self, q: float) -> Any:
        """That of each entry on its own; NaN off the diagonal of a matrix."""
        return self.support.outward(self._shape.quantile(q))

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw each entry's "density", "cdf" or "qq", or a "contour"; return the axes."""
        from ..plots import laws

        return laws.plot(self, kind, ax, options)

    def cdf(self, _: Any) -> NoReturn:
        raise NoSolutionError("An array has no cdf or ppf here. Use quantile(q), or count draws.")

    ppf = cdf
