"""Hearing of each line that runs, in the way that this Python allows, beside any coverage tool."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

IsWanted = Callable[[CodeType, "int | None"], bool]
OnLine = Callable[[FrameType], None]


def source(is_wanted: IsWanted, on_line: OnLine) -> _Monitored | _Traced:
    return (_Monitored if hasattr(sys, "monitoring") else _Traced)(is_wanted, on_line)


class _Monitored:
    """Since 3.12: in every thread, and a line that isn't wanted costs nothing the second time."""

    def __init__(self, is_wanted: IsWanted, on_line: OnLine) -> None:
        self._is_wanted, self._on_line = is_wanted, on_line
        self._monitoring: Any = vars(sys)["monitoring"]
        self._tool: int | None = None

    def start(self) -> None:
        """Also when more lines are wanted than before."""
        monitoring = self._monitoring
        if self._tool is None:
            # The numbers that are set aside for no kind of tool come first.
            self._tool = next(tool for tool in (4, 3, 0) if monitoring.get_tool(tool) is None)
            monitoring.use_tool_id(self._tool, "ados")
            monitoring.register_callback(self._tool, monitoring.events.LINE, self._hear)
            monitoring.set_events(self._tool, monitoring.events.LINE)
        monitoring.restart_events()

    def stop(self) -> None:
        tool, self._tool = self._tool, None
        if tool is not None:
            self._monitoring.set_events(tool, 0)
            self._monitoring.free_tool_id(tool)

    def _hear(self, code: CodeType, line: int) -> object:
        if not self._is_wanted(code, line):
            return self._monitoring.DISABLE
        return self._on_line(sys._getframe(1))


class _Traced:
    """Before 3.12: in this thread and in new ones. A tracer that was there still hears it all."""

    def __init__(self, is_wanted: IsWanted, on_line: OnLine) -> None:
        self._is_wanted, self._on_line = is_wanted, on_line
        self._is_on = False
        self._threads = threading.local()
        self._displaced_for_new: Any = None
        # By id, since hashing code is slow, and this is asked at every call.
        self._unwanted: dict[int, CodeType] = {}

    def start(self) -> None:
        if not self._is_on:
            self._is_on, self._displaced_for_new = True, vars(threading)["_trace_hook"]
            threading.settrace(self._on_first_call)
        for top in sys._current_frames().values():
            frame: FrameType | None = top
            while frame is not None:
                if self._is_wanted(frame.f_code, None) and type(frame.f_trace) is not _InFrame:
                    frame.f_trace = _InFrame(self, frame.f_trace)
                frame = frame.f_back
        if sys.gettrace() != self._on_call:
            self._threads.displaced = sys.gettrace()
            sys.settrace(self._on_call)
        self._unwanted = {}

    def stop(self) -> None:
        self._unwanted = {}
        if self._is_on:
            self._is_on = False
            threading.settrace(self._displaced_for_new)
        if sys.gettrace() == self._on_call:
            sys.settrace(self._threads.displaced)

    def _on_first_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._threads.displaced = self._displaced_for_new
        sys.settrace(self._on_call)
        return self._on_call(frame, event, argument)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        displaced, theirs, code = self._threads.displaced, None, frame.f_code
        if displaced is not None:
            theirs = displaced(frame, event, argument)
            # Coverage's tracer puts itself back when it is called.
            if sys.gettrace() != self._on_call:
                self._threads.displaced = sys.gettrace()
                sys.settrace(self._on_call)
        if id(code) in self._unwanted:
            return theirs
        if not self._is_on:
            self.stop()
        elif self._is_wanted(code, None):
            return _InFrame(self, theirs)
        else:
            self._unwanted[id(code)] = code
        return theirs


class _InFrame:
    def __init__(self, lines: _Traced, displaced: Any) -> None:
        self._lines, self._displaced = lines, displaced

    def __call__(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._displaced is not None:
            self._displaced = self._displaced(frame, event, argument) or self._displaced
        if event == "line" and self._lines._is_wanted(frame.f_code, frame.f_lineno):
            self._lines._on_line(frame)
        return self
