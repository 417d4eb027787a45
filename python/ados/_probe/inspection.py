"""The DAP requests that only look: threads, frames and variables. And breakpoints."""

from __future__ import annotations

import linecache
from collections.abc import Callable
from functools import cached_property
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import frames, show, watch
from .frames import Place, Strand
from .originals import os
from .registry import registry
from .variables import globals_of, locals_of

if TYPE_CHECKING:
    from .stop import Stop

# The most frames or variables in one reply.
_PAGE = 200

Body = dict[str, Any]


class Refusal(Exception):
    """A request fails, and the stop stays as it was."""

    def __init__(self, message: str, **body: object) -> None:
        super().__init__(message)
        self.body = body


class Inspection:
    """Threads are numbered from 1, the stop's own. So are frames, through all threads in turn."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._own = Strand(stop.thread.name, stop.stack)
        # What each `variablesReference` stands for, from 1.
        self._references: list[object] = []

    def look(self, command: object, arguments: Body) -> Body:
        requests: dict[object, Callable[[Body], Body]] = {
            "threads": self._threads,
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._variables,
            "exceptionInfo": self._exception,
            "setBreakpoints": _set_breakpoints,
            "ados/breakpoints": _list_breakpoints,
            "ados/snapshot": self._snapshot,
        }
        if command not in requests:
            raise Refusal(f"a Python stop has no request {command!r}")
        return requests[command](arguments)

    def frame(self, arguments: Body) -> FrameType:
        number = arguments.get("frameId")
        if number is None:
            return self._stop.focus.frame
        strands = [self._own] if number <= len(self._own.stack) else self._strands
        place: Place = _numbered([p for strand in strands for p in strand.stack], number, "frame")
        return place.frame

    def traits(self, value: object) -> Body:
        reference = self._refer_to(value) if show.count_children(value) else 0
        return {"type": show.type_name(value), "variablesReference": reference}

    @cached_property
    def _strands(self) -> list[Strand]:
        return [self._own, *self._stop.causes, *frames.other_threads()]

    def _threads(self, _: Body) -> Body:
        numbered = enumerate(self._strands, 1)
        return {"threads": [{"id": number, "name": strand.name} for number, strand in numbered]}

    def _stack_trace(self, arguments: Body) -> Body:
        thread = arguments.get("threadId", 1)
        strands = [self._own] if thread == 1 else self._strands
        stack = _numbered(strands, thread, "thread").stack
        first = 1 + sum(len(strand.stack) for strand in strands[: thread - 1])
        start, count = _page(arguments, "startFrame", "levels")
        places = list(enumerate(stack, first))[start : start + count]
        described = [_stack_frame(number, place) for number, place in places]
        return {"stackFrames": described, "totalFrames": len(stack)}

    def _scopes(self, arguments: Body) -> Body:
        frame = self.frame(arguments)
        scopes = [
            {
                "name": name,
                "presentationHint": name.lower(),
                "variablesReference": self._refer_to(_Scope(frame, read)),
                "expensive": False,
            }
            for name, read in (("Locals", locals_of), ("Globals", globals_of))
        ]
        return {"scopes": scopes}

    def _variables(self, arguments: Body) -> Body:
        parent = _numbered(self._references, arguments["variablesReference"], "variable")
        is_unasked = arguments.get("unasked")
        if type(parent) is _Scope and is_unasked:
            parent = watch.load("snapshot").data_in(parent.frame)
        elif type(parent) is _Scope:
            variables = dict(parent.read(parent.frame)).items()
            parent = {name: value for name, value in variables if show.is_variable(str(name))}
        describer = show.PassiveDescriber() if is_unasked else show.Describer()
        children = describer.children(parent, *_page(arguments, "start", "count"))
        described = [
            {"name": name, "value": describer.describe(value), **self.traits(value)}
            for name, value in children
        ]
        return {"variables": described, "total": show.count_children(parent)}

    def _exception(self, _: Body) -> Body:
        return {"exceptionId": self._stop.message or "", "breakMode": "unhandled"}

    def _snapshot(self, _: Body) -> Body:
        picture: Body = watch.load("snapshot").take(self._stop.message or "", self._strands)
        return picture

    def _refer_to(self, value: object) -> int:
        self._references.append(value)
        return len(self._references)


class _Scope(NamedTuple):
    frame: FrameType
    read: Callable[[FrameType], Any]


def _list_breakpoints(_: Body) -> Body:
    return {"breakpoints": [] if registry.tracer is None else registry.tracer.breakpoints()}


def _set_breakpoints(arguments: Body) -> Body:
    tracer, file = watch.load("tracing").tracer(), arguments["source"]["path"]
    tracer.clear(file)
    results: list[Body] = []
    for each in arguments.get("breakpoints", []):
        try:
            line = tracer.add(file, each["line"], each.get("condition"))
        except (OSError, SyntaxError, ValueError) as error:
            results.append(
                {"verified": False, "reason": "failed", "message": frames.headline(error)}
            )
        else:
            results.append({"verified": True, "line": line})
    return {"breakpoints": results}


def _page(arguments: Body, start: str, count: str) -> tuple[int, int]:
    return max(arguments.get(start, 0), 0), min(max(arguments.get(count, 0), 0) or _PAGE, _PAGE)


def _numbered(items: list[Any], number: int, what: str) -> Any:
    if not 1 <= number <= len(items):
        raise Refusal(f"there is no such {what}")
    return items[number - 1]


def _stack_frame(number: int, place: Place) -> Body:
    code = place.frame.f_code
    text = linecache.getline(code.co_filename, place.line, place.frame.f_globals)
    return {
        "id": number,
        "name": code.co_name,
        "source": {"name": os.path.basename(code.co_filename), "path": place.file},
        "line": place.line,
        "column": 1,
        "presentationHint": "subtle" if place.is_library else "normal",
        "code": show.cut(text.strip(), show.BRIEF_LIMIT),
    }
