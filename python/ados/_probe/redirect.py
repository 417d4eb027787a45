"""A decorator or `__init_subclass__` meets a reloaded definition before it is merged into the old
one, and may keep it. This gives whatever did so the one that the rest of the program holds.
"""

from __future__ import annotations

import gc
from collections.abc import Collection
from contextlib import suppress
from types import CellType
from typing import Any


def redirect(pairs: Collection[tuple[Any, Any]]) -> None:
    """Each pair is a new function or class, and the old one to put in its place."""
    olds = {id(new): old for new, old in pairs}
    news = tuple(new for new, _ in pairs)
    tables = []
    for holder in gc.get_referrers(*news):
        kind = type(holder)
        if id(kind) in olds:
            with suppress(TypeError):
                object.__setattr__(holder, "__class__", olds[id(kind)])
        if kind is CellType:
            holder.cell_contents = olds.get(id(holder.cell_contents), holder.cell_contents)
        elif kind is list:
            for index, item in enumerate(holder):
                if id(item) in olds:
                    holder[index] = olds[id(item)]
        elif kind is set:
            for item in [item for item in list(holder) if id(item) in olds]:
                holder.discard(item)
                holder.add(olds[id(item)])
        elif issubclass(kind, dict):
            tables.append(holder)
        elif issubclass(kind, type):
            bases = tuple(olds.get(id(base), base) for base in holder.__bases__)
            if bases != holder.__bases__:
                with suppress(TypeError):
                    holder.__bases__ = bases
        elif kind.__dictoffset__:
            with suppress(AttributeError):
                tables.append(object.__getattribute__(holder, "__dict__"))
    tables = [table for table in tables if issubclass(type(table), dict)]
    owners = _classes_of(tables)
    for table in tables:
        _redirect_in(table, owners.get(id(table)), olds)


def _redirect_in(table: dict[Any, Any], owner: type | None, olds: dict[int, Any]) -> None:
    for key, value in list(dict.items(table)):
        if id(value) in olds:
            if owner is None:
                dict.__setitem__(table, key, olds[id(value)])
            else:
                type.__setattr__(owner, key, olds[id(value)])
        if id(key) in olds and type(table) is dict:
            table[olds[id(key)]] = table.pop(key)


def _classes_of(tables: list[dict[Any, Any]]) -> dict[int, type]:
    """The interpreter caches what a class's own dictionary holds, so that is never written."""
    likely = [table for table in tables if dict.__contains__(table, "__doc__")]
    holders = gc.get_referrers(*likely) if likely else []
    classes = (holder for holder in holders if issubclass(type(holder), type))
    return {id(part): owner for owner in classes for part in gc.get_referents(owner)}
