"""From a kind of picture to its panels, and from panels to Matplotlib's axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np

from ..errors import SymdensError

Panel = Callable[[Any], None]  # draws on one Axes
Kind = Callable[..., Sequence[Panel]]  # a result and options → panels
SIZE = (4.4, 3.3)  # inches for each panel
GREY, INK = "0.8", "0.35"
PLAIN = {"parse_math": False, "usetex": False}  # a user's name may hold $ or \


@np.errstate(all="ignore")
def draw(
    result: Any,
    kinds: Mapping[str, Kind],
    chosen: str | Sequence[str],
    ax: Any,
    options: Mapping[str, Any],
) -> Any:
    """Draw the chosen kinds; return the one Axes, or an array of them."""
    names: list[Any] = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
    for name in [each for each in names or [""] if not (isinstance(each, str) and each in kinds)]:
        raise SymdensError(f"There is no picture {name!r:.40}. Choose from: {', '.join(kinds)}.")
    taken = {name: list(signature(kinds[name]).parameters)[1:] for name in names}
    offered = dict.fromkeys(option for each in taken.values() for option in each)
    for option in [each for each in options if each not in offered]:
        raise SymdensError(
            f"{option} is no option of this picture. It takes: {', '.join(offered) or 'none'}."
        )
    panels: list[Panel] = []
    for name in names:
        panels += kinds[name](result, **{k: v for k, v in options.items() if k in taken[name]})
    axes = _axes(ax, len(panels))
    for panel, each in zip(panels, axes, strict=True):
        panel(each)
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def is_one(ax: Any) -> bool:
    """Whether the caller passed a single Axes."""
    return all(hasattr(each, "plot") for each in np.ravel(ax)) and np.size(ax) == 1


def _axes(ax: Any, count: int) -> list[Any]:
    try:
        from matplotlib.axes import Axes
        from matplotlib.figure import Figure, FigureBase
    except ImportError:
        raise SymdensError("Pictures need Matplotlib. Run: pip install matplotlib") from None
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure) and not ax.axes:
        ax.set_size_inches(SIZE[0] * columns, SIZE[1] * rows)
        ax.set_layout_engine("constrained")
    if isinstance(ax, FigureBase) and not ax.axes:
        return [ax.add_subplot(rows, columns, i + 1) for i in range(count)]
    given = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in given):
        raise SymdensError(f"ax is {ax!r:.60}. Pass Matplotlib axes, or an empty figure.")
    if len(given) != count:
        raise SymdensError(
            f"This picture has {count} panel(s), but ax holds {len(given)}. Pass as many axes, "
            "or choose the panels with name= or entries=."
        )
    return given


def finish(ax: Any, x: str, y: str, title: str = "") -> None:
    """Labels as plain text, and a legend if there is more than one thing to tell apart."""
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)
    if title:
        words = " ".join(title.split())
        ax.set_title(words if len(words) < 50 else f"{words[:48]}…", fontsize="medium", **PLAIN)
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)
    if len(ax.get_legend_handles_labels()[1]) > 1:
        for text in ax.legend(fontsize="small", frameon=False, loc="best").get_texts():
            text.set(**PLAIN)
