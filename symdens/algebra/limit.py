"""A time limit for open-ended SymPy calls that works in any thread, in notebooks and on Windows.

A watchdog thread raises an exception in the thread that set the limit. Python delivers it between
bytecodes, so one long call into C, such as a huge integer power, runs to its end first.
"""

from __future__ import annotations

import _thread
import ctypes
import threading
import weakref
from collections.abc import Callable
from typing import TypeVar

import mpmath

Result = TypeVar("Result")
Default = TypeVar("Default")

REPEAT_SECONDS = 0.05  # a bare `except:` may swallow the exception, so it is raised again

_this_thread = threading.local()


class OutOfTime(BaseException):
    """A time limit has expired. It is no `Exception`, because SymPy catches those."""


class time_limit:
    """Raise OutOfTime in this thread if the `with` block lasts longer than `seconds`.

    Each limit raises its own subclass, `.expired`, which tells nested limits apart.

    >>> with time_limit(10):
    ...     1 + 1
    2
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.expired: type[OutOfTime] = type("OutOfTime", (OutOfTime,), {})

    def __enter__(self) -> time_limit:
        self._precision = mpmath.mp.prec
        # Bare locks, since an outer limit may interrupt the Python code in Thread and Event.
        self._firing = vars(_this_thread).setdefault("firing", threading.RLock())
        self._running, started = threading.Lock(), threading.Lock()
        self._running.acquire()
        started.acquire()
        # Until it starts, a thread bears its parent's id and would catch an outer limit's shot.
        with self._firing:
            _thread.start_new_thread(self._watch, (threading.get_ident(), started))
            started.acquire()
        return self

    @property
    def __exit__(self) -> Callable[..., None]:
        # An exception can land on the first bytecode of `_leave`, and so skip it. But `with` holds
        # the only reference to this bound method: once that is gone, the block has been left.
        leave = self._leave
        self._block = weakref.ref(leave)
        return leave

    def _leave(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._firing:
            self._running.release()
        if kind is not None and issubclass(kind, OutOfTime):
            mpmath.mp.prec = self._precision

    def _watch(self, thread: int, started: _thread.LockType) -> None:
        started.release()
        wait = min(max(self.seconds, 0), threading.TIMEOUT_MAX)
        while not self._running.acquire(timeout=wait):
            with self._firing:
                if not self._running.locked() or self._block() is None:
                    return
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(self.expired)
                )
            wait = REPEAT_SECONDS


def attempt(function: Callable[[], Result], seconds: float, default: Default) -> Result | Default:
    """Return `function()`, or `default` if it outlasts `seconds`. An outer expiry passes through.

    >>> import itertools
    >>> attempt(lambda: all(n >= 0 for n in itertools.count()), 0.01, "gave up")
    'gave up'
    """
    limit = time_limit(seconds)
    try:
        with limit:
            return function()
    except limit.expired:
        return default
