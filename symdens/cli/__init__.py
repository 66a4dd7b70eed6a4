"""The symdens command."""

from __future__ import annotations

import atexit
import gc
import io
import re
import sys

import typer

import symdens as sd

from .derivations import check, derive
from .fit import fit
from .running import group

app = group("From a density to a derived, verified estimator and its NumPy code.")
app.add_typer(derive, name="derive")
app.add_typer(check, name="check")
app.command()(fit)


@app.command()
def families() -> None:
    """List the catalogue."""
    for name in sd.families.names():
        family = sd.families.get(name)
        params = ", ".join(f"{key}: {domain}" for key, domain in family.params.items())
        typer.echo(f"{name:<18} {family.variable}: {family.support}; {params}")
        typer.echo(f"{'':<18} {str(family.density).replace('**', '^')}")


def main() -> None:
    # Imports make many objects and no garbage, and to look through them takes a fifth of a run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # the steps are full of Greek
    # A density or a range may begin with a minus, and no option has a single dash.
    app([re.sub(r"^-(?=[^-].*[*/^(.])", " -", each) for each in sys.argv[1:]], prog_name="symdens")
