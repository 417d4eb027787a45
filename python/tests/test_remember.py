"""`remember=True`, with a person at the prompt as the one who answers."""

import pytest

LOOP = """
def one(row):
    return pal.do("Double it.", check=lambda n: isinstance(n, int), remember=True)
print([one(row) for row in {rows}])
"""


def execute(code):
    return "u", f"pal.EXEC = {code!r}", "c"


@pytest.mark.parametrize("code", ["return row * 2", "pal.RESULT = row * 2"])
def test_code_that_passed_is_reused_however_hot_the_call_gets(scratch, code):
    run = scratch.run(LOOP.format(rows="range(1000)"), *execute(code))
    assert run.printed == [str([row * 2 for row in range(1000)])]


def test_code_that_raises_or_fails_the_check_asks_again_and_every_kind_is_kept(scratch):
    answers = ["return row * 2", "return len(row.upper())", "return int(row is not None)"]
    commands = [line for code in answers for line in execute(code)]
    run = scratch.run(LOOP.format(rows="[1, 'abc', 2, 'de', None]"), *commands)
    assert run.printed == ["[2, 3, 4, 2, 0]"]
    assert "the check refused 'abcabc'" in run.stderr
    assert "AttributeError" in run.stderr


def test_code_that_the_check_refused_is_not_kept(scratch):
    commands = (
        *execute("return row or 'none'"),
        "u",
        "pal.RESULT = 0",
        "c",
        *execute("return -row"),
    )
    assert scratch.run(LOOP.format(rows="[0, 5]"), *commands).printed == ["[0, -5]"]


@pytest.mark.parametrize("constant", ["return 7", "pal.RESULT = 7"])
def test_a_constant_answers_one_row_only(scratch, constant):
    commands = (*execute(constant), *execute("return 8"))
    assert scratch.run(LOOP.format(rows="[1, 2]"), *commands).printed == ["[7, 8]"]


def test_two_calls_on_one_line_remember_apart(scratch):
    program = "for n in (1, 2): print(pal.do('a', remember=True), pal.do('b', remember=True))"
    run = scratch.run(program, *execute("return n"), *execute("return -n"))
    assert run.printed == ["1 -1", "2 -2"]


def test_nothing_is_reused_unless_asked_for(scratch):
    program = "for n in (1, 2): print(pal.do('a'))"
    assert scratch.run(program, *execute("return n"), *execute("return -n")).printed == ["1", "-2"]
