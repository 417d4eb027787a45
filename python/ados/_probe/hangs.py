"""Lets the binary get the attention of a program that is stuck, with no thread waiting for it.

The binary writes what it wants to `asked/PID` and sends these signals in turn, until the file is
gone. It sends them only to a process that has the session's `stacks` file open. The numbers are
the same in `debug/src/hang`.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import faulthandler
import sys

from . import watch
from .originals import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# Handled when the main thread next runs Python, or at once if it waits where Ctrl-C would work.
_POLITE = 60
# Writes every thread's stack to `stacks`, without locals, whatever the interpreter is doing.
_DUMP = 61
# Handled on top of a C call that has gone to sleep, as in SQLite or on a mutex.
_INSISTENT = 62
# Out of the way of the numbers that the program gets.
_DESCRIPTOR = 250

# C holds these without a reference.
_kept: list[object] = []


def listen() -> None:
    _signal.signal(_POLITE, _answer)
    watch.quietly(_listen_below_python)
    stacks = os.open(f"{watch.FOLDER}/stacks", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    if os.sysconf("SC_OPEN_MAX") > _DESCRIPTOR and not os.path.lexists(
        f"/proc/self/fd/{_DESCRIPTOR}"
    ):
        low, stacks = stacks, os.dup2(stacks, _DESCRIPTOR, inheritable=False)
        os.close(low)
    faulthandler.register(_DUMP, stacks)


def _answer(_: int, frame: FrameType | None) -> None:
    path = f"{watch.FOLDER}/asked/{os.getpid()}"
    try:
        with open(path, encoding="ascii") as file:
            request = file.read()
        # Fails if the binary has given up, as it may have hours ago.
        os.unlink(path)
    except OSError:
        return
    watch.quietly(lambda: watch.load("holding").answer_request(request, frame))


def _listen_below_python() -> None:
    """A ctypes callback takes the interpreter lock by itself. `ctypes` proper is slow to import."""
    ffi = __import__("_ctypes")

    def c_function(name: str, **traits: object) -> type:
        return type(name, (ffi.CFuncPtr,), {"_flags_": ffi.FUNCFLAG_CDECL, **traits})

    def answer() -> None:
        try:
            _answer(_INSISTENT, sys._getframe().f_back)
        except KeyboardInterrupt:
            # It can't pass through the C call, so it is raised again after that.
            __import__("_thread").interrupt_main()

    handler = c_function("Handler", _argtypes_=(), _restype_=None)(answer)
    install = c_function("Install", _restype_=None)(ffi.dlsym(ffi.dlopen(None), "signal"))
    install(_INSISTENT, handler)
    _kept.append(handler)
