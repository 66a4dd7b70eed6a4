"""Find a table's header and columns among its first rows, and gather the cells of some columns."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from statistics import median, mode

from ...runtime.errors import DataError
from .cells import is_missing, marks, quoted, shown_marks
from .sources import Dialect, Row, Source, head

MOST_COLUMNS = 16_384
_DAMAGED = re.compile(r"^\W*\d|^#[A-Z]+[/!?]|(?<!\w)(\d+|[lOo])[.,]\d")
_SUMMARY = re.compile(
    r"\W*((grand |sub)?totals?|sum|summe|gesamt|somme|suma|totale|mean|average|median)\W*", re.I
)


def _folded(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).casefold()
    return " ".join(
        "".join(c for c in letters if not unicodedata.combining(c)).replace("_", " ").split()
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0] == "#" or cells[0].startswith(("# ", "##", "```"))


def listed(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" * (len(items) > most)
    return ", ".join(map(str, items[:most])) + more


@dataclass(frozen=True)
class Columns:
    """The `names` are empty where there is no header. `numeric` are those that hold numbers."""

    file: str
    names: list[str]
    numeric: list[int]

    def label(self, j: int) -> str:
        return f"{quoted(self.names[j])}" if self.names[j] else str(j + 1)

    def find(self, wanted: str) -> int:
        """By its name, whatever the case and the accents; or else by its number, from 1."""
        for key in (str.strip, _folded):
            found = [j for j, name in enumerate(self.names) if name and key(name) == key(wanted)]
            if len(found) > 1:
                raise DataError(
                    f"Columns {listed([j + 1 for j in found])} of {self.file} are all called "
                    f"{wanted!r}. Give the number of one."
                )
            if found:
                return found[0]
        if re.fullmatch(r"[0-9]{1,6}", wanted) and 0 < int(wanted) <= len(self.names):
            return int(wanted) - 1
        close = get_close_matches(wanted, self.names, 1)
        every = listed([*map(self.label, range(len(self.names)))], 30)
        advice = f" Did you mean {close[0]!r}?" if close else ""
        advice += " If it has a header, pass --header ROW." * (not any(self.names))
        raise DataError(f"{self.file} has no column {wanted!r}. Its columns are {every}.{advice}")

    def only(self, taken: Sequence[int]) -> int:
        """The one column of numbers that has no other use."""
        free = [j for j in range(len(self.names)) if j not in taken]
        found = [j for j in free if j in self.numeric] or free
        if len(found) > 1 and found[0] == 0 and not self.names[0] and all(self.names[1:]):
            del found[0]  # the index that pandas and R write
        if len(found) != 1:
            choices = listed([*map(self.label, found or taken)], 30)
            raise DataError(
                f"The data could be in {'several columns' if found else 'no other column'} of "
                f"{self.file}. Choose with --column: {choices}."
            )
        return found[0]


@dataclass(frozen=True)
class Layout:
    """The data lie below the row `header`, which is 0 if there is none."""

    columns: Columns
    header: int
    first: list[Row]  # of the data
    titles: list[Row]

    @staticmethod
    def of(source: Source, file: str, dialect: Dialect, wanted: Sequence[str]) -> Layout:
        start = dialect.header or 0
        rows = head(row for row in source.rows() if row[0] >= start)
        if any(len(cells) > MOST_COLUMNS for _, cells in rows):
            raise DataError(f"{file} has over {MOST_COLUMNS:,} columns. Put a value in each row.")
        body = [row for row in rows if not _is_comment(row[1]) and row[0] != start]
        counted = [[j for j, c in enumerate(cells) if marks(c)] for _, cells in body]
        if not any(counted) and not (start and body):
            seen = f" Row {body[-1][0]} holds {quoted(body[-1][1])}." if body else ""
            raise DataError(
                f"{file} has no numbers in its first rows.{seen} Check the file, or pass "
                "--delimiter or --header."
            )
        top = next((i for i, each in enumerate(counted) if each), 0)
        counts = Counter(j for each in counted for j in each)
        given = Counter(j for _, r in body[top:] for j, c in enumerate(r) if not is_missing(c))
        numeric = sorted(j for j, count in counts.items() if 2 * count >= given[j])
        if dialect.header is None:
            found = _header(rows, numeric, {*map(_folded, wanted)}, source.delimiter)
        elif (found := rows[0] if start else None) and found[0] != start:
            raise DataError(f"Row {start} of {file} is empty or skipped. Correct --header.")
        start, names = found or (0, [])
        first = [row for row in body if row[0] > start]
        width = mode(len(cells) for _, cells in first or rows)
        if not names and dialect.header is None and _starts_with_years(first, numeric):
            raise DataError(
                f"Row {first[0][0]} of {file} is {quoted(first[0][1])}, which may be a header of "
                f"years. Pass --header {first[0][0]} if it is, or --header 0 if it is data."
            )
        if names and _is_comment(names):
            names = names[1:] if len(names) > width else [names[0].lstrip("# ") or "#", *names[1:]]
        names = [" ".join(name.split()) for name in names] or [""] * width
        numeric = [j for j in numeric if j < len(names)]
        return Layout(
            Columns(file, names, numeric), start, first, [r for r in rows if r[0] < start]
        )

    @cached_property
    def marks(self) -> set[str]:
        numeric = self.columns.numeric
        return shown_marks(r[j] for _, r in self.first for j in numeric if j < len(r))

    def gather(
        self, source: Source, chosen: Sequence[int]
    ) -> tuple[Sequence[int], list[list[str]]]:
        """The number of each row of data, and the cells of each chosen column."""
        width, top, file = len(self.columns.names), self.header, self.columns.file
        numbers, last = array("i"), deque[Row](maxlen=3)
        picks = [(j, list[str]()) for j in chosen]
        odd = {kind: array("i") for kind in ("Empty rows", "Comments", "Short rows")}
        for row in source.rows():
            number, cells = row
            if number <= top:
                continue
            if len(cells) != width or not cells[0][:1].isalnum():
                if not any(map(str.strip, cells)):
                    odd["Empty rows"].append(number)
                    continue
                if _is_comment(cells):
                    odd["Comments"].append(number)
                    continue
                if _filled(cells[width:]) or (len(cells) < width and source.delimiter == "space"):
                    raise DataError(
                        f"Row {number} of {file} has {len(cells)} cells, but the table has {width} "
                        f"column(s): {quoted(cells)}. Correct it, or pass --delimiter, --header or "
                        f"--skip {number}."
                    )
                if len(cells) < width:
                    odd["Short rows"].append(number)
                    cells += [""] * (width - len(cells))
            numbers.append(number)
            last.append(row)
            for j, column in picks:
                column.append(cells[j])
        if not numbers:
            raise DataError(f"{file} has no rows below its header. Check the file, and --header.")
        self._refuse_a_summary(last)
        odd["Empty rows"] = array(
            "i", (n for n in odd["Empty rows"] if numbers[0] < n < numbers[-1])
        )
        for kind, found in odd.items():
            fate = "taken to end in empty cells" if kind == "Short rows" else "passed over"
            source.notes.extend([f"{kind} were {fate}: {listed(found)}."] * bool(found))
        return numbers, [column for _, column in picks]

    def _refuse_a_summary(self, last: Sequence[Row]) -> None:
        usual = {cell for number, cells in self.first if number < last[0][0] for cell in cells}
        for number, cells in last:
            for cell in (c for c in cells if _SUMMARY.fullmatch(c) and c not in usual):
                raise DataError(
                    f"Row {number} of {self.columns.file} is labelled {cell!r}, like a summary of "
                    f"the others. Pass --skip {number}; or, if it is an observation, relabel it."
                )


def _starts_with_years(rows: list[Row], numeric: list[int]) -> bool:
    """Whether the first row's only numbers are years, above a column with nothing like one."""
    columns = [[r[j].strip() for _, r in rows if j < len(r)] or [""] for j in numeric]
    columns = [column for column in columns if marks(column[0])]
    return all(re.fullmatch(r"(19|20)\d\d", column[0]) for column in columns) and any(
        rest and not any(re.match(r"[12]\D?\d{3}(?!\d)", cell) for cell in rest)
        for _, *rest in columns
    )


def _is_word(cell: str) -> bool:
    """And not a number with a slip in it, or a spreadsheet's error."""
    return not (is_missing(cell) or marks(cell) or _DAMAGED.search(cell))


def _header(rows: list[Row], numeric: list[int], wanted: set[str], delimiter: str) -> Row | None:
    """A row above the data that has a word over some column of numbers; no cells for a title."""

    def over(cells: list[str]) -> list[str]:
        return [cells[j] for j in numeric if j < len(cells)]

    data = [r for r in rows if not _is_comment(r[1]) and any(map(marks, over(r[1])))]
    usual = median([_filled(cells) for _, cells in data] or [0])
    width = mode([len(cells) for _, cells in data] or [0])
    start = next((n for n, cells in data if 2 * _filled(cells) > usual), rows[-1][0] + 1)
    names = {name for name in wanted if not (name.isdecimal() and float(name) <= width)}
    middle = data[len(data) // 2][0] if data else start
    for number, cells in rows:
        early = number <= start or (number < middle and any(map(_is_word, over(cells))))
        if early and names and names <= {_folded(c.removeprefix("# ")) for c in cells}:
            return number, cells
    if len(data) > 1 and data[0][1] == ["", *map(str, range(width - 1))] and data[1][1][0] == "0":
        return data[0]  # as pandas writes columns that have no names
    above = [row for row in rows if row[0] < start]
    worded = [r for r in above if not _is_comment(r[1]) and any(map(_is_word, over(r[1])))]
    if not worded:  # numpy.savetxt writes the header as a comment
        last = above[-1][1] if above else [""]
        return (
            above[-1]
            if last[0][:1] == "#" and _is_comment(last) and len(last) - (last[0] == "#") == width
            else None
        )
    most = max(_filled(cells) for _, cells in worded)
    full = [row for row in worded if _filled(row[1]) == most]
    # Below a header, a row of words may be data with a fault, which must not pass for the header.
    while len(full) > 1 and full[-2][0] == full[-1][0] - 1:
        if most == 1 and not re.search(r"\b\d", "".join(full[-1][1])):
            break
        full.pop()
    # One word over "5 kg" or "1,5 m" is a header, and the rows do not match it.
    is_title = len(full[-1][1]) == 1 < width and delimiter not in (",", "space")
    return (full[-1][0], []) if is_title else full[-1]
