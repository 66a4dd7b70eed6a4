"""What a derivation for censored observations found."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr

from .estimation import Estimation


@dataclass(frozen=True, kw_only=True)
class Censored(Estimation):
    """`survival` is P(X > x), and `term` the log-likelihood of one observation, given a cdf.

    Where the equations need quadrature, the `plain` estimator gives the search its start.
    """

    survival: Expr | None
    term: Expr | None
    plain: Estimation | None
