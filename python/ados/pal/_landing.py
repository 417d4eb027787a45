"""The frame in which the prompt starts, one below the caller's, so that `u` reaches the caller."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import Any


def landing_frame(slots: dict[str, Any], order: object, current_code: object) -> FrameType:
    """A frame whose globals are the order's slots, so that `global RESULT; RESULT = 5` answers."""
    # The frame holds on to its generator: one that is collected takes the locals with it.
    generator = slots["__generator__"] = FunctionType(do.__code__, slots)(order, current_code)
    next(generator)
    frame: FrameType = generator.gi_frame
    return frame


def do(order: object, current_code: object) -> Iterator[None]:
    yield  # `u` goes to the caller. Set pal.RESULT, pal.EXEC or pal.EXCEPTION there, then `c`.
