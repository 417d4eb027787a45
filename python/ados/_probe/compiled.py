"""What a module's compiled code says: which names it binds, and which function is which."""

from __future__ import annotations

import dis
from collections import defaultdict
from types import CodeType, FunctionType
from typing import Any

from .variables import CO_OPTIMIZED


def by_qualified_name(module: CodeType | None) -> dict[str, list[CodeType]]:
    """Code objects know their qualified names only since 3.11."""
    found = defaultdict(list)

    def visit(parent: CodeType, prefix: str) -> None:
        for code in parent.co_consts:
            if isinstance(code, CodeType):
                name = getattr(code, "co_qualname", prefix + code.co_name)
                found[name].append(code)
                visit(code, name + (".<locals>." if code.co_flags & CO_OPTIMIZED else "."))

    if module is not None:
        visit(module, "")
    return dict(found)


def qualified_name(function: FunctionType, code: CodeType, known: dict[str, Any]) -> str:
    name: str = getattr(code, "co_qualname", function.__qualname__)
    if name.rpartition(".")[2] == code.co_name:
        return name
    # `functools.wraps` gave it the name of another function.
    candidates = [each for each in known if each.endswith(f"<locals>.{code.co_name}")]
    return candidates[0] if len(candidates) == 1 else code.co_name + " (a wrapper)"


def counterpart(code: CodeType, lines: list[int], new: list[CodeType]) -> CodeType | None:
    """Namesakes, such as a property's getter and setter, are paired by their order in the file.

    `lines` are those on which `code` and its namesakes began.
    """
    if len(lines) == len(new) == len({each.co_firstlineno for each in new}):
        return sorted(new, key=lambda each: each.co_firstlineno)[lines.index(code.co_firstlineno)]
    return next((each for each in new if essence(each) == essence(code)), None)


def essence(code: CodeType) -> tuple[object, ...]:
    """What a function does, wherever it stands, and apart from the functions that it defines."""

    def of_constant(constant: object) -> object:
        if not isinstance(constant, CodeType):
            return type(constant), constant
        return essence(constant) if constant.co_name.startswith("<") else constant.co_name

    names = (code.co_name, code.co_names, code.co_varnames, code.co_freevars)
    return code.co_code, names, tuple(map(of_constant, code.co_consts))


def bound_names(body: CodeType) -> set[str]:
    """Of a module's or class's body."""
    stores = ("STORE_NAME", "STORE_GLOBAL")
    return {op.argval for op in dis.get_instructions(body) if op.opname in stores}
