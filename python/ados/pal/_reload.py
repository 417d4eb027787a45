"""Runs a module's edited source again, in the module, keeping its functions and classes."""

from __future__ import annotations

import ast
import gc
import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .._probe.show import is_dunder
from .._probe.terminal import note
from ._patch import LeftBehind, Patch

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def reload(target: str | os.PathLike[str]) -> None:
    name = os.fspath(target)
    importlib.invalidate_caches()
    is_file = isinstance(target, os.PathLike) or (name.endswith(".py") and name not in sys.modules)
    if is_file:
        name = _module_in(name)
    if (module := sys.modules.get(name)) is None:
        if (spec := importlib.util.find_spec(name)) is not None and spec.origin is not None:
            _forget_bytecode(spec.origin)
        importlib.import_module(name)
        return
    path = getattr(module, "__file__", None)
    if path is None or not path.endswith(".py"):
        raise ImportError(f"{name} has no Python source file to reload", name=name)
    # Straight from the source: cached bytecode misses a same-size edit within the same second.
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    left_behind = _run_again(module, tree, path)
    # Else `__subclasses__()` would list the classes that were merged away.
    gc.collect()
    for stale, why in {
        each.name: each.why for each in left_behind if each.old() is not None
    }.items():
        note(f"reloaded {name}, but what holds the old {stale} keeps it: {why}")
    _forget_bytecode(path)
    linecache.cache.pop(path, None)


def _module_in(file: str) -> str:
    """The name of the module that this file is, whether or not it has been imported."""
    path = os.path.realpath(file)
    is_bare = not os.path.dirname(file) and not os.path.exists(path)
    if is_bare:
        return file.removesuffix(".py")
    for name, module in list(sys.modules.items()):
        loaded_from = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if isinstance(loaded_from, str) and os.path.realpath(loaded_from) == path:
            return name
    if not os.path.exists(path):
        raise ModuleNotFoundError(f"there is no file {file}")
    stem = path.removesuffix(".py").removesuffix(f"{os.sep}__init__")
    for root in sorted(map(os.path.realpath, sys.path), key=len, reverse=True):
        name = os.path.relpath(stem, root).replace(os.sep, ".")
        if all(part.isidentifier() for part in name.split(".")) and name not in sys.modules:
            return name
    raise ModuleNotFoundError(f"{file} can't be imported from any folder in sys.path")


def _run_again(module: ModuleType, tree: ast.Module, path: str) -> list[LeftBehind]:
    namespace = vars(module)
    whole = to_run = compile(tree, path, "exec", dont_inherit=True)
    is_script = module.__name__ == "__main__"
    if is_script:
        # The script is still running: only its definitions are run again.
        body = [node for node in tree.body if _is_definition(node, namespace)]
        to_run = compile(ast.Module(body, []), path, "exec", dont_inherit=True)
    before = dict(namespace)
    patch = Patch(namespace, whole, to_run)
    assignments = _Assignments(namespace, before, patch)
    try:
        exec(to_run, namespace, assignments)
        patch.update_functions()
    except BaseException:
        patch.undo()
        namespace.update(before)
        for name in namespace.keys() - before.keys():
            del namespace[name]
        raise
    # What is assigned through `globals()` has no name in the source, and passes us by.
    if "globals" in patch.mentioned:
        return patch.left_behind
    for name, value in before.items():
        is_kept = name in patch.mentioned or name in assignments.names or is_dunder(name)
        is_kept = is_kept or namespace.get(name) is not value
        if not is_kept and _came_from_source(name, value, module, is_script):
            namespace.pop(name, None)
    return patch.left_behind


class _Assignments(MutableMapping[str, Any]):
    """The module's namespace, which takes an old class or function back as it is redefined.

    Later statements then subclass, instantiate and register the one that the program holds.
    """

    def __init__(self, namespace: dict[str, Any], before: dict[str, Any], patch: Patch) -> None:
        self.names: set[str] = set()
        self._namespace = namespace
        self._before = before
        self._patch = patch

    def __setitem__(self, name: str, value: object) -> None:
        self.names.add(name)
        self._namespace[name] = self._patch.merge(self._before.get(name), value)

    def __getitem__(self, name: str) -> Any:
        return self._namespace[name]

    def __delitem__(self, name: str) -> None:
        del self._namespace[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._namespace)

    def __len__(self) -> int:
        return len(self._namespace)


def _is_definition(node: ast.stmt, namespace: dict[str, Any]) -> bool:
    """Also a new name for a literal. One that exists is state, and anything else may be work."""
    if not isinstance(node, (ast.Assign, ast.AnnAssign)) or node.value is None:
        return isinstance(node, _DEFINITIONS)
    try:
        ast.literal_eval(node.value)
    except (ValueError, TypeError):
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return all(isinstance(target, ast.Name) and target.id not in namespace for target in targets)


def _came_from_source(name: str, value: object, module: ModuleType, is_script: bool) -> bool:
    if is_script:
        # Its other variables may have been made at a stop.
        code: CodeType | None = value.__code__ if type(value) is FunctionType else None
        return code is not None and code.co_filename == module.__file__
    return sys.modules.get(f"{module.__name__}.{name}") is not value or value is None


def _forget_bytecode(path: str) -> None:
    with suppress(OSError, NotImplementedError):
        os.unlink(importlib.util.cache_from_source(path))
