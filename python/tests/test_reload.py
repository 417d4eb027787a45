"""reload_module."""

import gc
import importlib
import os
import sys
import textwrap

import pytest

from ados import pal


class Source:
    def __init__(self, path):
        self.path = path

    def load(self, text):
        self.path.write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        return importlib.import_module(self.path.stem)

    def edit(self, old, new, *, reload=True):
        """Leaves the file's time as it was, like an edit within the same second."""
        before, text = self.path.stat(), self.path.read_text()
        assert old in text
        self.path.write_text(text.replace(old, new))
        os.utime(self.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        if reload:
            assert pal.reload_module(self.path.stem) is None


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield Source(tmp_path / "work_a.py")
    sys.modules.pop("work_a", None)


@pytest.mark.parametrize("name", [lambda p: p.stem, lambda p: p.name, str, lambda p: p])
def test_k16_a_module_is_imported_or_reloaded_by_name_or_file(source, name):
    source.path.write_text("N = 1")
    assert pal.reload_module(name(source.path)) is None
    module = sys.modules["work_a"]
    source.edit("1", "2", reload=False)
    assert module.N == 1
    pal.reload_module(name(source.path))
    assert module.N == 2


def test_f12_everything_that_holds_a_function_sees_the_edit(source, capsys):
    module = source.load(
        """
        import functools
        HOOKS = [lambda: "old"]
        def bare(f): return lambda: f()
        def wrapped(f):
            @functools.wraps(f)
            def wrapper(): return f() + "old"
            return wrapper
        def plain(default="old"): return default
        @bare
        def decorated(): return "old"
        @wrapped
        def twice(): return "old"
        @functools.lru_cache
        def cached(): return "old"
        def maker(suffix):
            def closure(): return "old" + suffix
            return closure
        class K:
            def method(self): return "old"
            @classmethod
            def of_class(cls): return "old"
        """
    )
    held = [module.HOOKS[0], module.plain, module.decorated, module.cached, module.maker("")]
    held += [module.K().method, module.K.of_class]
    twice = module.twice
    assert {function() for function in held} == {"old"}
    for before, after in (("old", "new"), ("new", "3rd")):
        source.edit(f'"{before}"', f'"{after}"')
        assert [function() for function in held] == [after] * len(held)
        assert twice() == after * 2
    assert module.plain is held[1]
    assert capsys.readouterr().err == ""


def test_f12_live_instances_keep_their_class_and_gain_its_changes(source):
    module = source.load(
        """
        import dataclasses, enum
        class Colour(enum.Enum):
            RED = 1
            def label(self): return "old"
        class Base:
            def name(self): return "base"
            def doomed(self): pass
        @dataclasses.dataclass(frozen=True)
        class K(Base):
            size: int
            def name(self): return "plain"
            @property
            def double(self): return self.size * 2
        DEFAULT = K(0)
        NAME = DEFAULT.name()
        """
    )
    live, red = module.K(3), module.Colour.RED
    source.edit('"old"', '"new"', reload=False)
    source.edit("def doomed(self): pass", "def added(self): return 1", reload=False)
    source.edit("* 2", "* 20", reload=False)
    source.edit('"plain"', 'super().name() + "!"')
    assert isinstance(live, module.K)
    assert type(module.DEFAULT) is type(live)
    assert (live.name(), module.NAME, live.double, live.added()) == ("base!", "base!", 60, 1)
    assert (live == module.K(3), hasattr(live, "doomed")) == (True, False)
    assert (red is module.Colour.RED, red.label()) == (True, "new")


def test_f12_removed_names_go_and_state_made_at_run_time_stays(source):
    module = source.load(
        """
        from os.path import *
        GONE = 1
        def start():
            global connection
            connection = "open"
        """
    )
    module.start()
    source.edit("GONE = 1", "")
    assert (hasattr(module, "GONE"), module.connection, module.join) == (
        False,
        "open",
        os.path.join,
    )


@pytest.mark.parametrize(
    ("ending", "error"), [("def (", SyntaxError), ("1 / 0", ZeroDivisionError)]
)
def test_f12_an_error_is_raised_and_leaves_the_old_code_working(source, ending, error):
    module = source.load(
        "N = 1\ndef f(a=1): return a + N\nclass K:\n    def m(self): return 1\n#END"
    )
    f, live = module.f, module.K()
    source.edit("1", "50", reload=False)
    with pytest.raises(error):
        source.edit("#END", f"    def extra(self): pass\nEXTRA = 1\n{ending}")
    assert (f(), module.f(), live.m()) == (2, 2, 1)
    assert not hasattr(live, "extra")
    assert not hasattr(module, "EXTRA")


@pytest.mark.parametrize("name", ["no_such_module", "no/such_file.py", "sys"])
def test_f12_what_has_no_source_raises(name):
    with pytest.raises(ImportError, match=name):
        pal.reload_module(name)


def test_f12_the_running_script_is_updated_without_being_run_again(scratch):
    source = """
    import pathlib
    state = 1
    def f(): return "old"
    state, held = 2, f
    print("started")
    file = pathlib.Path(__file__)
    helper = "import math\\nSCALE = 10\\ndef g(): return math.floor(state * SCALE)\\n"
    file.write_text(helper + file.read_text().replace('"old"', "g()"))
    pal.reload_module("__main__")
    print(held())
    """
    assert scratch.run(source).printed == ["started", "20"]


def test_namesakes_keep_their_own_code(source):
    module = source.load("def f(): return 'a'\nfirst = f\ndef f(): return first() + 'b'")
    held = module.f
    source.edit("'a'", "'A'")
    assert (held(), module.f()) == ("Ab", "Ab")


def test_what_cannot_be_updated_in_place_is_named(source, capsys):
    module = source.load(
        """
        def maker(a, b):
            def closure(): return a
            return closure
        class Slotted:
            __slots__ = ("x",)
        """
    )
    closure, live = module.maker(1, 2), module.Slotted()
    source.edit('"x",', '"x", "y"', reload=False)
    source.edit("return a", "return a + b")
    assert (closure(), module.maker(1, 2)(), isinstance(live, module.Slotted)) == (1, 3, False)
    notes = capsys.readouterr().err
    assert "old maker.<locals>.closure keeps it" in notes
    assert "old Slotted keeps it: its __slots__ changed" in notes


def test_an_overloaded_function_gets_its_last_definition(source):
    stubs = "from typing import overload\n" + "@overload\ndef f(x): ...\n" * 2
    held = source.load(f"{stubs}def f(x): return 'old'").f
    source.edit("old", "new")
    source.edit("new", "3rd")
    assert held(0) == "3rd"


def test_a_class_that_its_metaclass_builds_into_things_is_replaced_whole(source, capsys):
    module = source.load(
        """
        import functools
        class Meta(type):
            def __init__(cls, *_): cls.parse = functools.partial(cls)
        class Model(metaclass=Meta):
            def label(self): return "old"
        """
    )
    live = module.Model()
    source.edit("old", "new")
    assert (type(module.Model.parse()), live.label()) == (module.Model, "new")
    assert "old Model keeps it" in capsys.readouterr().err


def test_what_a_decorator_or_base_class_registered_is_what_the_program_holds(source):
    module = source.load(
        """
        import types
        by_name, by_thing, seen, app = {}, {}, set(), types.SimpleNamespace()
        def register(thing):
            by_name[thing.__name__] = app.last = thing
            by_thing[thing] = lambda: thing
            seen.add(thing)
            return thing
        class Base:
            kinds = []
            def __init_subclass__(cls):
                Base.kinds.append(cls)
                Base.newest = cls
            def label(self): return "plugin "
        @register
        def handler(): ...
        @register
        class Plugin(Base):
            def label(self): return super().label() + "old"
        LABEL = by_name["Plugin"]().label()
        """
    )
    plugin, handler = module.Plugin, module.handler
    source.edit("old", "new")
    assert module.LABEL == "plugin new"
    assert module.by_name == {"handler": handler, "Plugin": plugin}
    assert module.seen == {handler, plugin}
    assert module.by_thing[plugin]() is module.app.last is module.Base.newest is plugin
    assert module.Base.kinds == module.Base.__subclasses__() == [plugin]


def test_nested_classes_stay_related(source):
    outer = source.load(
        """
        class Outer:
            class Base:
                label = "old"
            class Derived(Base): ...
            Alias = Base
            default = Base()
        """
    ).Outer
    live = outer.Derived()
    source.edit("old", "new")
    assert isinstance(live, outer.Base) and type(outer.default) is outer.Alias is outer.Base
    assert live.label == "new"


def test_names_made_through_globals_are_kept(source):
    module = source.load("globals().update(LIMIT=1)\nlabel = 'old'")
    source.edit("old", "new")
    assert module.LIMIT == 1


def test_a_class_that_loses_its_eq_can_be_hashed_again(source):
    live = source.load("class K:\n    def __eq__(self, other): return True").K()
    source.edit("__eq__", "equals")
    assert live in {live}


@pytest.mark.parametrize("has_bytecode", [True, False])
def test_what_another_module_set_is_kept(source, monkeypatch, has_bytecode):
    monkeypatch.setattr(sys, "dont_write_bytecode", not has_bytecode)
    module = source.load("GONE = 1\nclass K:\n    gone = 1\n    label = 'old'\nLAST = 1")
    module.plugin = module.K.plugin = len
    source.edit("GONE = 1\nclass K:\n    gone = 1", "class K:")
    assert (hasattr(module, "GONE"), hasattr(module.K, "gone")) == (False, False)
    source.edit("LAST = 1", "    added = 1\nADDED = 1")
    source.edit("old", "new")
    assert (module.plugin, module.K.plugin, hasattr(module, "LAST")) == (len, len, False)


def test_the_heap_is_not_searched_once_for_each_class(source, monkeypatch):
    kinds = "class A{0}:\n    def __init__(self): super().__init__()\nclass B{0}(A{0}):\n"
    kinds += "    def __init__(self): super().__init__(); self.label = 'old'\nb{0} = B{0}()\n"
    module = source.load("".join(map(kinds.format, range(20))))
    searches, search = [], gc.get_referrers
    monkeypatch.setattr(gc, "get_referrers", lambda *held: searches.append(1) or search(*held))
    source.edit("old", "new")
    assert (module.b19.label, module.B7().label) == ("new", "new")
    assert 0 < len(searches) < 5
