"""Hold generated estimates from seeded samples against the exact errors."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType

import numpy as np
import sympy as sp

from ...record.verdicts import Verdict
from .truth import Truth, within

REPEATS, SAMPLE = 600, 100


def errors(truth: Truth, module: ModuleType, seed: int) -> Iterator[Verdict]:
    """Estimates from normal data have the exact bias and variance, within 7 standard errors."""
    rng = np.random.default_rng(seed)
    for size in (1, 2):
        h = 2 * truth.scale
        x = np.full(size, 0.25 - h * truth.cuts[2])  # its window lies on the data
        bias, spread = map(float, truth.errors([sp.Rational(x[0])] * size, sp.Rational(h)))
        samples = rng.normal(size=(REPEATS, SAMPLE, size))
        found = np.array([module.fit(each, h=h).pdf(x[None])[0] for each in samples])
        gaps = found - np.exp(-x @ x / 2) / (2 * np.pi) ** (size / 2)
        what, variance = f"over {REPEATS} samples in {size} dimensions", spread / SAMPLE
        yield within(f"the bias {what}", gaps.mean(), bias, 7 * (variance / REPEATS) ** 0.5)
        yield within(
            f"the variance {what}",
            found.var(ddof=1),
            variance,
            7 * variance * (2.5 / REPEATS) ** 0.5,
        )
