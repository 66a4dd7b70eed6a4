"""Draws, moments and quantiles for the forms that a density among arrays can be shown to have.

The arguments of a shape may have a leading axis, with one value for each draw.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
import scipy.special as sc

from ..distribution import Distribution
from ..errors import NoSolutionError
from ..interval import Interval
from .linear import cholesky, diagonal, diagonal_of, inverse, outer, squared, times, total

__all__ = [
    "Dirichlet", "Elliptical", "Exponentials", "Gaussian", "Independent", "InverseWishart",
    "Multinomial", "Polya", "Wishart",
]  # fmt: skip


def _none(what: str) -> NoSolutionError:
    return NoSolutionError(f"No {what} is derived for this distribution. Estimate it from draws.")


class Shape(ABC):
    @abstractmethod
    def draws(self, count: int, rng: Any) -> Any: ...

    def mean(self) -> Any:
        raise _none("mean")

    def cov(self) -> Any:
        raise _none("covariance matrix")

    def var(self) -> Any:
        return diagonal_of(self.cov())

    def quantile(self, q: float) -> Any:
        raise _none("quantile")


@dataclass(frozen=True)
class Gaussian(Shape):
    """The log-density is −q/2, where q = (x − centre)ᵀ·spread⁻¹·(x − centre)."""

    centre: Any
    spread: Any

    def _standard(self, count: int, rng: Any) -> Any:
        return rng.standard_normal((count, self.spread.shape[-1], 1))

    def _standard_quantile(self, q: float) -> float:
        return float(sc.ndtri(q))

    def draws(self, count: int, rng: Any) -> Any:
        return self.centre + times(cholesky(self.spread), self._standard(count, rng))

    def mean(self) -> Any:
        return self.centre + np.zeros((len(self.spread), 1))

    def cov(self) -> Any:
        return self.spread.copy()

    def quantile(self, q: float) -> Any:
        return self.centre + np.sqrt(diagonal_of(self.spread)) * self._standard_quantile(q)


@dataclass(frozen=True)
class Elliptical(Gaussian):
    """The log-density is level(q): a radius from its own distribution, in a uniform direction."""

    level: Callable[[Any], Any]

    @cached_property
    def _q(self) -> Distribution:
        size = self.spread.shape[-1]

        def level(q: Any) -> Any:
            return np.reshape(self.level(q), np.shape(q)) + (size / 2 - 1) * np.log(q)

        return Distribution(level, Interval(0, np.inf), [size])

    def _standard(self, count: int, rng: Any) -> Any:
        z = super()._standard(count, rng)
        return z * np.sqrt(self._q.rvs((count, 1, 1), rng) / squared(z))

    def _standard_quantile(self, q: float) -> float:
        # An entry is √q·u, where u² is Beta(1/2, (l − 1)/2). The tanh-sinh rule averages over u.
        t, size = np.arange(-112, 113) / 32, len(self.spread)
        shares = sc.expit(inner := np.pi * np.sinh(t))
        weights = shares * sc.expit(-inner) * np.pi * np.cosh(t) / 32
        squares = sc.betaincinv(0.5, (size - 1) / 2, shares) if size > 1 else np.ones(len(t))

        def excess(z: float) -> float:
            return float(weights @ self._q.sf(z * z / squares)) / 2 - min(q, 1 - q)

        most = float(np.sqrt(self._q.ppf(max(q, 1 - q))))
        found = scipy.optimize.brentq(excess, 0, most, xtol=1e-300) if excess(0) > 0 else 0.0
        return float(np.copysign(found, q - 0.5))

    def mean(self) -> Any:
        return super().mean() + 0 * self._q.expect(np.sqrt)

    def cov(self) -> Any:
        return self.spread * self._q.mean() / len(self.spread)


@dataclass(frozen=True)
class Exponentials(Shape):
    """The logarithms of the entries have another shape."""

    logs: Shape

    def draws(self, count: int, rng: Any) -> Any:
        return np.exp(self.logs.draws(count, rng))

    def quantile(self, q: float) -> Any:
        return np.exp(self.logs.quantile(q))


@dataclass(frozen=True)
class Independent(Shape):
    """`level` gives the log-density of each entry, were it at that value."""

    level: Callable[[Any], Any]
    entries: Interval
    size: Any
    near: tuple[Any, ...]  # parameters, whose entries may be where the mass is

    @cached_property
    def _entries(self) -> list[Distribution]:
        ones = np.ones((int(self.size), 1))
        hints = np.hstack([ones, *(each * ones for each in self.near)])

        def level(i: int) -> Callable[[Any], Any]:
            return lambda x: self.level(x.reshape(-1, 1, 1) * ones)[:, i, 0].reshape(x.shape)

        return [Distribution(level(i), self.entries, list(row)) for i, row in enumerate(hints)]

    def draws(self, count: int, rng: Any) -> Any:
        return np.stack([each.rvs((count, 1), rng) for each in self._entries], 1)

    def mean(self) -> Any:
        return np.array([[each.mean()] for each in self._entries])

    def cov(self) -> Any:
        return diagonal(self.var())

    def var(self) -> Any:
        return np.array([[each.var()] for each in self._entries])

    def quantile(self, q: float) -> Any:
        return np.array([[each.ppf(q)] for each in self._entries])


class _Shares(Shape):
    """Entries with a fixed total, which vary as those of one draw among categories do."""

    @abstractmethod
    def _moments(self) -> tuple[Any, Any, Any]:
        """The mean shares, the total, and the covariance over that of one draw."""

    def mean(self) -> Any:
        shares, whole, _ = self._moments()
        return whole * shares

    def var(self) -> Any:
        shares, _, spread = self._moments()
        return spread * shares * (1 - shares)

    def cov(self) -> Any:
        shares, _, spread = self._moments()
        return spread * (diagonal(shares) - outer(shares, shares))


@dataclass(frozen=True)
class Dirichlet(_Shares):
    """The log-density is Σ (αᵢ − 1)·ln xᵢ."""

    alpha: Any

    def draws(self, count: int, rng: Any) -> Any:
        return rng.dirichlet(self.alpha[:, 0], count)[..., None]

    def _moments(self) -> tuple[Any, Any, Any]:
        return self.alpha / total(self.alpha), 1, 1 / (total(self.alpha) + 1)

    def quantile(self, q: float) -> Any:
        return sc.betaincinv(self.alpha, total(self.alpha) - self.alpha, q)


@dataclass(frozen=True)
class Multinomial(_Shares):
    """The log-density is Σ xᵢ·ln pᵢ − ln xᵢ!."""

    n: Any
    p: Any

    def draws(self, count: int, rng: Any) -> Any:
        return rng.multinomial(int(self.n), self.p[:, 0], count)[..., None]

    def _moments(self) -> tuple[Any, Any, Any]:
        return self.p, self.n, self.n


@dataclass(frozen=True)
class Polya(_Shares):
    """The log-density is Σ ln Γ(xᵢ + αᵢ) − ln xᵢ!."""

    n: Any
    alpha: Any

    def draws(self, count: int, rng: Any) -> Any:
        return rng.multinomial(int(self.n), rng.dirichlet(self.alpha[:, 0], count))[..., None]

    def _moments(self) -> tuple[Any, Any, Any]:
        weight = total(self.alpha)
        return self.alpha / weight, self.n, self.n * (self.n + weight) / (1 + weight)


@dataclass(frozen=True)
class Wishart(Shape):
    """The log-density is (ν − l − 1)/2·ln det x − trace(scale⁻¹·x)/2."""

    nu: Any
    scale: Any

    def _factors(self, scale: Any, count: int, rng: Any) -> Any:
        """The Cholesky factors of draws, by Bartlett's decomposition."""
        size = scale.shape[-1]
        squares = rng.chisquare(np.reshape(self.nu, (-1, 1)) - np.arange(size), (count, size))
        lower = np.tril(rng.standard_normal((count, size, size)), -1)
        return cholesky(scale) @ (lower + diagonal(np.sqrt(squares)[..., None]))

    def draws(self, count: int, rng: Any) -> Any:
        lower = self._factors(self.scale, count, rng)
        return lower @ lower.mT

    def mean(self) -> Any:
        return self.nu * self.scale

    def var(self) -> Any:
        return self.nu * (self.scale**2 + outer(own := diagonal_of(self.scale), own))

    def _on_the_diagonal(self, factor: Any) -> Any:
        return np.where(np.eye(len(self.scale)), self.scale * factor, np.nan)

    def quantile(self, q: float) -> Any:
        return self._on_the_diagonal(2 * sc.gammaincinv(self.nu / 2, q))


@dataclass(frozen=True)
class InverseWishart(Wishart):
    """The log-density is −(ν + l + 1)/2·ln det x − trace(scale·x⁻¹)/2."""

    def draws(self, count: int, rng: Any) -> Any:
        return inverse(self._factors(inverse(cholesky(self.scale)), count, rng))

    def mean(self) -> Any:
        spare = self.nu - len(self.scale)
        return self.scale / (spare - 1) if spare > 1 else self._on_the_diagonal(np.inf)

    def var(self) -> Any:
        spare, own = self.nu - len(self.scale), diagonal_of(self.scale)
        top = (spare + 1) * self.scale**2 + (spare - 1) * outer(own, own)
        found = top / (spare * (spare - 1) ** 2 * (spare - 3))
        return found if spare > 3 else np.full(top.shape, np.inf if spare > 1 else np.nan)

    def quantile(self, q: float) -> Any:
        return self._on_the_diagonal(0.5 / sc.gammainccinv((self.nu - len(self.scale) + 1) / 2, q))
