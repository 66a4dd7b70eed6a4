"""Read cells as numbers, whichever way their decimal mark and their thousands are written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

MISSING = frozenset(
    ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "–", "—", ".", "?"]
)
TRUTH = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
SIGNS = "$€£¥%"
_PLAIN = str.maketrans("−’\xa0\u202f\u2009０１２３４５６７８９．，－", "-'   0123456789.,-")
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_SIGN = re.compile(rf"^([+-]?)[{SIGNS[:-1]}] ?| ?[{SIGNS}]$")


class Stored(str):
    """A cell that a workbook holds as a number, so that no decimal mark is in doubt."""


@dataclass
class CellError(Exception):
    """What is wrong with the cell at an index, as the end of a sentence."""

    index: int
    fault: str


def quoted(text: str | Sequence[str]) -> str:
    """A cell or a row, short enough for a message."""
    text = text if isinstance(text, str) else " | ".join(text[:30])
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def _bare(cell: str) -> str:
    return _SIGN.sub(r"\1", cell.translate(_PLAIN).strip())


def marks(cell: str) -> str:
    """The decimal marks with which the cell is a number: none, one or both."""
    bare = _bare(cell)
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def shown_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells leave in no doubt."""
    return {found for c in cells if type(c) is str and len(found := marks(c)) == 1}


def flags(cells: Sequence[str]) -> Any:
    """Ones and zeros, with NaN for what is missing."""
    values = {}
    for cell in dict.fromkeys(cells):
        word = re.sub(r"(?<=^[01])[.,]0+$", "", cell.strip().lower())
        values[cell] = nan if word in MISSING else (TRUTH | {"1": 1, "0": 0}).get(word)
        if values[cell] is None:
            raise CellError(cells.index(cell), "but has to be 1 or 0, true or false, or yes or no.")
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def numbers(
    cells: Sequence[str], mark: str | None, nearby: set[str], semicolons: bool
) -> tuple[Any, list[str]]:
    """The values, with NaN for what is missing; and remarks on how they were read.

    Without a given decimal `mark` the cells show it, or else those `nearby` in the table do.
    """
    if Stored in set(map(type, cells)):
        typed = [i for i, cell in enumerate(cells) if type(cell) is str]
        values = np.array([nan if type(cell) is str else float(cell) for cell in cells])
        try:
            values[typed], remarks = numbers([cells[i] for i in typed], mark, nearby, semicolons)
        except CellError as error:
            raise CellError(typed[error.index], error.fault) from None
        return values, remarks
    text, remarks, scale = "\n".join(cells), [], 1
    if signs := [sign for sign in SIGNS if sign in text]:
        sign = _common_sign(cells, signs)
        remarks, scale = (["percentages as fractions"], 100) if sign == "%" else ([f"in {sign}"], 1)
    if signs or not text.isascii():
        text = "\n".join(cells := [_bare(cell) or cell for cell in cells])
    mark = mark or (_mark(cells, nearby, semicolons) if "," in text or "." in text else ".")
    remarks += ["decimal commas"] * (mark == "," and "," in text)
    # Python's float would also take 1_000, and digits of other scripts.
    plain = _OTHER[mark] not in text and "_" not in text and text.isascii()
    if plain:
        with suppress(ValueError):
            pointed = cells if mark == "." else (cell.replace(",", ".") for cell in cells)
            return np.fromiter(map(float, pointed), float, len(cells)) / scale, remarks
    values, match = np.full(len(cells), nan), _NUMBER[mark].fullmatch
    for i, cell in enumerate(cells):
        if found := match(cell := cell.strip()):
            if found[1]:
                cell = cell.replace(found[1], "")
                if (remark := f"{found[1]!r} between thousands") not in remarks:
                    remarks.append(remark)
            values[i] = float(cell.replace(",", "."))
        elif marks(cell) and not _SIGN.search(cell):
            raise CellError(i, f"but the column's decimal mark is {mark!r}. Write them all alike.")
        elif not is_missing(cell):
            raise CellError(i, "which is not a number. Correct it, or pass --skip {row}.")
    return values / scale, remarks


def _common_sign(cells: Sequence[str], signs: list[str]) -> str:
    sign = next(s for cell in cells for s in signs if s in cell)
    others = [each for each in signs if each != sign]
    if not marks(first := next(cell for cell in cells if sign in cell)):
        raise CellError(cells.index(first), "which is not a number. Correct it.")
    for i, cell in enumerate(cells):
        lacks = sign == "%" and sign not in cell and marks(cell)
        if lacks or any(each in cell for each in others):
            raise CellError(i, f"but another cell is {first!r}. Use one unit.")
    return sign


def _mark(cells: Sequence[str], nearby: set[str], semicolons: bool) -> str:
    doubtful, hundreds = None, False
    point, comma = _NUMBER["."].fullmatch, _NUMBER[","].fullmatch
    for i, cell in enumerate(map(str.strip, cells)):
        if "." not in cell and "," not in cell:
            hundreds = hundreds or (len(cell) == 3 and cell.isdigit())
        elif (as_point := bool(point(cell))) != bool(comma(cell)):
            return "." if as_point else ","
        elif as_point and doubtful is None:
            doubtful = i
    if doubtful is None:
        return "."
    seen = "," if "," in (cell := cells[doubtful].strip()) else "."
    if nearby == {seen}:
        return seen
    # A point is a decimal point, unless something suggests that 1.234 follows 987.
    if seen == "." and not (semicolons or hundreds or nearby):
        return "."
    raise CellError(
        doubtful,
        f"which may be {cell.replace(',', '.')} or {cell.replace(seen, '')}. Pass --decimal "
        f"'{seen}' for the first, or --decimal '{_OTHER[seen]}' for the second.",
    )
