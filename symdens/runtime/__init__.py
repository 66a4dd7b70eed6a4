"""The numerics that generated code calls. It needs NumPy, SciPy and mpmath only."""

from .distribution import Distribution
from .entry import maximise
from .errors import DataError, ModelError, NoSolutionError, SymdensError
from .groups import Fits
from .interval import Interval
from .model import Conjugate, Model, Parameter
from .posterior import Posterior, infer
from .result import Fit
from .sample import Log

__all__ = [
    "Conjugate",
    "DataError",
    "Distribution",
    "Fit",
    "Fits",
    "Interval",
    "Log",
    "Model",
    "ModelError",
    "NoSolutionError",
    "Parameter",
    "Posterior",
    "SymdensError",
    "infer",
    "maximise",
]
