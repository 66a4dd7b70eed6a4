"""Work through a long array in blocks, on a few threads."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

BLOCK = 2**16  # floats per array, so that a formula's temporaries stay in the cache
THREADS = min(os.cpu_count() or 1, 4)
WORTH_A_THREAD = 3e-4  # seconds for one block
Result = TypeVar("Result")


@lru_cache(maxsize=1)
def _pool(_process: int) -> ThreadPoolExecutor:
    # A forked process inherits the pool but not its threads, so each process makes its own.
    return ThreadPoolExecutor(max(THREADS - 1, 1), thread_name_prefix="symdens")


def in_blocks(
    work: Callable[[slice], Result],
    length: int,
    step: int = BLOCK,
    floats: int = 0,
    costly: bool = False,
) -> list[Result]:
    """The result for each block, in order; the blocks do not depend on the number of threads.

    `floats` is the size of the whole job, if each index stands for many. The first block is timed
    to see whether threads pay, unless the work is known to be `costly`.
    """
    blocks = [slice(start, start + step) for start in range(0, length, step)]
    began = perf_counter()
    first, rest = [work(block) for block in blocks[: not costly]], blocks[not costly :]
    short = not rest or max(length, floats) < 3 * BLOCK
    if THREADS == 1 or short or (not costly and perf_counter() - began < WORTH_A_THREAD):
        return first + [work(block) for block in rest]

    @np.errstate(all="ignore")
    def run(start: int) -> list[Result]:
        return [work(block) for block in rest[start : start + share]]

    share = -(-len(rest) // THREADS)
    others = _pool(os.getpid()).map(run, range(share, len(rest), share))
    return first + run(0) + [result for part in others for result in part]


def taken(array: Any, rows: Any) -> Any:
    """Some rows, by a slice or by their numbers, in the same order in memory."""
    if isinstance(rows, slice):
        return array[rows]
    return array.T.take(rows, -1).T if array.flags.f_contiguous else array.take(rows, 0)
