"""The numerics that generated code calls. It needs NumPy, SciPy and mpmath only."""
