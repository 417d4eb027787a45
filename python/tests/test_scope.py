"""Injected code behaves as if it were written in the frame."""

import asyncio
import sys

import pytest

from ados._probe.scope import Snippet

COUNTER = 0


def inject(source):
    snippet = Snippet(source, returns_last_value=True)
    assert snippet.start(sys._getframe(1)) is None
    return snippet.value


def count():
    global COUNTER
    COUNTER += 1


@pytest.mark.parametrize("answer", [("x = 99", "u", "d"), ("pal.EXEC = 'x = 99'",)])
def test_f1_a_write_to_a_functions_local_sticks(scratch, answer):
    source = "def f():\n    x = 1\n    pal.do('go')\n    print(x)\nf()"
    assert scratch.run(source, "u", *answer, "c").printed == ["99"]


def test_f1_cell_free_and_unbound_variables_can_be_written():
    cell = free = 0

    def inner():
        inject("free = 2; unbound = 3")
        if not free:
            unbound = None
        return free, unbound

    inject("cell = 1")
    assert (inner(), (lambda: cell)(), free) == ((2, 3), 1, 2)


def test_f1_generators_and_coroutines_can_be_written():
    def generator(x):
        yield inject("x = 1")
        yield x

    async def coroutine(x):
        inject("x = 2")
        return x

    assert (list(generator(0))[1], asyncio.run(coroutine(0))) == (1, 2)


def test_f1_a_comprehension_reaches_what_surrounds_it(scratch):
    source = """
    def f():
        total = 0
        [pal.do("go") for n in (1, 2)]
        return total
    total = f()
    [pal.do("go") for n in (4, 8)]
    print(total)
    """
    assert scratch.run(source, *("u", "total += n", "c") * 4).printed == ["15"]


def test_what_a_closure_changes_is_seen_and_kept():
    calls = other = 0

    def bump():
        nonlocal calls
        calls += 1

    assert inject("bump(); other = 5; bump(); calls") == 2
    assert (calls, other) == (2, 5)


def test_f2_lambdas_comprehensions_and_classes_see_locals():
    factor = 3
    assert inject("(lambda n: n * factor)(2)") == 2 * factor
    assert inject("step = 1; [n * factor + step for n in range(2)]") == [1, 4]
    assert inject("class C:\n    size = factor + len(sys.argv) * 0\nC.size") == 3
    assert inject("def again(n): return n and factor + again(n - 1)\nagain(2)") == 6


@pytest.mark.parametrize("extra", ["", "(lambda: local)();"])
def test_globals_are_live_and_global_writes_them(extra):
    local = COUNTER
    assert inject(f"{extra} count(); COUNTER") == local + 1
    inject(f"global COUNTER; {extra} COUNTER += 10")
    assert local + 11 == COUNTER


def test_a_function_made_by_injected_code_sees_later_globals():
    offset = 100
    read = inject("lambda: COUNTER + offset")
    count()
    assert read() == COUNTER + offset


def test_a_new_name_lasts_for_later_code_in_that_frame_only():
    inject("fresh = 1")
    assert inject("fresh") == 1
    assert "fresh" not in globals()


def test_deleting_a_local_leaves_none_and_except_as_works():
    x = 1
    inject("try: 1 / 0\nexcept Exception as error: del x")
    assert x is None


def test_f2_return_ends_the_code_and_is_no_exception():
    seen = []
    code = """
try:
    for a in range(3):
        while True:
            if a == 1:
                return (lambda: a * 7)()
            break
        seen.append(a)
except BaseException:
    seen.append("caught")
finally:
    seen.append("finally")
seen.append("after")
"""
    assert (inject(code), seen) == (7, [0, "finally"])
    assert inject("if not seen: return 1\n2") == 2


def test_f2_exec_can_return_and_await(scratch):
    code = "import asyncio\nreturn await asyncio.sleep(0, x)"
    source = "def f(x):\n    print(pal.do('go'))\nf(8)"
    assert scratch.run(source, "u", f"pal.EXEC = {code!r}", "c").printed == ["8"]


def test_await_in_a_stop_that_holds_the_loop_says_what_to_use(scratch):
    source = "import asyncio\nasync def f(): pal.do('go')\nasyncio.run(f())"
    (line,) = scratch.run(source, "u", "await asyncio.sleep(0)", "c").printed
    assert "use pal.do_async" in line
