"""The numbered rows of a text file or of a workbook."""

from __future__ import annotations

import csv
import io
import logging
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ...runtime.errors import DataError
from .cells import Stored, marks, quoted

MOST_BYTES = 250 * 10**6  # of text, or of a workbook once it is unpacked
MOST_ROWS = 10**7
MOST_CELLS = 2 * 10**7  # of a sheet, counting the empty ones
HEAD = 200  # rows from which the layout is found
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, where there is no byte-order mark
DELIMITERS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " ", "none": "\x1f"}
_HAS_COMMA = re.compile(r"[+-]?\d+,\d+")
_PLURALS = {"tab": "tabs", ";": "semicolons", "|": "bars", ",": "commas", "space": "spaces"}
Row = tuple[int, list[str]]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # its warning becomes our error


@dataclass(frozen=True)
class Dialect:
    """What the user has said of the file. `skip` holds ranges of rows."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    skip: tuple[range, ...] = ()

    def kept(self, rows: Iterator[Row]) -> Iterator[Row]:
        return (r for r in rows if not any(r[0] in s for s in self.skip)) if self.skip else rows


@dataclass(frozen=True)
class Source:
    """`rows` starts again at each call. `form` says what kind of file it is."""

    rows: Callable[[], Iterator[Row]]
    form: str
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)


def head(rows: Iterable[Row]) -> list[Row]:
    return list(islice((r for r in islice(rows, 50 * HEAD) if any(map(str.strip, r[1]))), HEAD))


def too_large(name: str, what: str) -> DataError:
    return DataError(
        f"{name} has more than {what}, which is the limit. Save the numbers with numpy.save: "
        "a .npy file may have any length."
    )


def opened(raw: bytes, name: str, dialect: Dialect) -> Source:
    if raw in (b"", b"\xef\xbb\xbf", b"\xff\xfe"):
        raise DataError(f"{name} is empty. Check how it was saved.")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(raw, name, dialect)
    if dialect.sheet is not None:
        raise DataError(f"{name} is not a workbook. Leave out --sheet.")
    tried = [dialect.encoding] if dialect.encoding else ENCODINGS
    found = UnicodeDammit(raw, user_encodings=tried)
    if "\0" in (text := found.unicode_markup or "") or found.contains_replacement_characters:
        raise DataError(
            f"{name} is not text in {' or '.join(tried)}. Name its encoding with --encoding, or "
            "save it as CSV, xlsx or npy."
        )
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS:
        raise too_large(name, f"{MOST_ROWS:,} rows")
    utf8, notes = text.encode(errors="replace"), list[str]()

    def split(delimiter: str, strict: bool = True) -> Iterator[Row]:
        lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
        if delimiter == "space":
            lines = (line.replace("\t", " ").strip() for line in lines)
        character, row = DELIMITERS.get(delimiter, delimiter), (0, list[str]())
        reader = csv.reader(lines, delimiter=character, skipinitialspace=True, strict=strict)
        try:
            for row in enumerate(reader, 1):
                yield row
        except csv.Error as error:
            if strict:
                raise DataError(
                    f"Row {row[0] + 1} of {name} cannot be split into cells: {error}. Check its "
                    "quotation marks, or pass --delimiter."
                ) from None
        if strict and reader.line_num > row[0]:
            notes.append(
                f"Quoted cells run over lines: {reader.line_num:,} lines, {row[0]:,} rows."
            )

    delimiter = dialect.delimiter or _delimiter(
        {each: head(dialect.kept(split(each, False))) for each in DELIMITERS}, name, dialect
    )
    apart = f", split at {_PLURALS.get(delimiter, repr(delimiter))}" * (delimiter != "none")
    form = f"{str(found.original_encoding).upper()} text{apart}"
    return Source(lambda: dialect.kept(split(delimiter)), form, delimiter, notes)


def _delimiter(heads: dict[str, list[Row]], name: str, dialect: Dialect) -> str:
    """The first that splits a number off most of the rows that have one."""
    numeric = {
        each: [r for r in rows if (len(r[1]) > 1 or each == "none") and any(map(marks, r[1][:99]))]
        for each, rows in heads.items()
    }
    most = max(map(len, numeric.values()))
    chosen = next((each for each, rows in numeric.items() if 2 * len(rows) > most), "none")
    if chosen not in (",", "space"):
        return chosen
    # These two may also stand within a number.
    rows, lines = numeric[chosen], {n: cells[0] for n, cells in heads["none"]}
    whole = {n for n, (cell, *_) in numeric["none"] if (dialect.decimal or "") in marks(cell)}
    both = [n for n, _ in rows if n in whole]

    def doubt(row: int, advice: str) -> DataError:
        return DataError(f"Row {row} of {name} is {quoted(lines.get(row, ''))}, {advice}.")

    if 2 * len(both) <= len(rows):
        spaced = [n for n, cells in numeric["space"] if any(map(_HAS_COMMA.fullmatch, cells))]
        if chosen == "space" or 2 * len(spaced) <= len(rows):
            return chosen
        if words := [line for n, line in lines.items() if n < spaced[0]]:
            return "," if "," in words[-1] else "space"
        raise doubt(spaced[0], "with commas and spaces. Pass --delimiter ',' or --delimiter space")
    above = [(len(cells), lines.get(n, "")) for n, cells in heads[chosen] if n < min(whole)]
    width, header = above[-1] if above else (0, "")
    ragged = len(whole) > len(both)  # as 1,5 above 2
    if dialect.decimal == chosen or width == 1 or (ragged and chosen == "space"):
        return "none"
    mixed = not ragged and any(n > both[0] and n not in whole for n, _ in rows)
    if mixed or (above and ", " not in header):  # "Height, m" may well be one name
        return chosen
    if dialect.decimal or (ragged and not above):
        return "none"
    raise doubt(
        both[0],
        "which may be one number or several. Pass --decimal ',' or --decimal '.' for one number "
        f"with that decimal mark, or --delimiter '{chosen}' for several",
    )


def _workbook(raw: bytes, name: str, dialect: Dialect) -> Source:
    try:
        if raw.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
            if sum(part.file_size for part in parts) > MOST_BYTES:
                raise too_large(name, f"{MOST_BYTES // 10**6} MB once it is unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        if dialect.sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            wanted = dialect.sheet.strip().casefold()
            names = [n for n in book.sheet_names if n.strip().casefold() == wanted]
        sheets = [s for n in names if (s := book.get_sheet_by_name(n, load_merged_cells=False)).end]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{name} cannot be read as a workbook: {error}. Save it again.") from None
    for sheet in sheets:
        if (sheet.total_height + 1) * (sheet.total_width + 1) > MOST_CELLS:
            raise too_large(name, f"{MOST_CELLS:,} cells in the used range of a sheet")
    full = [s for s in sheets if len(sheets) == 1 or _has_numbers(s)]
    if len(full) != 1:
        fault = "numbers on several sheets" if full else "no sheet with numbers"
        fault += f" that is called {dialect.sheet!r}" * (dialect.sheet is not None)
        listed = ", ".join(map(repr, book.sheet_names[:30]))
        raise DataError(f"{name} has {fault}. Choose one with --sheet: {listed}.")
    table: list[list[Any]] = full[0].to_python(skip_empty_area=False, preserve_errors=True)

    def rows() -> Iterator[Row]:
        return dialect.kept((n, [*map(_text, row)]) for n, row in enumerate(table, 1))

    return Source(rows, f"sheet {full[0].name!r}")


def _has_numbers(sheet: Any) -> bool:
    return any(marks(_text(cell)) for row in sheet.to_python(nrows=HEAD) for cell in row)


def _text(cell: object) -> str:
    if type(cell) in (float, int):
        return Stored(repr(cell).removesuffix(".0"))
    return cell.value if isinstance(cell, CellError) else str(cell)
