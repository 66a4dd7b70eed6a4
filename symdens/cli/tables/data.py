"""The columns that a fit needs, each with its place in the file."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from ...runtime.chunks import is_chunked, require_room
from ...runtime.errors import DataError
from . import cells
from .cells import quoted
from .layout import Columns, Layout, listed
from .sources import MOST_BYTES, Dialect, Source, opened, too_large

FLAGS = ("event", "right_censored", "left_censored")
MAY_BE_EMPTY = ("interval_end", "truncated_below", "truncated_above")
_NPY = b"\x93NUMPY"
_WORDS = {
    'pass nan_policy="omit"': "pass --omit-missing",
    "discrete=True or False": "--discrete or --continuous",
    "the range in truncated": "the range of --truncated-below and --truncated-above",
    "Pass one flat sequence of numbers; or, for a fit to each row, axis=1": (
        "Choose one --column, or a family of vectors"
    ),
}


@dataclass(frozen=True)
class Data:
    """Observations `x`, and `others` by their role. `rows` is None where they count from 1."""

    file: str
    x: Any
    others: Mapping[str, Any]
    labels: Mapping[str, list[str]]  # by role, of the columns in the file
    rows: Any = None
    notes: list[str] = field(default_factory=list)
    omitted: int = 0

    def at(self, kept: Any) -> Data:
        rows = kept + 1 if self.rows is None else self.rows[kept]
        others = {role: column[kept] for role, column in self.others.items()}
        return replace(self, x=self.x[kept], others=others, rows=rows)

    def place(self, role: str, i: int, j: int | None = None) -> str:
        names = self.labels.get(role, [])
        names = names if j is None else names[j : j + 1]
        column = f", column {names[0]}," * (len(names) == 1) if names else ""
        return f"row {i + 1 if self.rows is None else self.rows[i]} of {self.file}{column}"

    def reworded(self, message: str) -> str:
        """A message of the library, in terms of the file and the command's options."""

        def place(match: re.Match[str]) -> str:
            text = self.place(match[1], int(match[2]), int(match[3]) if match[3] else None)
            return text if match.start() else text[0].upper() + text[1:]

        for theirs, ours in _WORDS.items():
            message = message.replace(theirs, ours)
        message = re.sub(r"Pass it by name: (\w+?)_?=\.\.\.", r"Pass --known \1=VALUE.", message)
        roles = "|".join(["data", *self.others])
        return re.sub(rf"\b({roles})\[(\d+)(?:, (\d+))?(?:, \d+)*\]", place, message)

    def complete(self, omit: bool) -> Data:
        """Without the rows that lack a value, if they may be omitted."""
        require_room(self.x)
        lacking = {
            role: column == "" if column.dtype.kind in "OUT" else np.isnan(column)
            for role, column in {"data": self.x, **self.others}.items()
            if role not in MAY_BE_EMPTY
        }
        each = {role: m.any(tuple(range(1, m.ndim))) for role, m in lacking.items()}
        if not (count := int((missing := np.any([*each.values()], axis=0)).sum())):
            return self
        if not omit:
            i = int(missing.argmax())
            role = next(role for role, mask in each.items() if mask[i])
            place = self.place(role, i, int(lacking[role][i].argmax()))
            more = f" ({count:,} rows lack one)" * (count > 1)
            raise DataError(f"R{place[1:]} has no value{more}. Fill it in, or pass --omit-missing.")
        if missing.all():
            raise DataError(f"Every row of {self.file} lacks a value. Check the chosen columns.")
        rows = listed(self.at(np.flatnonzero(missing)).rows)
        notes = [*self.notes, f"Omitted {count:,} row(s) with a missing value: {rows}."]
        return replace(self.at(np.flatnonzero(~missing)), notes=notes, omitted=count)


def read(
    path: str, columns: Sequence[str], roles: Mapping[str, str], dialect: Dialect, omit: bool
) -> Data:
    """The data in a file, or in standard input for "-". `roles` names the other columns."""
    file = "standard input" if path == "-" else path
    try:
        if path != "-" and Path(path).is_file():
            with open(path, "rb") as stream:
                if stream.read(len(_NPY)) == _NPY:
                    return _array(path, file, columns, roles, dialect, omit)
            if Path(path).stat().st_size > MOST_BYTES:
                raise too_large(file, f"{MOST_BYTES // 10**6} MB")
        with sys.stdin.buffer if path == "-" else open(path, "rb") as stream:
            raw = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise DataError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    if len(raw) > MOST_BYTES:
        raise too_large(file, f"{MOST_BYTES // 10**6} MB")
    if raw.startswith(_NPY):
        return _array(io.BytesIO(raw), file, columns, roles, dialect, omit)
    source = opened(raw, file, dialect)
    del raw
    return _table(source, file, columns, roles, dialect).complete(omit)


def _chosen(
    found: Columns, columns: Sequence[str], roles: Mapping[str, str]
) -> dict[str, list[int]]:
    others = {role: [found.find(name)] for role, name in roles.items()}
    own = [*map(found.find, columns)] or [found.only([j for (j,) in others.values()])]
    return {"data": own, **others}


def _described(labels: Mapping[str, list[str]]) -> str:
    return "".join(
        f"; {role.replace('_', ' ')}: column {', '.join(names)}" for role, names in labels.items()
    )


def _table(
    source: Source, file: str, columns: Sequence[str], roles: Mapping[str, str], dialect: Dialect
) -> Data:
    first = list(islice((row for row in source.rows() if any(map(str.strip, row[1]))), 2))
    if len(first) == 1 and not (columns or roles) and all(map(cells.marks, first[0][1][:9])):
        number, line = first[0]  # a list on one line, as echo gives it
        source = replace(source, rows=lambda: ((number, [cell]) for cell in line))
        dialect = replace(dialect, header=0)
    layout = Layout.of(source, file, dialect, [*columns, *roles.values()])
    source.notes.clear()  # of the looks at the first rows
    chosen = _chosen(layout.columns, columns, roles)
    labels = {role: [*map(layout.columns.label, each)] for role, each in chosen.items()}
    pairs = [(role, j) for role, each in chosen.items() for j in each]
    rows, texts = layout.gather(source, [j for _, j in pairs])
    values: dict[str, list[Any]] = {role: [] for role in chosen}
    manner: list[str] = []
    for (role, j), text in zip(pairs, texts, strict=True):
        try:
            if role == "by":
                values[role].append(_groups(text, source.notes))
            elif role in FLAGS:
                values[role].append(cells.flags(text))
            else:
                nearby, semicolons = layout.marks, source.delimiter == ";"
                found, remarks = cells.numbers(text, dialect.decimal, nearby, semicolons)
                values[role].append(found)
                manner += remarks
        except cells.CellError as error:
            row = rows[error.index]
            hint = f" If it is the header, pass --header {row}." * (
                error.index < 9 and text[error.index][0] != "#" and error.fault.endswith("{row}.")
            )
            raise DataError(
                f"Row {row} of {file}, column {layout.columns.label(j)}, is "
                f"{quoted(text[error.index])}, {error.fault.replace('{row}', str(row))}{hint}"
            ) from None
    own = values.pop("data")
    x = own[0] if len(own) == 1 else np.column_stack(own)
    header = f"header in row {layout.header}" if any(layout.columns.names) else "no header"
    form = ", ".join(dict.fromkeys([source.form, *manner, header]))
    notes = [f"Read {len(x):,} rows of {file} ({form}){_described(labels)}."]
    if titles := [f"row {n} ({quoted(' '.join(c).strip())})" for n, c in layout.titles]:
        notes.append(f"Passed over as a title: {listed(titles)}.")
    with np.errstate(all="ignore"):
        if x.ndim == 1 and len(x) > 4 and x[-1] > x[:-1].max() and np.isclose(x[:-1].sum(), x[-1]):
            notes.append(f"Row {rows[-1]} is the sum of the others. If it is a total, use --skip.")
    others = {role: column for role, (column,) in values.items()}
    return Data(file, x, others, labels, np.asarray(rows), notes + source.notes)


def _groups(text: Sequence[str], notes: list[str]) -> Any:
    labels = {cell: " ".join(normalize("NFKC", cell).split()) for cell in dict.fromkeys(text)}
    spelt: dict[str, str] = {}
    for label in labels.values():
        if (other := spelt.setdefault(label.casefold(), label)) != label:
            notes.append(f"{quoted(other)} and {quoted(label)} are taken as two groups.")
            break
    return np.fromiter(map(labels.__getitem__, text), object, len(text))


def _array(
    origin: str | io.BytesIO,
    file: str,
    columns: Sequence[str],
    roles: Mapping[str, str],
    dialect: Dialect,
    omit: bool,
) -> Data:
    """A long column stays on disk, where the fit finds what is missing."""
    if dialect != Dialect():
        raise DataError(f"{file} is a NumPy array. Leave out the options for text and workbooks.")
    try:
        array = np.load(origin, mmap_mode="r" if isinstance(origin, str) else None)
    except (ValueError, EOFError, MemoryError) as error:
        raise DataError(f"{file} is no array of numbers: {error}. Save it again.") from None
    if not (array.ndim and array.size):
        raise DataError(f"{file} has the shape {array.shape}. Save a row for each observation.")
    fields, labels = array.dtype.names, dict[str, list[str]]()
    x, others = array[:, 0] if array.shape[1:] == (1,) else array, {}
    if fields or columns or roles:
        table = array if fields or array.ndim > 1 else array[:, None]
        names = list(fields or [""] * table.shape[1])
        parts = [table[name] if name else table[:, j] for j, name in enumerate(names)]
        found = Columns(file, names, [j for j, p in enumerate(parts) if p.dtype.kind in "biuf"])
        chosen = _chosen(found, columns, roles)
        labels = {role: [*map(found.label, each)] for role, each in chosen.items()}
        own = [parts[j] for j in chosen.pop("data")]
        x = own[0] if len(own) == 1 else np.column_stack(own)
        others = {role: parts[j] for role, (j,) in chosen.items()}
    for role, column in {"data": x, **others}.items():
        if column.dtype.kind not in "biuf" + "U" * (role == "by"):
            raise DataError(f"{file} holds {column.dtype}, not real numbers. Convert it.")
    note = f"Read {len(x):,} rows of {file} (NumPy array, shape {array.shape}){_described(labels)}."
    data = Data(file, x, others, labels, notes=[note])
    return data if is_chunked(x) and "by" not in others else data.complete(omit)
