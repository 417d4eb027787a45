"""Traces a thread only while it is being stepped or has breakpoints.

A tracer that was there before, such as coverage's, still gets every event, and gets its place back.
"""

from __future__ import annotations

import bdb
import sys
from types import FrameType
from typing import Any

from . import frames


class Stepper(bdb.Bdb):
    _is_tracing = False
    _displaced: Any = None
    # The displaced tracer's function for each frame in which it is interested.
    _displaced_in: dict[FrameType, Any]

    def resume(self) -> None:
        """Starts tracing if the last command, or a breakpoint, needs it."""
        goes_on = getattr(self, "stoplineno", -1) == -1 and self.returnframe is None
        if self._is_tracing or (goes_on and self.stopframe is self.botframe and not self.breaks):
            return
        self._is_tracing = True
        self._displaced, self._displaced_in = sys.gettrace(), {}
        for frame in _running_frames():
            # A step out of a function has marked its caller already.
            if frame.f_trace != self.trace_dispatch:
                self._displaced_in[frame], frame.f_trace = frame.f_trace, self.trace_dispatch
        sys.settrace(self.trace_dispatch)

    def release(self) -> None:
        if not self._is_tracing:
            return
        # Frames that start or end from here on must be seen by the displaced tracer, or by none.
        running = _running_frames()
        self._is_tracing = False
        # Emptied as we go: the list holds this very frame, and so all its callers.
        while running:
            frame = running.pop(0)
            frame.f_trace = self._displaced_in.get(frame)
        self._displaced_in = {}
        sys.settrace(self._displaced)

    def trace_dispatch(self, frame: FrameType, event: str, arg: Any) -> Any:
        if not self._is_tracing:
            # A generator that was suspended while we traced.
            frame.f_trace = None
            return None
        self._forward(frame, event, arg)
        wanted: object = super().trace_dispatch(frame, event, arg)
        if not self._is_tracing:
            return frame.f_trace
        if event == "return":
            self._displaced_in.pop(frame, None)
        return self.trace_dispatch if wanted or self._displaced_in.get(frame) else None

    def _forward(self, frame: FrameType, event: str, arg: Any) -> None:
        tracer = self._displaced if event == "call" else self._displaced_in.get(frame)
        if tracer is not None:
            self._displaced_in[frame] = tracer(frame, event, arg) or self._displaced_in.get(frame)
            # Coverage's tracer puts itself back when it is called.
            if event == "call":
                sys.settrace(self.trace_dispatch)

    def stop_here(self, frame: FrameType) -> bool:
        return super().stop_here(frame) and not frames.runs_for_ados(frame)

    def set_continue(self) -> None:
        # The stock method would remove whatever tracer is installed.
        self._set_stopinfo(self.botframe, None, -1)  # type: ignore[attr-defined]


def _running_frames() -> list[FrameType]:
    running = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        running.append(frame)
        frame = frame.f_back
    return running
