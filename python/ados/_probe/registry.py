"""What every copy of this package in one process must share.

Copies meet in `sys.modules`. Raise the version in `NAME` when these attributes change, or those
that one copy uses on another's `Stop`, `Reply`, `Link`, `Client`, `Stepper` or `Tracer`.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import TYPE_CHECKING, cast

from .originals import os

if TYPE_CHECKING:
    from socket import socket

    from .dap import Reply
    from .host import Client
    from .link import Link
    from .stepping import Stepper
    from .stop import Stop
    from .tracing import Tracer

NAME = "_ados_stops_v2"


class Registry(ModuleType):
    def __init__(self) -> None:
        super().__init__(NAME)
        # Connects to the listener that this process has logged in to.
        self.dial: Callable[[], Link] | None = None
        # Whoever waits for the code that is running now, and must hear if it stops again.
        self.reply: ContextVar[Reply | None] = ContextVar("ados reply", default=None)
        # The last prompt lost to a debug command, so what has been typed since is out of date.
        self.prompt_overtaken = False
        # The breakpoints and steps of `ados debug`, once there have been any.
        self.tracer: Tracer | None = None
        self._threads = threading.local()
        self._empty()
        os.register_at_fork(after_in_child=self._empty)

    def _empty(self) -> None:
        self._lock = threading.RLock()
        # The open stops, in the order in which they get the prompt.
        self._stops: list[Stop] = []
        # The connections of editors that have let the program go on, and await its next stop.
        self.editors: list[tuple[socket, Client]] = []

    def stepper(self) -> Stepper | None:
        """This thread's debugger, once it has shown a prompt."""
        return getattr(self._threads, "stepper", None)

    def set_stepper(self, stepper: Stepper) -> None:
        self._threads.stepper = stepper

    def add(self, stop: Stop) -> None:
        with self._lock:
            blocked = self.blocked_by(stop)
            self._stops.insert(self._stops.index(blocked[0]) if blocked else len(self._stops), stop)

    def remove(self, stop: Stop) -> None:
        with self._lock:
            if stop in self._stops:
                self._stops.remove(stop)
            self.pass_prompt()

    def count(self) -> int:
        return len(self._stops)

    def blocked_by(self, stop: Stop) -> list[Stop]:
        """The stops that can't serve themselves until this one ends."""
        with self._lock:
            return [other for other in self._stops if other is not stop and stop.blocks(other)]

    def prompt_holder(self) -> Stop | None:
        with self._lock:
            return next((stop for stop in self._stops if stop.wants_prompt), None)

    def pass_prompt(self) -> None:
        with self._lock:
            if (holder := self.prompt_holder()) is not None:
                holder.wake()


registry = cast(Registry, sys.modules.get(NAME) or sys.modules.setdefault(NAME, Registry()))
