"""The caller's data: a copy of a few, or else a test that they are still what was fitted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from .errors import DataError, SymdensError
from .sample import SHORT, Sample

GLANCE = 512  # rows whose order counts too
HEAD = 256  # observations that a posterior copies


class Observed:
    """A checksum costs a third as much as a closed-form fit of a large sample.

    Such a fit gives `unchanged` instead, which fits again and says whether the result is the same.
    """

    def __init__(self, sample: Sample, unchanged: Callable[[], bool] | None = None) -> None:
        self._sample, self._unchanged, self._own = sample, unchanged, sample.points.size <= SHORT
        if self._own:
            weights = None if sample.weights is None else sample.weights.copy()
            self._sample = Sample(sample.points.copy(), weights, events=sample.events)
            self._unchanged = None
        self._marks: list[int] | None = self._measured()

    def _measured(self) -> list[int]:
        if self._own:
            return []
        arrays = [a for a in (self._sample.points, self._sample.weights) if a is not None]
        marks = [crc32(a[:: a.size // GLANCE + 1].tobytes()) for a in arrays]
        if self._unchanged:
            return marks
        return marks + [int(np.asarray(a, float).view(np.uint64).sum()) for a in arrays]

    def _intact(self) -> bool:
        try:
            return self._measured() == self._marks and (not self._unchanged or self._unchanged())
        except SymdensError:
            return False

    def sample(self) -> Sample:
        if not self._intact():
            raise DataError(
                "The data were changed in place after the fit, which keeps no copy of them. "
                "Fit again, or fit a copy of the data."
            )
        return self._sample

    def __getstate__(self) -> dict[str, Any]:
        # Another machine may round a fit differently, but not a checksum.
        return vars(Observed(self._sample)) | ({} if self._intact() else {"_marks": None})


def head(earlier: Any, more: Any) -> Any:
    """A copy of the first observations of the two together: fewer, if each is a large array."""
    room = min(HEAD, 8 * HEAD // int(np.prod(more.shape[1:])))
    if earlier is None or not len(earlier):
        return more[:room].copy()
    return np.concatenate([earlier, more[: room - len(earlier)]]) if len(more) else earlier
