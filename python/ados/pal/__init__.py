"""Hands a step of a running program to an agent or a person.

    label = pal.do("Say which language `text` is in.")

Importing this is cheap: each function loads what it needs when it is first called.
"""

from __future__ import annotations

import sys
from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from os import PathLike
    from types import CodeType, ModuleType
    from typing import Any, TypeVar

    _Function = TypeVar("_Function", bound=Callable[..., Any])
else:
    ModuleType = type(sys)

__all__ = [
    "EXCEPTION",
    "EXEC",
    "RESULT",
    "AiException",
    "LoopRequestException",
    "NoAnswerError",
    "consult_human",
    "delete_shared_memory",
    "do",
    "do_async",
    "login",
    "preserve_full_context",
    "receive",
    "recover",
    "reload_module",
    "restore_full_context",
    "retrieve_shared_memory",
    "send",
    "share_memory",
]

# The answer to the innermost order of this thread or task. See `_slot`.
EXEC: str | CodeType | None
RESULT: Any
EXCEPTION: BaseException | type[BaseException] | None


class AiException(Exception):
    """Raised in `EXEC`, it reaches the caller of `do` instead of stopping the program again."""


class LoopRequestException(Exception):
    """Raised in `EXEC`, it stops the program again, with no traceback and `RESULT` kept."""


class NoAnswerError(RuntimeError):
    """Nobody can answer the order, or whoever was at the prompt quit."""


def do(
    order: str,
    current_code: str | CodeType | None = None,
    *,
    timeout: float | None = None,
    check: Callable[[Any], object] | None = None,
    remember: bool = False,
) -> Any:
    """Stops until someone answers `order`, and returns their result or raises their exception.

    `current_code` is run in the caller's frame if they go on without an answer of their own.
    `check` is given the result; a string that it returns, `False` or an exception goes back to
    whoever answered, and the program stops again. After `timeout` seconds, raises `TimeoutError`.

    With `remember`, code that gave a result is run again whenever the program gets to this call,
    and the program stops only if that code raises or fails the check.
    """
    from ._order import Order

    return Order("order", order, current_code, timeout, check, sys._getframe(1), remember).ask()


def do_async(
    order: str,
    current_code: str | CodeType | None = None,
    *,
    timeout: float | None = None,
    check: Callable[[Any], object] | None = None,
    remember: bool = False,
) -> Coroutine[Any, Any, Any]:
    """Like `do`, but awaited: the asyncio loop keeps running, and the answer's code may `await`."""
    # Not `async def`: under `gather` or `create_task` the caller is gone once a coroutine starts.
    from ._order import Order

    caller = sys._getframe(1)
    return Order("order", order, current_code, timeout, check, caller, remember).ask_async()


def consult_human(
    order: str | None = None,
    current_code: str | CodeType | None = None,
    *,
    timeout: float | None = None,
    check: Callable[[Any], object] | None = None,
) -> Any:
    """Like `do`, but meant for a person, and it stops again after each `EXEC`."""
    from ._order import Order

    return Order("human", order, current_code, timeout, check, sys._getframe(1)).ask()


def recover(function: _Function) -> _Function:
    """Makes a function stop when it raises, so that it can be mended and called again.

    Outside a session, and with no `login`, the function is just called.
    """
    from .._probe.recover import mark

    marked: _Function = mark(function, _FreshSlots)
    return marked


def login(address_hint: str | None = None) -> None:
    """Sends later orders and values to the `ados listen` session at this address.

    A hint that starts with neither `unix:` nor `tcp://` is only logged.
    """
    from . import _remote

    _remote.login(address_hint)


def share_memory(data_identifier: str, data: object, *, ttl: float | None = None) -> None:
    """Puts a picklable value in this user's shared memory, in place of any with the same id.

    It lasts `ttl` seconds if that is given; else until the session ends, or a day outside one.
    """
    from . import _values

    _values.write(data_identifier, data, ttl)


def retrieve_shared_memory(data_identifier: str, *, timeout: float | None = None) -> Any:
    """Returns a shared value, or `None` if there is none. Reading doesn't consume it.

    With `timeout`, waits that many seconds for it to arrive, then raises `TimeoutError`.
    """
    from . import _values

    return _values.read(data_identifier, timeout)


def delete_shared_memory(data_identifier: str) -> None:
    """Deletes a value made by `share_memory` or `send`, if there is one."""
    from . import _remote, _values

    _values.delete(data_identifier)
    if _remote.is_logged_in():
        _remote.delete(data_identifier)


def send(data_identifier: str, data: object, *, ttl: float | None = None) -> None:
    """Like `share_memory`, but after a `login` the value goes to the listener's machine."""
    from . import _remote, _values

    (_remote if _remote.is_logged_in() else _values).write(data_identifier, data, ttl)


def receive(data_identifier: str, *, timeout: float | None = None) -> Any:
    """Like `retrieve_shared_memory`, but after a `login` it reads from the listener's machine."""
    from . import _remote, _values

    return (_remote if _remote.is_logged_in() else _values).read(data_identifier, timeout)


def reload_module(module_name: str | PathLike[str]) -> None:
    """Loads the edited source of a module, given by name or as a `.py` file, or imports it.

    Functions and classes are updated in place. On an error the old code stays as it was.
    """
    from .._probe.reload import reload

    reload(module_name)


def preserve_full_context(filename: str | PathLike[str] = "context_snapshot.pkl") -> list[str]:
    """Saves the caller's globals and locals, and returns the names that it had to skip."""
    from . import _context

    return _context.preserve(sys._getframe(1), filename)


def restore_full_context(filename: str | PathLike[str] = "context_snapshot.pkl") -> list[str]:
    """Assigns saved variables in the caller's frame, and returns the names that it had to skip.

    Loading a snapshot can run any code that it holds.
    """
    from . import _context

    return _context.restore(sys._getframe(1), filename)


_slots: ContextVar[dict[str, Any]] = ContextVar("pal slots")


def _slot(name: str) -> property:
    """An attribute with a value for each order, so that threads and nested orders don't mix."""

    def read(_: ModuleType) -> Any:
        return _slots.get({}).get(name)

    def write(_: ModuleType, value: object) -> None:
        slots = _slots.get(None)
        if slots is None:
            _slots.set(slots := {})
        slots[name] = value

    return property(read, write, lambda module: write(module, None))


class _FreshSlots:
    """For the code that answers in place of a recovered function."""

    def __enter__(self) -> dict[str, Any]:
        self._outer = _slots.set({})
        return _slots.get()

    def __exit__(self, *_: object) -> None:
        _slots.reset(self._outer)


class _Pal(ModuleType):
    EXEC = _slot("EXEC")
    RESULT = _slot("RESULT")
    EXCEPTION = _slot("EXCEPTION")

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle knows plain modules only, and meets this one in any function that uses it.
        from importlib import import_module

        return import_module, (__name__,)


sys.modules[__name__].__class__ = _Pal
