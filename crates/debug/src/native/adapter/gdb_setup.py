# Runs inside gdb, before it serves DAP. RUST_PRINTERS is a folder, or empty.
# ruff: noqa: F821

import glob
import itertools
import re
import sys

import gdb
import gdb.printing

# A variable that isn't set yet can claim any length.
MOST_COUNTED = 1000
MOST_CHILDREN = 1_000_000
STATED_LENGTH = re.compile(r"(?: of length | with |\(size=)(-?\d+)")
SETTINGS = (
    "confirm off",
    "debuginfod enabled off",
    "auto-load python-scripts off",
    "disable-randomization off",
    "style enabled off",
    "unwindonsignal on",
    "print elements 20",
    "print characters 500",
    "print max-depth 4",
    "print static-members off",
    "print frame-arguments none",
    "max-value-size 16777216",
)
AGGREGATES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY)

make_visualizer = gdb.printing.make_visualizer


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except Exception:
        return None


def pointee(value):
    """What a reference, or a pointer to something worth showing, leads to."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return value.referenced_value()
    if kind.code != gdb.TYPE_CODE_PTR or not int(value):
        return None
    is_worth_showing = kind.target().strip_typedefs().code in AGGREGATES or is_in_rust()
    return value.dereference() if is_worth_showing else None


def is_in_rust():
    return gdb.current_language() == "rust"


def describe(value):
    target = attempt(pointee, value)
    text = None if target is None else attempt(target.format_string)
    if text is None:
        return value.format_string()
    is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR and not is_in_rust()
    return f"{value.format_string()} -> {text}" if is_pointer else text


def entries(children):
    """A map's printer gives keys and values by turns."""
    for _, key in children:
        yield f"[{key}]", next(children)[1]


class Whole(gdb.ValuePrinter):
    """Shows what a container holds, where gdb's DAP would show nothing or only its size."""

    def __init__(self, value):
        self._value = value

    def to_string(self):
        try:
            return describe(self._value)
        except Exception as error:
            return f"<{error}>"


class WholeWithChildren(Whole):
    """Reads children as they are asked for, where gdb would read them all."""

    def __init__(self, value, printer):
        super().__init__(value)
        self._printer = printer
        self._read = []
        self._unread = iter(attempt(printer.children) or ())
        if self.display_hint() == "map":
            self._unread = entries(self._unread)

    def display_hint(self):
        return attempt(lambda: self._printer.display_hint())

    def children(self):
        return (self.child(index) for index in range(self.num_children()))

    def num_children(self):
        count = attempt(lambda: int(STATED_LENGTH.search(self._printer.to_string())[1]))
        if count is None:
            count = attempt(lambda: int(self._printer.num_children()))
        if count is None:
            count = len(self._first(MOST_COUNTED))
        return max(0, min(count, MOST_CHILDREN))

    def child(self, index):
        read = self._first(index + 1)
        return read[index] if index < len(read) else (f"[{index}]", "unreadable")

    def _first(self, count):
        attempt(self._read.extend, itertools.islice(self._unread, max(0, count - len(self._read))))
        return self._read


def make_whole_visualizer(value):
    target = attempt(pointee, value)
    printer = attempt(make_visualizer, value if target is None else target)
    return WholeWithChildren(value, printer) if hasattr(printer, "children") else Whole(value)


def add_cpp_printers():
    sys.path.extend(glob.glob("/usr/share/gcc*/python"))
    from libstdcxx.v6 import register_libstdcxx_printers

    register_libstdcxx_printers(None)


def add_rust_printers():
    sys.path.append(RUST_PRINTERS)
    import gdb_lookup

    gdb_lookup.register_printers(gdb)


def keep_other_threads_still(_event):
    """While an expression calls a function. Stepping and continuing turn this off."""
    attempt(gdb.execute, "set scheduler-locking on", False, True)


for setting in SETTINGS:
    attempt(gdb.execute, f"set {setting}", False, True)
attempt(add_cpp_printers)
if RUST_PRINTERS:
    attempt(add_rust_printers)
gdb.printing.make_visualizer = make_whole_visualizer
gdb.events.stop.connect(keep_other_threads_still)
