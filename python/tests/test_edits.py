"""What `debug retry` loads into a running job, what it keeps, and what it refuses."""

import pytest

from test_recover import edit

RULES = """
import enum, functools
print("rules loaded")
RATE = 2
DOUBLE = RATE * 2
seen = []
class Kind(enum.Enum):
    A = 1
class Tally:
    counts = {}
    def add(self, n): self.counts[n] = n
@functools.lru_cache
def model(): return object()
def scaler(a, b):
    def scale(n): return n * a
    return scale
def price(n, rate=RATE):
    return n * rate
"""
JOB = """
import rules
from rules import RATE, price
scale, tally, model = rules.scaler(1, 2), rules.Tally(), rules.model()
@pal.recover
def work(n):
    keys = sorted([n], key=lambda k: k)
    assert n < 2 or price(n) > 5
    return price(n)
def main():
    for n in (1, 2):
        rules.seen.append(work(n))
        tally.add(n)
main()
print(rules.seen, RATE, rules.DOUBLE, tally.counts, model is rules.model())
"""


@pytest.fixture
def job(ados):
    ados.scratch.write("rules.py", RULES)
    ados.run(JOB)
    return ados


def test_a_constant_reaches_what_was_made_from_it_and_the_state_stays(job):
    edit(job, "RATE = 2", "RATE = 3", "rules.py")
    edit(job, "    def add", "    def reset(self): pass\n    def add", "rules.py")
    edit(job, "self.counts[n] = n", "super().__init__(); self.counts[n] = n", "rules.py")
    edit(job, "lambda k: k", "lambda k: k + n")
    job.debug("retry")
    assert job.last_line() == "[2, 6] 3 6 {1: 1, 2: 2} True"
    assert job.logs().count("rules loaded") == 1


def test_a_module_is_loaded_before_those_that_now_import_from_it(job):
    job.scratch.write("fresh.py", "BONUS = 10")
    edit(
        job,
        "def price",
        "from fresh import BONUS\ndef bonus(): return BONUS\ndef price",
        "rules.py",
    )
    edit(job, "RATE, price", "RATE, bonus, price")
    edit(job, "assert n < 2 or price(n) > 5", "n += bonus()")
    assert job.debug("retry")["value"] == "24"


def test_an_edit_can_be_tried_in_a_copy(job):
    edit(job, "n * rate", "n * rate + 1", "rules.py")
    assert job.debug("try", "--edited", "price(n)")["value"] == "5"
    assert job.debug("eval", "price(n)")["value"] == "4"
    edit(job, "in (1, 2)", "in ()")
    assert "`main` is running" in job.debug("try", "--edited", "1", status=1)["message"]


def test_a_call_that_began_before_an_edit_is_shown_at_its_lines_as_they_are_now(job):
    edit(job, "import rules", "import math\n\n\nimport rules")
    job.debug("retry", status=1)
    assert [frame["code"] for frame in job.debug("stack")["frames"][1:]] == [
        "rules.seen.append(work(n))",
        "main()",
    ]
    job.debug("continue")
    assert job.wait()["state"] == "failed"
    last = job.logs().rpartition("Traceback")[2]
    assert "line 15, in main\n    rules.seen.append(work(n))\n" in last, last


def test_taking_an_edit_back_takes_its_names_away(job):
    edit(job, "import rules", "import math, rules")
    job.debug("retry", status=1)
    assert job.debug("eval", "math.inf")["value"] == "inf"
    edit(job, "import math, rules", "import rules")
    job.debug("retry", status=1)
    assert "NameError" in job.debug("eval", "math", status=1)["message"]


def test_what_cannot_be_loaded_is_refused_by_name_and_changes_nothing(job):
    (stop,) = job.wait()["stops"]
    edit(job, "return n * rate", "return n * rate * 50", "rules.py")
    for name, old, new, complaint in [
        ("program.py", "in (1, 2)", "in (1, 2, 3)", "program.py:10: `main` is running"),
        (
            "program.py",
            "print(rules",
            "print(0, rules",
            "program.py:15: the module is still running",
        ),
        ("program.py", "def work", "async def work", "`work` can't gain or lose `async`"),
        ("program.py", "import rules\n", "import rules, nowhere\n", "No module named 'nowhere'"),
        ("program.py", "def work(n)", "def work(n", "SyntaxError"),
        ("rules.py", "seen = []", "seen = [0]", "`seen` would be set afresh"),
        ("rules.py", "rules loaded", "again", "rules.py:3: this statement does more"),
        ("rules.py", "n * a\n", "n * a * b\n", "`scaler.<locals>.scale`"),
        ("rules.py", "A = 1", "A = 1; B = 2", "`Kind`: its members changed"),
    ]:
        edit(job, old, new, name)
        refused = job.debug("retry", status=1)
        assert (refused["outcome"], complaint in refused["message"]) == ("rejected", True), refused
        assert job.debug("eval", "price(1), scale(1), len(rules.Kind)")["value"] == "(2, 1, 1)"
        edit(job, new, old, name)
    assert job.wait()["stops"] == [stop]
    assert job.debug("retry")["value"] == "200"


def test_a_file_edited_before_it_was_first_read_is_loaded_all_the_same(ados):
    ados.scratch.write("late.py", "LIMIT = 1\ndef check(n): assert n < LIMIT")
    ados.run(
        """
        @pal.recover
        def work():
            import late
            pal.do("edit it now")
            late.check(5)
            return late.LIMIT
        print(work())
        """
    )
    edit(ados, "LIMIT = 1", "LIMIT = 9", "late.py")
    ados.debug("continue")
    assert ados.wait()["reason"] == "crash"
    ados.debug("retry")
    ados.debug("continue")
    assert ados.last_line() == "9"
