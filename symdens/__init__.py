"""From a density to a derived, verified estimator and its NumPy code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import families
    from .api.compare import Comparison, compare
    from .api.derivation import Derivation
    from .api.derive import derive_map, derive_ml, derive_posterior
    from .api.maxent import MaxentDerivation, derive_maxent
    from .api.parzen import ParzenDerivation, derive_parzen
    from .api.point import PointDerivation
    from .api.posterior import PosteriorDerivation
    from .api.theory import TheoryDerivation
    from .families.truncation import truncated
    from .model.family import Family
    from .record.verdicts import Verdict, Verification
    from .runtime import (
        DataError,
        Distribution,
        Fit,
        Fits,
        ModelError,
        NoSolutionError,
        Posterior,
        SymdensError,
    )

__all__ = [
    "Comparison",
    "DataError",
    "Derivation",
    "Distribution",
    "Family",
    "Fit",
    "Fits",
    "MaxentDerivation",
    "ModelError",
    "NoSolutionError",
    "ParzenDerivation",
    "PointDerivation",
    "Posterior",
    "PosteriorDerivation",
    "SymdensError",
    "TheoryDerivation",
    "Verdict",
    "Verification",
    "compare",
    "derive_map",
    "derive_maxent",
    "derive_ml",
    "derive_parzen",
    "derive_posterior",
    "families",
    "truncated",
]
_HOMES = {
    **dict.fromkeys(("Comparison", "compare"), "api.compare"),
    "Derivation": "api.derivation",
    "PointDerivation": "api.point",
    "PosteriorDerivation": "api.posterior",
    **dict.fromkeys(("MaxentDerivation", "derive_maxent"), "api.maxent"),
    **dict.fromkeys(("ParzenDerivation", "derive_parzen"), "api.parzen"),
    "TheoryDerivation": "api.theory",
    "truncated": "families.truncation",
    "Family": "model.family",
    "Verdict": "record.verdicts",
    "Verification": "record.verdicts",
    **dict.fromkeys(("derive_map", "derive_ml", "derive_posterior"), "api.derive"),
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `symdens --help` need not wait for SymPy.
    if name not in __all__:
        raise AttributeError(f"module 'symdens' has no attribute {name!r}")
    if name == "families":
        return import_module(".families", __name__)
    return getattr(import_module(f".{_HOMES.get(name, 'runtime')}", __name__), name)


def __dir__() -> list[str]:
    return __all__
