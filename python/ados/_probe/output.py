"""Copies what injected code prints, for whoever sent it. The program's own output is unchanged."""

from __future__ import annotations

import sys
import threading
from contextvars import ContextVar, Token
from typing import Any, TextIO

from .show import TEXT_LIMIT

_collector: ContextVar[Output | None] = ContextVar("ados output", default=None)
_lock = threading.RLock()
_users = 0


class Output:
    """Collects what this thread or task writes to `sys.stdout` and `sys.stderr` in a `with`."""

    _token: Token[Output | None]

    def __init__(self) -> None:
        self._kept = ""
        self._dropped = 0
        self._is_open = True

    def __enter__(self) -> None:
        global _users
        self._token = _collector.set(self)
        with _lock:
            _users += 1
            for name in ("stdout", "stderr"):
                stream = getattr(sys, name)
                if stream is not None and not isinstance(stream, _Tee):
                    setattr(sys, name, _Tee(stream))

    def __exit__(self, *_: object) -> None:
        global _users
        _collector.reset(self._token)
        with _lock:
            _users -= 1
            for name in ("stdout", "stderr"):
                if _users == 0 and isinstance(tee := getattr(sys, name), _Tee):
                    setattr(sys, name, tee.stream)

    def close(self) -> None:
        self._is_open = False

    def add(self, text: str) -> None:
        if not self._is_open:
            return
        room = TEXT_LIMIT - len(self._kept)
        self._kept += text[:room]
        self._dropped += max(len(text) - room, 0)

    def text(self) -> str:
        return self._kept + (f"...<{self._dropped} more characters>\n" if self._dropped else "")


class _Tee:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        written = self.stream.write(text)
        if (output := _collector.get()) is not None:
            output.add(text)
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
