import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

from symdens.algebra.limit import REPEAT_SECONDS, OutOfTime, attempt, time_limit


def spin(seconds=20.0):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pass
    return "finished"


def test_a_long_block_is_interrupted():
    with pytest.raises(OutOfTime), time_limit(0.01):
        spin()


def test_results_and_errors_pass_through():
    assert attempt(lambda: 3, float("inf"), None) == 3
    with pytest.raises(ZeroDivisionError):
        attempt(lambda: 1 / 0, 10, None)


def test_each_thread_has_its_own_limit():
    with ThreadPoolExecutor(2) as pool:
        short = pool.submit(attempt, spin, 0.01, "expired")
        long = pool.submit(attempt, lambda: spin(0.1), 20, "expired")
    assert (short.result(), long.result()) == ("expired", "finished")


def test_an_outer_expiry_is_not_taken_for_an_inner_one():
    assert attempt(lambda: attempt(spin, 10, "inner"), 0.01, "outer") == "outer"
    assert attempt(lambda: attempt(spin, 0.01, "inner"), 10, "outer") == "inner"


def test_a_swallowed_expiry_is_raised_again():
    def stubborn():
        with contextlib.suppress(BaseException):
            spin()
        return spin()

    assert attempt(stubborn, 0.01, "expired") == "expired"


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_nothing_fires_after_a_block_that_ends_at_its_deadline():
    for step in range(300):
        attempt(lambda: time.sleep(0.0005), step * 3e-6, None)
        attempt(lambda: attempt(lambda: time.sleep(0.0005), 0.0005, None), step * 3e-6, None)
    assert spin(3 * REPEAT_SECONDS) == "finished"


def test_nothing_fires_after_a_block_that_ends_inside_c_code():
    matrix = np.ones((600, 600))
    with contextlib.suppress(OutOfTime), time_limit(0.001):
        matrix @ matrix  # releases the GIL, so the exception is pending as the block ends
    assert spin(3 * REPEAT_SECONDS) == "finished"


def test_expiry_restores_the_global_precision():
    def careless():
        mpmath.mp.prec += 100
        spin()

    before = mpmath.mp.prec
    attempt(careless, 0.05, None)
    assert mpmath.mp.prec == before


def test_a_limit_costs_under_a_millisecond():
    def cost():
        start = time.perf_counter()
        attempt(int, 10, None)
        return time.perf_counter() - start

    assert sorted(cost() for _ in range(100))[25] < 1e-3
