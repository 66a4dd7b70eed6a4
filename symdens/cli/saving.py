"""Save a picture of a fit, or a report of it with the derivation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import symdens as sd

from ..api import pictures
from ..runtime.plots.canvas import PLAIN, SIZE
from .methods import Outcome
from .running import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")
REPORTS = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex", ".txt": "text"}
MOST_GROUPS, LEADERS = 12, 3  # that are drawn


def require_paths(source: str, picture: Path | None, page: Path | None) -> None:
    """Refuse before the fit what could not be saved after it."""
    for option, path, suffixes in (("--plot", picture, PICTURES), ("--report", page, REPORTS)):
        if path is None:
            continue
        if path.suffix.lower() not in suffixes:
            raise sd.DataError(f"{option} is {path}, but has to end in {', '.join(suffixes)}.")
        with _writing(path):
            if not path.parent.is_dir():
                raise sd.DataError(f"There is no folder {path.parent} for {option}. Make it first.")
            if source != "-" and path.exists() and path.samefile(source):
                raise sd.DataError(f"{option} would overwrite the data. Choose another name.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise sd.DataError(f"{path} cannot be written: {error.strerror}. Check the path.") from None


def _results(outcome: Outcome) -> tuple[list[tuple[str, Any]], str]:
    """What to draw, each under a title; and a caption for them all."""
    result = outcome.result
    if isinstance(result, sd.Comparison):
        rows = result.rows[:LEADERS]
        return [(f"{r.name}, ΔAIC {r.delta_aic:.1f}", r.fit) for r in rows], "The best by AIC"
    if not outcome.grouped:
        return [("", result)], ""
    if isinstance(result, sd.Fits):
        labels = [k for k, s in zip(result, result.status, strict=True) if not s.startswith("no_")]
    else:
        labels = [k for k, each in result.items() if not isinstance(each, Exception)]
    if not labels:
        raise sd.NoSolutionError("No group has a fit, so there is nothing to draw or to report.")
    found = [(printable(str(k))[:60], result[k]) for k in labels[:MOST_GROUPS]]
    found = [(k, each.best.fit if outcome.method == "compare" else each) for k, each in found]
    return found, f"The first {MOST_GROUPS} of {len(labels):,} groups" * (len(found) < len(labels))


def _figure(outcome: Outcome) -> Figure:
    from matplotlib.figure import Figure

    (results, caption), figure = _results(outcome), Figure(layout="constrained")
    if not results[0][0]:
        results[0][1].plot(ax=figure)
        return figure
    parts = figure.subfigures(len(results), squeeze=False).ravel()
    for part, (title, result) in zip(parts, results, strict=True):
        result.plot(ax=part)
        part.suptitle(title, **PLAIN)
    grid = parts[0].axes[0].get_gridspec()
    figure.set_size_inches(SIZE[0] * grid.ncols, SIZE[1] * grid.nrows * len(results))
    if caption:
        figure.suptitle(caption)
    return figure


def plot(outcome: Outcome, path: Path) -> None:
    with _writing(path):
        _figure(outcome).savefig(path, dpi=144)


def report(outcome: Outcome, text: str, path: Path, progress: Callable[[str], None]) -> list[str]:
    """Write the results above the verified derivation, and return the verdicts' statuses."""
    derivation, result = outcome.derivation, outcome.result
    if derivation is None:
        if outcome.grouped:
            raise sd.ModelError("A report derives one family. Choose it, or leave out --by.")
        derivation = result.best.derivation
    verdicts = derivation.verify(progress=progress).verdicts
    text = "\n".join([*map(printable, outcome.data.notes), "", text])
    form, figures = REPORTS[path.suffix.lower()], []
    if form == "html" and (outcome.grouped or outcome.derivation is None):
        figures = [("What was fitted.", _figure(outcome))]
    elif form == "html":
        figures = pictures.captioned(derivation, result)
    page = derivation.report(form, text, figures)
    with _writing(path):
        path.write_text(page.rstrip("\n") + "\n", encoding="utf-8")
    return [verdict.status for verdict in verdicts.values()]
