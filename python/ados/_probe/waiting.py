"""The two ways to wait. A stop is written once, as a coroutine, and is given one of them."""

from __future__ import annotations

import math
import struct
import sys
import threading
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from .originals import os, select, time
from .registry import registry

T = TypeVar("T")

# poll() takes an int of milliseconds. Callers wait again when nothing is ready.
_LONGEST_POLL = 86_400.0


class Waiter(Protocol):
    blocks_thread: bool

    async def readable(self, fds: Collection[int], deadline: float | None) -> set[int]:
        """Returns those that can be read. It may be none of them, even before the deadline."""

    async def finish(self, coroutine: Coroutine[Any, Any, object]) -> None:
        """Runs injected code that awaits."""


class Blocking:
    """Never suspends, so `run_blocking` can drive whatever uses it."""

    blocks_thread = True

    async def readable(self, fds: Collection[int], deadline: float | None) -> set[int]:
        return poll(fds, deadline)

    async def finish(self, coroutine: Coroutine[Any, Any, object]) -> None:
        import asyncio

        if asyncio._get_running_loop() is not None:
            coroutine.close()
            raise RuntimeError("can't await here: this stop holds the event loop; use pal.do_async")
        # Not `asyncio.run`, which would unset the loop that the program may have set.
        loop = asyncio.new_event_loop()
        try:
            loop.run_until_complete(coroutine)
        finally:
            loop.close()


class Freezing(Blocking):
    """Waits without letting go of the interpreter lock, so that no other thread runs meanwhile."""

    async def readable(self, fds: Collection[int], deadline: float | None) -> set[int]:
        # Another thread's stop must be able to serve itself.
        if registry.count() == 1 and threading.active_count() > 1:
            with suppress(ImportError):
                import ctypes

                polled = b"".join(struct.pack("ihh", fd, select.POLLIN, 0) for fd in fds)
                buffer, count = ctypes.create_string_buffer(polled), ctypes.c_ulong(len(fds))
                ctypes.PyDLL(None).poll(buffer, count, math.ceil(_time_left(deadline) * 1000))
                deadline = 0
        return poll(fds, deadline)


class Cooperative:
    """Leaves the asyncio loop running."""

    blocks_thread = False

    async def readable(self, fds: Collection[int], deadline: float | None) -> set[int]:
        import asyncio

        # The loop refuses regular files, which are always ready.
        if poll(fds, deadline=0):
            await asyncio.sleep(0)
            return poll(fds, deadline=0)
        loop = asyncio.get_running_loop()
        woken = asyncio.Event()
        timer = loop.call_later(_time_left(deadline), woken.set)
        # The loop takes one reader for a descriptor, and another task may be waiting on ours.
        copies = [os.dup(fd) for fd in fds]
        for fd in copies:
            loop.add_reader(fd, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
            for fd in copies:
                loop.remove_reader(fd)
                os.close(fd)
        return poll(fds, deadline=0)

    async def finish(self, coroutine: Coroutine[Any, Any, object]) -> None:
        await coroutine


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("a blocking wait was suspended")


def poll(fds: Collection[int], deadline: float | None) -> set[int]:
    """Deadlines, here and everywhere in this package, are on the clock of `time.monotonic`."""
    poller = select.poll()
    for fd in fds:
        poller.register(fd, select.POLLIN)
    return {fd for fd, _ in poller.poll(math.ceil(_time_left(deadline) * 1000))}


def seconds(name: str, value: float) -> float:
    """Checks an argument that is a length of time."""
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name} must be a number of seconds, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} must be zero or more seconds, not {value}")
    return float(min(value, sys.float_info.max))


def _time_left(deadline: float | None) -> float:
    if deadline is None:
        return _LONGEST_POLL
    return min(max(deadline - time.monotonic(), 0), _LONGEST_POLL)
