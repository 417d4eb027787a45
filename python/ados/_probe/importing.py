"""Calls back once a module has been imported, so that the probe need not import it."""

from __future__ import annotations

import sys
from _frozen_importlib import ModuleSpec

from .watch import quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_waiting: dict[str, list[Callable[[ModuleType], object]]] = {}


def after_import(name: str, callback: Callable[[ModuleType], object]) -> None:
    if name in sys.modules:
        quietly(callback, sys.modules[name])
        return
    _waiting.setdefault(name, []).append(callback)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if type(spec) is ModuleSpec:
                    spec.__class__ = _Announcing
                return spec
        return None


class _Announcing(ModuleSpec):
    """Python marks a spec when its module has run. Wrapping the loader would show in tracebacks."""

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if name == "_initializing" and not value:
            object.__setattr__(self, "__class__", ModuleSpec)
            if self.name in sys.modules:
                for callback in _waiting.pop(self.name, ()):
                    quietly(callback, sys.modules[self.name])
