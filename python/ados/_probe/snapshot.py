"""Stack, source and locals as plain data, in the form of the binary's `Snapshot`."""

from __future__ import annotations

import linecache
import types
from contextlib import suppress
from typing import Any

from . import show, watch
from .frames import Place, Strand
from .originals import json, open, os, time
from .variables import globals_of, locals_of

_MOST_THREADS = 64
_MOST_FRAMES = 60
# Of the user's own, in each thread.
_MOST_FRAMES_IN_DETAIL = 8
_MOST_LOCALS = 40
_LINES_AROUND = 3
# The binary cuts shorter, once it has looked for secrets that a cut here would have hidden.
_LONGEST_TEXT = 600
# In characters, for all values and source. With escapes it stays below what the keeper takes.
_ROOM = 120_000
_DEFINITIONS = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)


def take(message: str, strands: list[Strand], test: str | None = None) -> dict[str, Any]:
    painter = _Painter()
    threads = [painter.thread(strand) for strand in strands[:_MOST_THREADS]]
    return {"message": message, "test": test, "pid": os.getpid(), "threads": threads}


def encode(snapshot: dict[str, Any]) -> bytes:
    return json.dumps(snapshot, ensure_ascii=False).encode(errors="replace")


def save(snapshot: bytes) -> None:
    """Drops a file for the keeper, so that this works where sockets are forbidden."""
    folder = os.path.join(watch.FOLDER, "snapshots")
    if not watch.exists(watch.FOLDER):
        return
    with suppress(FileExistsError):
        os.mkdir(folder)
    path = os.path.join(folder, f"{time.time_ns():020}-{os.getpid()}")
    with open(f"{path}.part", "wb") as file:
        file.write(snapshot)
    os.rename(f"{path}.part", f"{path}.new")


class _Painter:
    def __init__(self) -> None:
        self._describer = show.PassiveDescriber()
        self._room = _ROOM

    def thread(self, strand: Strand) -> dict[str, Any]:
        stack = strand.stack[:_MOST_FRAMES]
        own = [number for number, place in enumerate(stack) if not place.is_library]
        detailed = own[:_MOST_FRAMES_IN_DETAIL] or [0]
        frames = [self._frame(place, number in detailed) for number, place in enumerate(stack)]
        return {"name": strand.name, "frames": frames}

    def _frame(self, place: Place, in_detail: bool) -> dict[str, Any]:
        in_detail = in_detail and self._room > 0
        return {
            "function": place.frame.f_code.co_name,
            "file": place.file,
            "line": place.line,
            "library": place.is_library,
            "source": self._source(place, _LINES_AROUND if in_detail else 0),
            "locals": self._locals(place.frame) if in_detail else [],
        }

    def _source(self, place: Place, around: int) -> list[dict[str, Any]]:
        frame, first = place.frame, max(place.line - around, 1)
        lines = linecache.getlines(frame.f_code.co_filename, frame.f_globals)
        shown = lines[first - 1 : place.line + around] if self._room > 0 else []
        return [
            {"line": number, "text": self._spend(show.cut(text.rstrip(), _LONGEST_TEXT))}
            for number, text in enumerate(shown, first)
        ]

    def _locals(self, frame: types.FrameType) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "type": show.type_name(value),
                "value": self._spend(self._describer.describe(value, _LONGEST_TEXT)),
            }
            for name, value in list(data_in(frame).items())[:_MOST_LOCALS]
        ]

    def _spend(self, text: str) -> str:
        self._room -= len(text)
        return text


def data_in(frame: types.FrameType) -> dict[str, object]:
    """A frame's variables, without what a module imports and defines."""
    variables = locals_of(frame)
    hidden = _DEFINITIONS if variables is globals_of(frame) else ()
    return {
        name: value
        for name, value in dict(variables).items()
        if show.is_variable(name) and not issubclass(type(value), hidden)
    }
