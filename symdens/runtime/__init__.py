"""The numerics that generated code calls. It needs NumPy, SciPy and mpmath only."""

from .distribution import Distribution
from .errors import DataError, ModelError, NoSolutionError, SymdensError
from .fit import Fit, maximise
from .interval import Interval
from .model import Model, Parameter
from .sample import Log

__all__ = [
    "DataError",
    "Distribution",
    "Fit",
    "Interval",
    "Log",
    "Model",
    "ModelError",
    "NoSolutionError",
    "Parameter",
    "SymdensError",
    "maximise",
]
