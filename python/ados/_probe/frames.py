"""Stacks and tracebacks as the user wants them: without the frames of ados itself."""

from __future__ import annotations

import os
import traceback
from types import FrameType
from typing import Any, NamedTuple

from .scope import SNIPPET_PREFIX

_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# What stands between a line typed at the prompt and the stop that read it.
_PROMPT_MODULES = frozenset({"bdb", "cmd", "pdb"})


class Place(NamedTuple):
    frame: FrameType
    line: int

    @property
    def file(self) -> str:
        name = self.frame.f_code.co_filename
        return name if name.startswith("<") else os.path.abspath(name)


def stack_from(frame: FrameType) -> list[Place]:
    """The frame and its callers, innermost first."""
    callers = (Place(caller, line or 0) for caller, line in traceback.walk_stack(frame.f_back))
    shown = [] if frame.f_back is None else [p for p in callers if not _is_own(p.frame)]
    return [Place(frame, frame.f_lineno or 0), *shown]


def runs_for_ados(frame: FrameType | None) -> bool:
    """Whether this is code of ours, or what that calls. Injected code is the user's again."""
    while frame is not None and not frame.f_code.co_filename.startswith(SNIPPET_PREFIX):
        if frame.f_code.co_filename.startswith(_OWN_FOLDER):
            return True
        frame = frame.f_back
    return False


def format_error(error: BaseException, being_handled: BaseException | None) -> str:
    """Leaves out the exception that the program was handling when it stopped."""
    whole = traceback.TracebackException.from_exception(error)
    report: Any = whole
    link: Any = error
    while report is not None:
        report.stack[:] = [f for f in report.stack if not f.filename.startswith(_OWN_FOLDER)]
        if link.__context__ is being_handled:
            report.__context__ = None
        follow = "__cause__" if report.__cause__ is not None else "__context__"
        report, link = getattr(report, follow), getattr(link, follow)
    return "".join(whole.format()).rstrip()


def summarize_error(error: BaseException) -> str:
    return traceback.format_exception_only(type(error), error)[-1].strip()


def _is_own(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    return frame.f_code.co_filename.startswith(_OWN_FOLDER) or module in _PROMPT_MODULES
