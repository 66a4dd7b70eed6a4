"""The result of a fit, in the caller's names and units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .arithmetic import FLOAT, Values
from .density import distribution
from .distribution import Distribution
from .errors import NoSolutionError
from .estimate import Estimate, square
from .model import Model
from .units import Units

Status = Literal["global", "best_found", "boundary", "local"]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """An estimate from `n` observations; `note` explains a status of boundary or local."""

    params: dict[str, float]
    loglik: float
    status: Status
    note: str
    n: float
    constants: dict[str, float]
    _model: Model
    _estimate: Estimate
    _units: Units

    @property
    def stderr(self) -> dict[str, float]:
        """NaN where there is none: for an integer, on an edge, and for an end of the support."""
        return dict(zip(self.params, self._uncertainty[0].tolist(), strict=True))

    @property
    def cov(self) -> NDArray[np.float64]:
        """The inverse of the observed information, in the order of `params`."""
        errors, correlations = self._uncertainty
        with np.errstate(all="ignore"):
            return np.asarray(correlations * errors * errors[:, None])

    @cached_property
    def distribution(self) -> Distribution:
        """The fitted distribution."""
        return distribution(self._model, self.params | self.constants)

    @cached_property
    @np.errstate(all="ignore")
    def _uncertainty(self) -> tuple[Any, Any]:
        model, found, units = self._model, self._estimate, self._units
        smooth, deviations, among = found.smooth, found.deviations, found.correlations
        if found.kinked and not model.log_prior:
            smooth = [name for name in model.regular if name not in found.edges]
            known = {n: units.inward(model[n], self.constants[model[n].label]) for n in model.known}
            deviations, among = _expected(model, found.params | known, smooth)
        names = [each.name for each in model.unknowns]
        rows = np.array([names.index(name) for name in smooth], dtype=int)
        errors, correlations = np.full(len(names), np.nan), np.full((len(names),) * 2, np.nan)
        errors[rows] = [units.stretch(model[n], d) for n, d in zip(smooth, deviations, strict=True)]
        correlations[rows[:, None], rows] = among
        return errors / np.sqrt(self.n), correlations

    def __str__(self) -> str:
        text = ", ".join(f"{name} {value:.15g}" for name, value in self.params.items())
        return f"{text} ({self.note})" if self.note else text

    def __repr__(self) -> str:
        shown = ("params", "stderr", "loglik", "status", "n")
        return f"Fit({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


def _expected(model: Model, params: Values, names: list[str]) -> tuple[Any, Any]:
    """Deviations and correlations from the expected information: a kink has no Hessian."""
    fitted, params = distribution(model, params), model.accept(params)

    def product(a: str, b: str) -> float:
        def both(x: Any) -> Any:
            score = FLOAT.call(model.gradient, params | {model.variable: x})
            return score[a] * score[b]

        return fitted.expect(both)

    try:
        lower = [[product(a, b) for b in names[: i + 1]] for i, a in enumerate(names)]
        cov = np.linalg.inv(square(lower, range(len(names))))
    except (NoSolutionError, np.linalg.LinAlgError):
        cov = np.full((len(names),) * 2, np.nan)
    deviations = np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), np.nan))
    return deviations, cov / deviations / deviations[:, None]
