"""The information, covariance and bias of an estimator at given parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arithmetic import FLOAT, Formula, Values, precise
from .density import digits_for, distribution
from .errors import DataError, NoSolutionError
from .estimate import square
from .model import Model
from .result import Fit
from .units import Units

TOLERANCE = 1e-7  # of a result by quadrature, as a share of the sampling spread
Matrix = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Theory(Model):
    """Formulas where there are some. Quadrature takes `gradient` and `hessian` of ln p."""

    fisher: Formula | None = None  # → the lower half
    bias: Formula | None = None  # N, parameters → by unknown, the term in 1/N
    exact_bias: Formula | None = None
    no_information: str = ""  # why there is none
    no_bias: str = ""


class _Member:
    """One member of the family."""

    def __init__(self, model: Theory, given: Mapping[str, Any], n: Any = 1) -> None:
        if not (isinstance(n, Real) and 0 < float(n) < np.inf):
            raise DataError(f"N is {n!r}, but a sample has a positive size. Pass it first.")
        self.model, self.n, self.values = model, float(n), model.accept(given)
        self.names = [each.name for each in model.unknowns]
        self.arithmetic = precise(digits_for(self.n, *self.values.values()))

    def call(self, formula: Formula) -> Any:
        values = self.values | {"N": self.n}
        return self.arithmetic.call(
            formula, {k: self.arithmetic.number(v) for k, v in values.items()}
        )

    def finite(self, values: Any, what: str) -> Matrix:
        floats = np.array(values, dtype=float)
        if not np.isfinite(floats).all():
            raise NoSolutionError(
                f"The {what} of the {self.model.name} family is not finite at these values. Take "
                "parameters off the edges of their domains, or a larger N."
            )
        return floats

    def by_unknown(self, values: Mapping[str, Any], what: str) -> dict[str, float]:
        return {self.model[n].label: float(self.finite(v, what)) for n, v in values.items()}

    @cached_property
    def units(self) -> Units:
        """Those in which the mass is near 0 and about 1 wide, so that floats resolve it."""
        model = self.model
        shift = next((self.values[each.name] for each in model.parameters if each.shifts), 0.0)
        moved = {n: Units(shift).inward(model[n], v) for n, v in self.values.items()}
        low, high = distribution(model, moved).ppf([0.25, 0.75]) if model.scalable else (0, 1)
        return Units(float(shift), int(np.log2(max(abs(low), abs(high)))))

    @cached_property
    def standard(self) -> Values:
        return {n: self.units.inward(self.model[n], v) for n, v in self.values.items()}

    @cached_property
    def _law(self) -> Any:
        return distribution(self.model, self.standard)

    def _scores(self, x: Any) -> list[Any]:
        scores = FLOAT.call(self.model.gradient, self.standard | {self.model.variable: x})
        return [scores[name] + 0 * x for name in self.names]

    @cached_property
    def _sizes(self) -> Matrix:
        """Of the scores, roughly. The unknowns are measured so that these become 1."""
        x = self._law.ppf([1e-3, 0.03, 0.2, 0.45, 0.8, 0.97, 0.999])
        return np.asarray(np.abs(self._scores(x)).mean(1))

    @property
    def stretches(self) -> Matrix:
        """The units in which the unknowns are measured."""
        return np.divide([self.units.stretch(self.model[n], 1.0) for n in self.names], self._sizes)

    def expect(self, term: Formula) -> float:
        """The mean of a function of the scores and the Hessian."""
        model, sizes = self.model, self._sizes

        def at(x: Any, share: int) -> Any:
            lower = (
                FLOAT.call(model.hessian, self.standard | {model.variable: x})
                if model.hessian
                else []
            )
            lower = [
                [e / sizes[i] / sizes[j] for j, e in enumerate(r)] for i, r in enumerate(lower)
            ]
            scores = [score / size for score, size in zip(self._scores(x), sizes, strict=True)]
            value = term(scores, square(lower, range(len(lower)))) + 0 * x
            value = np.where(np.isfinite(value), value, 0)  # overflow; `integrated` would notice
            return share * value + 2 * np.hypot(1, value)  # positive, and clear of rounding

        return float(self._law.expect(lambda x: at(x, 1)) - self._law.expect(lambda x: at(x, 0)))

    @cached_property
    def integrated(self) -> Matrix:
        """The information in those units, if Bartlett's identities show the quadrature right."""
        size = range(len(self.names))
        lower = [
            [self.expect(lambda s, _, i=i, j=j: s[i] * s[j]) for j in size[: i + 1]] for i in size
        ]
        matrix = self.finite(square(lower, size), "information")
        spread = np.sqrt(matrix.diagonal())
        errors = [self.expect(lambda s, _, i=i: s[i]) / spread[i] for i in size]
        for i in size if self.model.hessian else ():
            errors.append(1 + self.expect(lambda _, h, i=i: h[i][i]) / matrix[i, i])
        least = np.linalg.eigvalsh(np.nan_to_num(matrix / spread / spread[:, None]))[0]
        if not np.max(np.abs([*errors, 1e-15])) <= TOLERANCE * least:
            raise NoSolutionError(
                f"The information of the {self.model.name} family is singular or infinite at these "
                "values, or too nearly so for quadrature. Take values further from that case."
            )
        return matrix

    def information(self) -> Any:
        """As an mpmath matrix."""
        if self.model.no_information:
            raise NoSolutionError(f"{self.model.no_information}.")
        c = self.arithmetic.context
        if self.model.fisher:
            return c.matrix(square(self.call(self.model.fisher), range(len(self.names))))
        shrink = c.diag([1 / c.mpf(each) for each in self.stretches])
        return shrink * c.matrix(self.integrated.tolist()) * shrink


@np.errstate(all="ignore")
def fisher(model: Theory, given: Mapping[str, Any]) -> Matrix:
    """The information of one observation."""
    member = _Member(model, given)
    return member.finite(member.information().tolist(), "information")


@np.errstate(all="ignore")
def covariance(model: Theory, n: Any, given: Mapping[str, Any]) -> Matrix:
    """The inverse of N times the information."""
    member = _Member(model, given, n)
    matrix, c = member.information(), member.arithmetic.context
    unit = c.diag([1 / c.sqrt(abs(matrix[i, i])) for i in range(matrix.rows)])
    member.finite((balanced := unit * matrix * unit).tolist(), "information")
    inverse = (
        unit * balanced**-1 * unit / member.n if abs(c.det(balanced)) > 1e-60 else matrix * c.inf
    )
    return member.finite(inverse.tolist(), "covariance")


@np.errstate(all="ignore")
def bias(model: Theory, n: Any, given: Mapping[str, Any]) -> dict[str, float]:
    """The term in 1/N: by its formula, or as −C·E(s·trace(C·(H + s sᵀ)))/2N, with C = I⁻¹."""
    member = _Member(model, given, n)
    if model.no_bias:
        raise NoSolutionError(f"{model.no_bias}.")
    if model.bias:
        return member.by_unknown(member.call(model.bias), "bias")
    inverse = np.linalg.inv(member.integrated)

    def bend(s: Any, h: Any) -> Any:
        return sum(c * (h[i][j] + s[i] * s[j]) for (i, j), c in np.ndenumerate(inverse))

    pulls = [member.expect(lambda s, h, i=i: s[i] * bend(s, h)) for i in range(len(inverse))]
    values = -inverse @ pulls * member.stretches / (2 * member.n)
    return member.by_unknown(dict(zip(member.names, values, strict=True)), "bias")


def exact_bias(model: Theory, n: Any, given: Mapping[str, Any]) -> dict[str, float]:
    """The mean of the estimate less the true value, for the unknowns that have a formula."""
    member = _Member(model, given, n)
    if model.exact_bias is None:
        raise NoSolutionError(f"No exact bias was found for the {model.name} family.")
    return member.by_unknown(member.call(model.exact_bias), "exact bias")


def _is_about(theory: Theory, other: Any) -> bool:
    def marks(model: Any) -> Any:
        code = model.log_density.__code__
        return model.parameters, model.known, code.co_code, code.co_names, code.co_consts

    plain = isinstance(other, Model) and not (other.censored or other.log_prior)
    return bool(plain and marks(theory) == marks(other))


def corrected(model: Theory, fit: Fit) -> dict[str, float]:
    """The estimate less its bias there: the term in 1/N, or the exact one if there is no other."""
    if not (isinstance(fit, Fit) and _is_about(model, fit._details.model)):
        raise DataError(
            f"This corrects one maximum-likelihood fit of the {model.name} family, with no prior, "
            "groups or censoring. Pass what that estimator's fit returns."
        )
    if fit.status == "boundary":
        raise DataError(
            "The estimate is on an edge, where its bias has no formula. Use it as it is."
        )
    values = fit.params | fit.constants
    exact = exact_bias(model, fit.n, values) if model.no_bias and model.exact_bias else {}
    found = exact if len(exact) == len(fit.params) else bias(model, fit.n, values)
    result = {name: value - found[name] for name, value in fit.params.items()}
    for each in model.unknowns:
        if not (each.periodic or each.domain.contains(result[each.label])):
            raise NoSolutionError(
                f"The correction takes {each.label} out of its domain: {fit.n:g} observations "
                "are too few for an expansion in 1/N. Use the estimate as it is."
            )
    return result
