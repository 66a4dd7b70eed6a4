"""What every command shares: progress, messages and exit codes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.text import Text

import symdens as sd

REFUTED, FAULT, UNDECIDED = 1, 2, 3


def group(help_text: str) -> typer.Typer:
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def printable(text: str) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else " " if c == "\xa0" else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    """Write a line to standard error."""
    typer.echo(printable(text), err=True)


@contextmanager
def working(doing: str = "Deriving") -> Iterator[Callable[[str], None]]:
    """Show progress on a terminal, and turn an error into its message and an exit code."""
    try:
        with Console(stderr=True).status(doing) as status:
            yield lambda label: status.update(Text(f"Verifying {label}"))
    except sd.SymdensError as error:
        for line in f"Error: {error}".split("\n"):
            say(line)
        raise typer.Exit(FAULT) from None


def leave(statuses: list[str]) -> None:
    raise typer.Exit(
        REFUTED if "refuted" in statuses else UNDECIDED if "undecided" in statuses else 0
    )
