"""Numeric intervals: the run-time form of a domain."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Interval:
    """The reals, or the integers, between two ends; `ends` is "()", "[)", "(]" or "[]"."""

    lo: float = -inf
    hi: float = inf
    ends: str = "()"
    integer: bool = False

    @property
    def lo_closed(self) -> bool:
        return self.ends[0] == "["

    @property
    def hi_closed(self) -> bool:
        return self.ends[1] == "]"

    def contains(self, x: Any) -> Any:
        """Say, element by element, whether x is a member. NaN never is."""
        above = x >= self.lo if self.lo_closed else x > self.lo
        below = x <= self.hi if self.hi_closed else x < self.hi
        return above & below & (x == np.floor(x)) if self.integer else above & below

    def rule(self, name: str) -> str:
        """State membership as a person would.

        >>> Interval(0, inf).rule("x"), Interval(0, 6, "[]", integer=True).rule("k")
        ('x > 0', 'an integer 0 ≤ k ≤ 6')
        """
        lo, hi = f"{self.lo:.15g}", f"{self.hi:.15g}"
        left, right = "≤" if self.lo_closed else "<", "≤" if self.hi_closed else "<"
        if self.lo == -inf:
            text = name if self.hi == inf else f"{name} {right} {hi}"
        elif self.hi == inf:
            text = f"{name} {'≥' if self.lo_closed else '>'} {lo}"
        else:
            text = f"{lo} {left} {name} {right} {hi}"
        if self.integer:
            return f"an integer {text}"
        return f"a finite {text}" if text == name else text
