"""What the checker found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["proved", "checked", "undecided", "refuted"]
_WEAKEST_LAST = ("proved", "checked", "undecided", "refuted")


@dataclass(frozen=True)
class Counterexample:
    """A sample and parameter values at which a claim fails, with both values as decimal text."""

    data: tuple[str, ...]
    constants: Mapping[str, str]
    claimed: str
    actual: str

    def __str__(self) -> str:
        given = [f"data [{', '.join(self.data)}]"] if self.data else []
        given += [f"{name} = {value}" for name, value in self.constants.items()]
        where = f"For {', '.join(given)} the" if given else "The"
        return f"{where} claim gives {self.claimed}, but the right value is {self.actual}."


@dataclass(frozen=True)
class Verdict:
    """`proved`: reduced to zero exactly. `checked`: agrees at seeded points. Or neither.

    A refuted claim has `formulas`: itself, the right one, and their ratio or difference if simple.
    """

    status: Status
    reason: str = ""
    counterexample: Counterexample | None = None
    formulas: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status in ("proved", "checked")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        details = " ".join(str(part) for part in (self.counterexample, self.reason) if part)
        first = f"{self.status}: {details}" if details else self.status
        return "\n  ".join([first, *self.formulas])


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: _WEAKEST_LAST.index(verdict.status))


@dataclass(frozen=True)
class Verification:
    """A verdict for each step that claims something, by its number, and for the generated code.

    `shown` has one for the lines of all steps, and one for the results.
    """

    steps: Mapping[int, Verdict]
    code: Mapping[str, Verdict] = field(default_factory=dict)
    shown: Mapping[str, Verdict] = field(default_factory=dict)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        steps = {f"step {number}": verdict for number, verdict in self.steps.items()}
        return {**steps, **self.shown, **self.code}

    @property
    def ok(self) -> bool:
        return all(verdict.ok for verdict in self.verdicts.values())

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(f"{name}: {verdict}" for name, verdict in self.verdicts.items())


@dataclass(frozen=True)
class Reference:
    """High-precision values for one sample, from the density as given, rounded once to floats.

    A vector or a matrix is a list.
    """

    data: tuple[Any, ...]
    known: tuple[str, ...]
    params: Mapping[str, Any]  # the member that was sampled, and where the next three are taken
    cdf: tuple[tuple[float, float], ...]
    logpdf: tuple[float, ...]
    score: Mapping[str, Any]
    estimate: Mapping[str, Any] = field(default_factory=dict)
    stderr: Mapping[str, Any] = field(default_factory=dict)  # only where the maximum is smooth
    cov: Mapping[tuple[str, str], float] = field(default_factory=dict)  # off the diagonal
    loglik: float = 0.0  # at the estimate
    entropy: float = 0.0  # of a maximum-entropy density
    posterior: tuple[tuple[str, str, Any, float], ...] = ()  # what, of which, where, its value
    calls: Mapping[str, tuple[str, Any]] = field(default_factory=dict)  # each one's text and value
