"""The errors that symdens and its generated modules raise."""


class SymdensError(ValueError):
    """The base of every error that symdens raises on purpose."""


class ModelError(SymdensError):
    """The family is at fault: a bad formula, a mass other than 1, or no identifiability."""


class DataError(SymdensError):
    """The data or a constant is at fault: missing, empty, or outside its domain."""


class NoSolutionError(SymdensError):
    """The problem is well posed, but has no answer for these data."""
