"""The distribution of greatest entropy under constraints on means."""

from .fit import MaxEntropy, solve
from .problem import Problem

__all__ = ["MaxEntropy", "Problem", "solve"]
