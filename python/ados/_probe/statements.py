"""A module's top-level statements, as far as loading an edit needs to know them."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
NO_LITERAL = object()


def top_level(tree: ast.Module) -> list[ast.stmt]:
    """With one import a name, so that adding a name to a line leaves the others as they were."""
    statements: list[ast.stmt] = []
    for node in tree.body:
        if not isinstance(node, IMPORTS):
            statements.append(node)
            continue
        for alias in node.names:
            single = copy.copy(node)
            single.names = [alias]
            statements.append(single)
    return statements


def shell(node: object) -> object:
    """A statement without its functions' bodies, which can be swapped without running anything."""
    if isinstance(node, list):
        return tuple(map(shell, node))
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = dict(ast.iter_fields(node))
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        # A method that gains or loses `super()` has to be made anew.
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        fields["body"] = any(name in ("super", "__class__") for name in names)
    return type(node), tuple(map(shell, fields.values()))


def reads(statement: ast.stmt) -> set[str]:
    """The names that running it looks up."""
    nodes = _walk(statement, into_classes=True)
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def binds(statement: ast.stmt) -> set[str]:
    names = set()
    for node in _walk(statement, into_classes=False):
        if isinstance(node, DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def parts(statement: ast.stmt) -> Iterator[ast.stmt]:
    """What an `if` or a `try` may run, or else the statement itself."""
    if not isinstance(statement, (ast.If, ast.Try)):
        yield statement
        return
    for child in ast.iter_child_nodes(statement):
        for each in child.body if isinstance(child, ast.ExceptHandler) else [child]:
            if isinstance(each, ast.stmt):
                yield from parts(each)


def only_defines(statement: ast.stmt) -> bool:
    """Whether running it does no more than give names their values."""
    if isinstance(statement, ASSIGNMENTS):
        stores = (
            n for n in _walk(statement, False) if isinstance(n, (ast.Attribute, ast.Subscript))
        )
        return not any(isinstance(node.ctx, ast.Store) for node in stores)
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    is_alias = type(statement).__name__ == "TypeAlias"
    return is_alias or isinstance(statement, (*DEFINITIONS, *IMPORTS, ast.Pass, ast.Raise))


def literal(statement: ast.stmt) -> object:
    """The value in `NAME = literal`, or `NO_LITERAL`."""
    if not isinstance(statement, ASSIGNMENTS) or statement.value is None:
        return NO_LITERAL
    try:
        value = ast.literal_eval(statement.value)
    except (ValueError, TypeError):
        return NO_LITERAL
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return value if all(isinstance(target, ast.Name) for target in targets) else NO_LITERAL


def declared_global(tree: ast.Module) -> set[str]:
    return {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}


def _walk(node: ast.AST, into_classes: bool) -> Iterator[ast.AST]:
    yield node
    has_scope = isinstance(node, (*FUNCTIONS, ast.Lambda))
    has_scope = has_scope or (isinstance(node, ast.ClassDef) and not into_classes)
    own = "body" if has_scope else "target" if isinstance(node, ast.comprehension) else None
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field != own:
                yield from _walk(child, into_classes)
