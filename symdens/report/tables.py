"""Numbers and tables in plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


def figures(value: Any, digits: int = 6) -> str:
    """A number or an array, on one line."""
    if np.ndim(value):
        return f"[{', '.join(figures(each, digits) for each in value)}]"
    return f"{float(value):.{digits}g}"


def aligned(table: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Cells in columns, of which some are flush `right`."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pads = [str.rjust if j in right else str.ljust for j in range(len(widths))]
    return "\n".join(
        "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths, strict=True)).rstrip()
        for row in table
    )
