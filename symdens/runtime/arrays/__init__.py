"""The numerics of models with vectors and matrices, in float64.

Inside, an array has two axes and a vector is a column. A leading axis may count observations; a
number that changes with them then has the shape (N, 1, 1), so that every formula broadcasts.
"""

from ..interval import Interval
from .distribution import Distribution
from .fit import maximise
from .model import Conjugate, Model, Parameter
from .posterior import Posterior, infer
from .space import Space

__all__ = [
    "Conjugate",
    "Distribution",
    "Interval",
    "Model",
    "Parameter",
    "Posterior",
    "Space",
    "infer",
    "maximise",
]
