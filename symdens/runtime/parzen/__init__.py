"""Density estimates by Parzen windows, for any kernel."""

from .estimate import Parzen, smooth
from .kernel import Kernel

__all__ = ["Kernel", "Parzen", "smooth"]
