"""Run a derivation and generate its source, or say that it took too long."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..algebra.limit import attempt
from ..codegen.module import source
from ..record.estimation import Record
from ..runtime import ModelError

SECONDS = 60
Found = TypeVar("Found", bound=Record)


def with_source(name: str, derive: Callable[[], Found]) -> tuple[Found, str]:
    """A record and its generated source, within the time limit."""
    if (found := attempt(lambda: (record := derive(), source(record)), SECONDS, None)) is None:
        raise ModelError(
            f"The derivation for {name} did not finish in {SECONDS} s. Simplify the "
            "density, or declare some parameters known."
        )
    return found
