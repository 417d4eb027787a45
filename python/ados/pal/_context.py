"""Snapshots of a frame's variables, for this process or another one."""

from __future__ import annotations

import importlib
import io
import json
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from contextvars import ContextVar
from types import FrameType, ModuleType
from typing import IO, Any

from .._probe.frames import summarize_error
from .._probe.show import cut, is_dunder
from .._probe.terminal import note
from .._probe.variables import globals_of, locals_of

_FORMAT = "ados context 1"
_LONGEST_HEADER = 1024
# Functions are saved as bytecode, which another version of Python would crash on.
_PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"

# A variable: its scope ("globals" or "locals") and its name.
Key = tuple[str, str]

_restoring_into: ContextVar[dict[str, Any]] = ContextVar("pal restoring into")


def preserve(frame: FrameType, filename: str | os.PathLike[str]) -> list[str]:
    real, local = globals_of(frame), locals_of(frame)
    scopes = {"globals": dict(real), "locals": {} if local is real else dict(local)}
    values: dict[Key, object] = {}
    # By name and apart from the rest, so that one that can't be imported later spoils nothing.
    modules: dict[Key, str] = {}
    for scope, variables in scopes.items():
        for name, value in variables.items():
            if is_dunder(name):
                continue
            module = value.__name__ if issubclass(type(value), ModuleType) else None
            if module is not None and sys.modules.get(module) is value:
                modules[scope, name] = module
            else:
                values[scope, name] = value
    skipped = {}
    try:
        _save(filename, modules, values, real)
    except (OSError, ImportError):
        raise
    except Exception:
        skipped = {key: why for key, value in values.items() if (why := _obstacle(value, real))}
        _save(filename, modules, {k: v for k, v in values.items() if k not in skipped}, real)
    return _report("not saved", skipped)


def restore(frame: FrameType, filename: str | os.PathLike[str]) -> list[str]:
    real = globals_of(frame)
    scopes = {"globals": real, "locals": locals_of(frame)}
    before = dict(real)
    token = _restoring_into.set(real)
    try:
        with open(filename, "rb") as file:
            _check_header(file, filename)
            modules, values = pickle.load(file)
    except BaseException:
        # Loading a function assigns the globals that it uses.
        real.update(before)
        for name in real.keys() - before.keys():
            del real[name]
        raise
    finally:
        _restoring_into.reset(token)
    skipped = {}
    for key, module_name in modules.items():
        try:
            values[key] = importlib.import_module(module_name)
        except ImportError as error:
            skipped[key] = summarize_error(error)
    # Globals first: where both scopes are one namespace, a local wins as it did when saved.
    for scope, name in sorted(values):
        scopes[scope][name] = values[scope, name]
    return _report("not restored", skipped)


def _save(
    filename: str | os.PathLike[str],
    modules: dict[Key, str],
    values: dict[Key, object],
    real: dict[str, Any],
) -> None:
    path = os.path.realpath(filename)
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise FileNotFoundError(f"there is no folder {folder}")
    fd, draft = tempfile.mkstemp(dir=folder, prefix=".context-")
    try:
        with open(fd, "wb") as file:
            file.write(json.dumps({"format": _FORMAT, "python": _PYTHON}).encode() + b"\n")
            # One pickle, so that what two variables share stays shared.
            _dump((modules, values), file, real)
            file.flush()
            os.fsync(fd)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def _dump(value: object, file: Any, real: dict[str, Any]) -> None:
    try:
        import cloudpickle
    except ImportError:
        raise ImportError("saving a context needs cloudpickle: pip install cloudpickle") from None

    pickler = cloudpickle.Pickler(file, protocol=5)
    # Else a restored function would get a copy of the globals, and miss all later changes.
    pickler.globals_ref[id(real)] = _LiveGlobals()
    try:
        pickler.dump(value)
    except (OSError, ImportError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise pickle.PicklingError(summarize_error(error)) from error


def _obstacle(value: object, real: dict[str, Any]) -> str | None:
    try:
        _dump(value, _Sink(), real)
    except Exception as error:
        return summarize_error(error)
    return None


class _Sink(io.RawIOBase):
    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


class _LiveGlobals:
    def __reduce__(self) -> tuple[Any, ...]:
        return live_globals, ()


def live_globals() -> dict[str, Any]:
    """Snapshots refer to this by its name."""
    return _restoring_into.get()


def _check_header(file: IO[bytes], filename: str | os.PathLike[str]) -> None:
    try:
        header = json.loads(file.readline(_LONGEST_HEADER))
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise ValueError(f"{os.fspath(filename)} was not written by pal.preserve_full_context")
    if header["python"] != _PYTHON:
        raise ValueError(f"{os.fspath(filename)} was saved by {header['python']}, not {_PYTHON}")


def _report(what: str, skipped: dict[Key, str]) -> list[str]:
    for (_, name), why in skipped.items():
        note(f"{what}: {name} ({cut(why, 200)})")
    return [name for _, name in skipped]
