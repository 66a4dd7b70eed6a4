"""Where a long formula may break, and how its pieces fill rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable

BREAK = "\ue000"  # not printable, so in no name


def solid(text: str) -> str:
    return text.replace(BREAK, "")


def rows(
    pieces: Iterable[str], room: float, width: Callable[[str], float], indent: float = 0
) -> list[str]:
    """As many pieces in each row as fit, where all rows but the first have the indent."""
    filled: list[str] = []
    for piece in pieces:
        if filled and width(filled[-1] + piece) <= room - indent * (len(filled) > 1):
            filled[-1] += piece
        else:
            filled.append(piece)
    return filled
