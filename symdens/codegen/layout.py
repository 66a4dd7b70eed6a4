"""Lay out Python source within the line length, and quote text for it."""

from __future__ import annotations

import json
import re
import textwrap
from pprint import pformat

WIDTH = 100


def statement(head: str, body: str, indent: int = 4) -> list[str]:
    """One line, or the body in brackets over several."""
    margin = " " * indent
    if len(line := margin + head + body) <= WIDTH:
        return [line]
    return [margin + head + "(", *_wrapped(body, indent + 4), margin + ")"]


def _wrapped(text: str, indent: int) -> list[str]:
    """Lines broken before a plus or a minus, and at other places only inside a very long term."""
    width = WIDTH - indent
    rows: list[str] = []
    for term in _top_level(text, r" (?=[+-] )"):
        if rows and len(rows[-1]) + len(term) < width:
            rows[-1] += " " + term
            continue
        term = (
            re.sub(r"(?<!\*)\*(?!\*)", " *\0", term)
            if max(map(len, term.split())) > width
            else term
        )
        glued = re.sub(r" ([+-]) ", " \\1\0", term)
        rows += textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    return [" " * indent + row.replace("\0", " ") for row in rows]


def listing(head: str, items: list[str], tail: str, indent: int = 4) -> list[str]:
    """Items between an opening `head` and a closing `tail`: on one line, or one to a line."""
    margin = " " * indent
    if len(line := margin + head + ", ".join(items) + tail) <= WIDTH:
        return [line]
    rows = []
    for item in items:
        if item.startswith("["):
            rows += listing("[", _top_level(item[1:-1], ", "), "],", indent + 4)
        else:
            first, *more = _wrapped(item + ",", indent + 4)
            if more:
                first, *more = _wrapped(item + ",", indent + 8)
                first = first[4:]
            rows += [first, *more]
    return [margin + head, *rows, margin + tail]


def assignment(name: str, value: object) -> list[str]:
    """The lines that give a name a literal of lists, dictionaries and numbers."""
    shown = pformat(value, width=WIDTH - len(name) - 3, compact=True, sort_dicts=False)
    return (f"{name} = " + shown.replace("\n", "\n" + " " * (len(name) + 3))).splitlines()


def _top_level(text: str, separator: str) -> list[str]:
    """Split at the separators that are inside no bracket."""
    items, start = [], 0
    for match in re.finditer(separator, text):
        if text.count("(", start, match.start()) == text.count(")", start, match.start()):
            items.append(text[start : match.start()])
            start = match.end()
    return [*items, text[start:]]


def text(value: str) -> str:
    """A string literal."""
    return json.dumps(value, ensure_ascii=False)


def literal(sentence: str) -> str:
    """A long string as the value of a model's field; nothing if it is empty."""
    rows = textwrap.wrap(sentence, WIDTH - 20, drop_whitespace=False)
    return "\n".join(["(", *(" " * 8 + text(row) for row in rows), "    )"]) if rows else ""


def docstring_text(text: str) -> str:
    """Text that stays text inside a triple-quoted string."""
    return text.replace("\\", "\\\\").replace('"', '\\"')
