"""Gives a module's existing functions and classes their new code, in a way that can be undone."""

from __future__ import annotations

import enum
import gc
import types
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .._probe.scope import nested_code
from .._probe.show import is_dunder
from .._probe.variables import CO_OPTIMIZED
from ._redirect import redirect

_FUNCTION_TRAITS = ("__code__", "__defaults__", "__kwdefaults__", "__doc__")
# What belongs to the class object itself, not to its source.
_OWN_TO_CLASS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_WRAPPED_IN = ("__func__", "__wrapped__", "fget", "fset", "fdel", "func")
_LRU_CACHE = type(lru_cache(len))
_CODE_HOLDERS = (type, FunctionType, types.ModuleType)
_DEEPEST_TIE = 4
_WIDEST_SEARCH = 10_000
_MISSING = object()


class LeftBehind(NamedTuple):
    """A function or class that can't be updated in place. It matters only while it is alive."""

    old: weakref.ref[Any]
    name: str
    why: str


class Patch:
    """`whole` is the compiled new source. `ran` is the part of it that is run."""

    def __init__(self, namespace: dict[str, Any], whole: CodeType, ran: CodeType) -> None:
        self.left_behind: list[LeftBehind] = []
        self.mentioned = {name for code in (whole, *nested_code(whole)) for name in code.co_names}
        self._namespace = namespace
        self._filename = whole.co_filename
        # Where both have a name, the code that ran is the code that fresh functions have.
        self._new_code = {**_by_qualified_name(whole), **_by_qualified_name(ran)}
        self._undo: list[Callable[[], object]] = []
        self._merged_functions: list[tuple[FunctionType, FunctionType]] = []
        self._successors: dict[int, CodeType] = {}
        self._old_code = {id(f): (f, f.__code__) for f in _functions_of(namespace)}

    def undo(self) -> None:
        for step in reversed(self._undo):
            step()
        redirect(self._merged_functions)

    def merge(self, old: Any, new: Any) -> Any:
        """Returns what the name should now hold: `old` brought up to date, or else `new`."""
        if old is new:
            return old
        if issubclass(type(old), type) and issubclass(type(new), type):
            is_ours = old.__module__ == new.__module__ == self._namespace["__name__"]
            if is_ours and old.__qualname__ == new.__qualname__:
                return self._merge_class(old, new)
        elif self._is_plain_function(old) and self._is_plain_function(new):
            is_fresh = id(new) not in self._old_code
            if is_fresh and old.__qualname__ == new.__qualname__:
                return self._merge_function(old, new)
        return new

    def _merge_function(self, old: FunctionType, new: FunctionType) -> FunctionType:
        if len(self._new_code.get(new.__qualname__, ())) > 1:
            # The name may yet be defined again, and the last definition is the one that counts.
            self._successors[id(old.__code__)] = new.__code__
            return new
        self._copy_function(old, new)
        self._set(old, "__dict__", {**vars(old), **vars(new)})
        self._merged_functions.append((new, old))
        return old

    def update_functions(self) -> None:
        """Reaches the rest: methods, closures, decorated functions, those kept in registries."""
        fresh = {
            id(f.__code__): f for f in _functions_of(self._namespace) if id(f) not in self._old_code
        }
        new_code = self._new_code
        old: dict[str, list[tuple[FunctionType, CodeType]]] = defaultdict(list)
        for function, code in self._old_code.values():
            if code.co_filename == self._filename:
                old[_qualified_name(function, code, new_code)].append((function, code))
        for name, functions in old.items():
            lines = sorted({code.co_firstlineno for _, code in functions})
            for function, code in functions:
                if function.__code__ is code and name in new_code:
                    counterpart = _counterpart(code, lines, new_code[name])
                    counterpart = self._successors.get(id(code), counterpart)
                    self._update(name, function, counterpart, fresh)
        redirect(self._merged_functions)
        for cache in gc.get_objects():
            if type(cache) is _LRU_CACHE and id(cache.__wrapped__) in self._old_code:
                cache.cache_clear()

    def _update(
        self, name: str, old: FunctionType, code: CodeType | None, fresh: dict[int, FunctionType]
    ) -> None:
        if code is None:
            self._leave(old, name, "several functions have that name")
        elif code.co_freevars != old.__code__.co_freevars:
            self._leave(old, name, "it now uses other variables of what encloses it")
        elif id(code) in fresh and "<locals>" not in name:
            self._copy_function(old, fresh[id(code)])
        else:
            self._set(old, "__code__", code)

    def _leave(self, old: object, name: str, why: str) -> None:
        self.left_behind.append(LeftBehind(weakref.ref(old), name, why))

    def _is_plain_function(self, value: object) -> bool:
        return (
            type(value) is FunctionType
            and value.__globals__ is self._namespace
            and value.__closure__ is None
            and "<locals>" not in value.__qualname__
        )

    def _copy_function(self, old: FunctionType, new: FunctionType) -> None:
        for trait in _FUNCTION_TRAITS:
            self._set(old, trait, getattr(new, trait))
        # Since 3.14 reading `__annotations__` evaluates them, which may fail.
        annotations = "__annotate__" if hasattr(new, "__annotate__") else "__annotations__"
        self._set(old, annotations, getattr(new, annotations))

    def _merge_class(self, old: Any, new: Any) -> Any:
        if (obstacle := self._reshape(old, new)) is not None:
            self._leave(old, new.__qualname__, obstacle)
            return new
        is_enum = issubclass(new, enum.Enum)
        for name in list(vars(new)):
            # Read only now: merging a nested class changes the members that refer to it.
            member = vars(new)[name]
            is_enum_data = is_enum and (name in new.__members__ or not any(_functions_in(member)))
            if type(member) in _OWN_TO_CLASS or name == "_abc_impl" or is_enum_data:
                continue
            previous = vars(old).get(name)
            self._set_member(old, name, self.merge(previous, member))
        for name, member in list(vars(old).items()):
            is_state = is_dunder(name) and name != "__hash__" and not any(_functions_in(member))
            if name not in vars(new) and name not in self.mentioned and not is_state:
                self._set_member(old, name, _MISSING)
        # At once, since `super()` in the new methods fails on instances of the new class.
        redirect([(new, old)])
        return old

    def _reshape(self, old: Any, new: Any) -> str | None:
        if type(old) is not type(new):
            return "its metaclass changed"
        if vars(old).get("__slots__") != vars(new).get("__slots__"):
            return "its __slots__ changed"
        if getattr(old, "_fields", None) != getattr(new, "_fields", None):
            return "its fields changed"
        if issubclass(new, enum.Enum) and _members(old) != _members(new):
            return "its members changed"
        if not issubclass(new, enum.Enum) and _is_built_into_members(new):
            return "its metaclass ties what it builds to one class"
        if old.__bases__ != new.__bases__:
            try:
                self._set(old, "__bases__", new.__bases__)
            except TypeError:
                return "its bases changed"
        return None

    def _set(self, target: object, name: str, value: object) -> None:
        previous = getattr(target, name)
        setattr(target, name, value)
        self._undo.append(partial(setattr, target, name, previous))

    def _set_member(self, owner: type, name: str, member: object) -> None:
        def assign(value: object) -> None:
            # Around the metaclass, whose own hooks have run for the new class already.
            if value is _MISSING:
                type.__delattr__(owner, name)
            else:
                type.__setattr__(owner, name, value)

        previous = vars(owner).get(name, _MISSING)
        assign(member)
        self._undo.append(partial(assign, previous))


def _functions_of(namespace: dict[str, Any]) -> list[FunctionType]:
    return [
        f
        for f in gc.get_referrers(namespace)
        if type(f) is FunctionType and f.__globals__ is namespace
    ]


def _by_qualified_name(module: CodeType) -> dict[str, list[CodeType]]:
    """Code objects know their qualified names only since 3.11."""
    found = defaultdict(list)

    def visit(parent: CodeType, prefix: str) -> None:
        for code in parent.co_consts:
            if isinstance(code, CodeType):
                name = getattr(code, "co_qualname", prefix + code.co_name)
                found[name].append(code)
                visit(code, name + (".<locals>." if code.co_flags & CO_OPTIMIZED else "."))

    visit(module, "")
    return found


def _qualified_name(function: FunctionType, code: CodeType, known: dict[str, Any]) -> str:
    name: str = getattr(code, "co_qualname", function.__qualname__)
    if name.rpartition(".")[2] == code.co_name:
        return name
    # `functools.wraps` gave it the name of another function.
    candidates = [each for each in known if each.endswith(f"<locals>.{code.co_name}")]
    return candidates[0] if len(candidates) == 1 else code.co_name + " (a wrapper)"


def _counterpart(code: CodeType, lines: list[int], new: list[CodeType]) -> CodeType | None:
    """Namesakes, such as a property's getter and setter, are paired by their order in the file."""
    if len(lines) == len(new) == len({each.co_firstlineno for each in new}):
        return sorted(new, key=lambda each: each.co_firstlineno)[lines.index(code.co_firstlineno)]
    return None


def _is_built_into_members(made: type) -> bool:
    """As a pydantic model is into its validator, which would go on making instances of `made`."""
    if type(made) is type:
        return False
    reached = [member for member in vars(made).values() if type(member) not in _OWN_TO_CLASS]
    for _ in range(_DEEPEST_TIE):
        data = [each for each in reached if not issubclass(type(each), _CODE_HOLDERS)]
        reached = gc.get_referents(*data[:_WIDEST_SEARCH])
        if any(each is made for each in reached):
            return True
    return False


def _members(enumeration: Any) -> list[tuple[str, object]]:
    return [(name, member.value) for name, member in enumeration.__members__.items()]


def _functions_in(member: object) -> Iterator[FunctionType]:
    """The member itself if it is a function, and whatever it wraps."""
    if type(member) is FunctionType:
        yield member
    elif not issubclass(type(member), type) and hasattr(type(member), "__get__"):
        for attribute in _WRAPPED_IN:
            with suppress(AttributeError):
                yield from _functions_in(object.__getattribute__(member, attribute))
