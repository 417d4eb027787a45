"""Where the prompt reads its lines, without ever taking input that is meant for the program."""

from __future__ import annotations

import builtins
import fcntl
import stat
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import BuiltinFunctionType
from typing import Protocol, TextIO

from .originals import open, os
from .waiting import poll

SETTING = "ADOS_PAL_STDIN"
# Control characters in an order are shown, not obeyed. Tabs and newlines pass.
_VISIBLE = {c: f"\\x{c:02x}" for c in (*range(0x20), *range(0x7F, 0xA0)) if chr(c) not in "\t\n"}


class NoPrompt(Exception):
    """Says why no line can be read."""


class Lines(Protocol):
    is_terminal: bool
    # What to wait on while `read` gives `None`.
    fds: tuple[int, ...]
    output: TextIO

    def read(self, prompt: str) -> str | None:
        """Shows `prompt`, and returns a line if there is one yet. Raises `EOFError` at the end."""

    def discard(self) -> bool:
        """Drops what a person has typed ahead, and says whether there was a whole line."""

    def close(self) -> None: ...


def open_lines(*, in_session: bool, may_block: bool) -> Lines:
    setting = os.environ.get(SETTING) or ("data" if in_session else "commands")
    if setting not in ("commands", "data"):
        raise ValueError(f"{SETTING} must be `commands` or `data`, not {setting!r}")
    stdin = sys.stdin
    if stdin is None or getattr(stdin, "closed", False):
        raise NoPrompt("standard input is closed")
    try:
        fd = stdin.fileno()
    except (AttributeError, OSError):
        fd = None
    # A notebook replaces `input`, and a test may replace `sys.stdin`. Neither can be waited on.
    if fd is None or not isinstance(builtins.input, BuiltinFunctionType):
        if setting == "data":
            raise NoPrompt("there is no terminal")
        return _Input(is_terminal=False)
    if os.isatty(fd):
        return _Input(is_terminal=True) if may_block else _Terminal.open(fd)
    if setting == "commands":
        return _Piped(stdin)
    # Workers that were given /dev/null leave the terminal to the process that started them.
    if stat.S_ISCHR(os.fstat(fd).st_mode):
        raise NoPrompt("there is no terminal")
    return _Terminal.open(None)


def note(text: str) -> None:
    """Tells the user something, on standard error, after whatever the program has printed."""
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    with suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(f"pal: {text.translate(_VISIBLE)}\n")
        sys.stderr.flush()


@contextmanager
def uncaptured() -> Iterator[None]:
    """Takes the standard streams back from pytest, as its own debugger does."""
    capture = None
    if type(sys.stdin).__module__ == "_pytest.capture":
        with suppress(AttributeError, KeyError):
            plugins = sys.modules["_pytest.debugging"].pytestPDB._pluginmanager
            capture = plugins.getplugin("capturemanager")
    if capture is not None:
        capture.suspend(in_=True)
    try:
        yield
    finally:
        if capture is not None:
            capture.resume()


class _Input:
    """Blocks in `input`, which gives line editing and history."""

    fds: tuple[int, ...] = ()

    def __init__(self, *, is_terminal: bool) -> None:
        self.is_terminal = is_terminal
        self.output = sys.stdout

    def read(self, prompt: str) -> str | None:
        return input(prompt)

    def discard(self) -> bool:
        return False

    def close(self) -> None:
        pass


class _Piped(_Input):
    """Reads through `sys.stdin`, whose buffer is shared with the program."""

    def __init__(self, stdin: TextIO) -> None:
        super().__init__(is_terminal=False)
        self.fds = (stdin.fileno(),)
        self._stdin = stdin
        self._partial = ""

    def read(self, prompt: str) -> str | None:
        print(prompt, end="", file=self.output, flush=True)
        (fd,) = self.fds
        was_ready, was_blocking = poll(self.fds, deadline=0), os.get_blocking(fd)
        os.set_blocking(fd, False)
        try:
            text = self._stdin.readline()
        except BlockingIOError:
            return None
        finally:
            os.set_blocking(fd, was_blocking)
        self._partial += text
        at_end = was_ready and not text
        if at_end and not self._partial:
            raise EOFError
        if not (at_end or text.endswith("\n")):
            return None
        line, self._partial = self._partial, ""
        return line.rstrip("\r\n")


class _Terminal:
    is_terminal = True

    @classmethod
    def open(cls, stdin: int | None) -> _Terminal:
        """Opens the terminal anew: a read must not block if another process got the line first."""
        try:
            fd = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            if stdin is None:
                raise NoPrompt("standard input is data, and there is no terminal") from None
            return cls(os.dup(stdin), sys.stdout)
        if os.tcgetpgrp(fd) != os.getpgrp():
            os.close(fd)
            raise NoPrompt("the program runs in the background")
        return cls(fd, None)

    def __init__(self, fd: int, output: TextIO | None) -> None:
        self.fds: tuple[int, ...] = (fd,)
        self._owns_output = output is None
        self.output = output or open("/dev/tty", "w", 1, errors="replace")
        self._typed = b""

    def read(self, prompt: str) -> str | None:
        print(prompt, end="", file=self.output, flush=True)
        if b"\n" not in self._typed and poll(self.fds, deadline=0):
            try:
                data = os.read(self.fds[0], 4096)
            except BlockingIOError:
                return None
            except OSError:
                data = b""
            if not data:
                raise EOFError
            self._typed += data.replace(b"\r", b"\n")
        if b"\n" not in self._typed:
            return None
        line, _, self._typed = self._typed.partition(b"\n")
        return line.decode(errors="replace")

    def discard(self) -> bool:
        try:
            waiting = fcntl.ioctl(self.fds[0], termios.FIONREAD, bytes(4))
            termios.tcflush(self.fds[0], termios.TCIFLUSH)
        except (OSError, termios.error):
            return False
        return any(waiting)

    def close(self) -> None:
        os.close(self.fds[0])
        if self._owns_output:
            with suppress(OSError):
                self.output.close()
