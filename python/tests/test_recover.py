"""Marked functions: `@pal.recover`, `--recover`, `debug retry` and `debug answer`."""

import sys

import pytest

JOB = """
done = []
@pal.recover
def work(n, *, by=1):
    n = n * 10
    return n / (n - 20) * by
def main():
    for n in (1, 2, 3):
        try:
            done.append(work(n, by=2))
        except (KeyError, ZeroDivisionError) as error:
            done.append(type(error).__name__)
main()
print(done)
"""


def edit(ados, old, new, name="program.py"):
    path = ados.scratch.folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run_plain(ados, name, *command):
    """With nothing of ados on the program's path."""
    ados("run", "--detach", "--recover", name, "--", sys.executable, *command, PYTHONPATH="")
    return ados.wait()


def test_with_nobody_listening_the_decorator_does_nothing(scratch):
    run = scratch.run(JOB + "print(work.__name__, work.__wrapped__(1))")
    assert (run.printed, run.stderr) == (["[-2.0, 'ZeroDivisionError', 6.0]", "work -1.0"], "")


def test_a_generator_cannot_be_marked(scratch):
    run = scratch.run("@pal.recover\ndef rows(): yield", status=1)
    assert "rows is a generator" in run.stderr


def test_a_retry_loads_the_edit_and_calls_with_the_original_arguments(ados):
    session = ados.run(JOB)
    (stop,) = session["stops"]
    assert (session["reason"], stop["function"], stop["line"]) == ("crash", "work", 6)
    frames = ados.debug("stack")["frames"]
    assert [frame["function"] for frame in frames] == ["work", "main", "<module>"]
    assert "ZeroDivisionError" in ados.debug("eval", "work(2)", status=1)["message"]
    assert "ZeroDivisionError" in ados.debug("try", "work(2)", status=1)["message"]

    again = ados.debug("retry", status=1)
    assert (again["outcome"], again["loaded"]) == ("stopped", [])
    assert "ZeroDivisionError" in again["message"]

    edit(ados, "n / (n - 20)", "safely(n)")
    helper = "import math\nFLOOR = math.floor(7.5)\ndef safely(n): return n + FLOOR\n"
    edit(ados, "@pal.recover", f"{helper}@pal.recover")
    retried = ados.debug("retry")
    assert (retried["value"], retried["loaded"]) == ("54", [stop["file"]])
    assert ados.last_line() == "[-2.0, 54, 74]"


@pytest.mark.parametrize(
    ("command", "got"),
    [
        (("answer", "--result", "n + 1"), "21"),
        (("answer", "--exec", "return by"), "2"),
        (("answer", "--exec", "pal.RESULT = 5"), "5"),
        (("answer", "--raise", "KeyError()"), "'KeyError'"),
        (("continue",), "'ZeroDivisionError'"),
    ],
)
def test_an_answer_takes_the_place_of_the_call(ados, command, got):
    ados.run(JOB)
    assert ados.debug("answer", "--exec", "missing", status=1)["outcome"] == "rejected"
    ados.debug(*command)
    assert ados.last_line() == f"[-2.0, {got}, 6.0]"


def test_the_exception_goes_its_way_when_the_hold_runs_out(ados):
    ados("run", "--hold", "--hold-time", "1s", "--", sys.executable, ados.scratch.program(JOB))
    assert ados.last_line() == "[-2.0, 'ZeroDivisionError', 6.0]"


def test_a_retry_says_which_arguments_are_not_as_they_were(ados):
    ados.run(
        """
        @pal.recover
        def work(rows, source, same):
            rows.append(next(source))
            return rows[1]
        print(work([], iter("ab"), same=[1]))
        """
    )
    retried = ados.debug("retry")
    changed, used_up = retried["cautions"]
    assert (retried["value"], "`rows`" in changed, "`source`" in used_up) == ("'b'", True, True)


def test_async_methods_and_threads_stop_each_on_their_own(ados):
    ados.run(
        """
        import asyncio
        class Job:
            @pal.recover
            async def fetch(self, n):
                await asyncio.sleep(0)
                return n + missing
            @pal.recover
            @staticmethod
            def parse(n):
                return n * missing
        async def main():
            calls = Job().fetch(1), Job().fetch(2), asyncio.to_thread(Job.parse, 3)
            return await asyncio.gather(*calls)
        print(asyncio.run(main()))
        """
    )
    while len(ados.wait()["stops"]) < 3:
        pass
    edit(ados, "missing", "10")
    assert {ados.debug("retry")["value"] for _ in range(3)} == {"11", "12", "30"}
    assert ados.last_line() == "[11, 12, 30]"


def test_an_exception_stops_once_for_each_marked_function(ados):
    source = """
    @pal.recover
    def descend(n): return descend(n - 1) + 1 if n else missing
    @pal.recover
    def outer(): return descend(5)
    print(outer())
    """
    ados.run(source)
    ados.debug("continue")
    assert len(ados.wait()["stops"]) == 1
    assert ados.debug("retry")["outcome"] == "stopped"
    edit(ados, "missing", "100")
    assert ados.debug("retry")["value"] == "100"
    assert ados.last_line() == "105"


def test_endless_recursion_stops_at_its_first_call(ados):
    ados.run("@pal.recover\ndef down(n): return down(n - 1)\nprint(down(3))")
    edit(ados, "down(n - 1)", "down(n - 1) if n else 'ground'")
    ados.debug("retry")
    assert ados.last_line() == "ground"


def test_only_a_marked_function_can_be_retried(ados):
    ados.run("pal.do('look')")
    assert "--recover" in ados("debug", "retry", "last", status=2).stderr


PLAIN = """
class Job:
    @classmethod
    def work(cls, n): return n + missing
def work(n, by=1):
    return n * missing
TABLE = {"work": work}
if __name__ == "__main__":
    print(CALL)
"""


@pytest.mark.parametrize(
    ("name", "command", "call", "result"),
    [
        ("__main__:work", ["job.py"], "TABLE['work'](2)", "20"),
        ("job:work", ["-m", "job"], "work(2)", "20"),
        ("job:Job.work", ["job.py"], "Job.work(2)", "12"),
        ("job:work", ["-c", "from job import TABLE; print(TABLE['work'](2))"], "", "20"),
    ],
)
def test_a_function_is_marked_by_name_with_nothing_installed(ados, name, command, call, result):
    ados.scratch.write("job.py", PLAIN.replace("CALL", call))
    assert run_plain(ados, name, *command)["stops"][0]["function"] == "work"
    assert ados.debug("eval", "__import__('sys').gettrace()")["value"] == "None"
    edit(ados, "missing", "10", "job.py")
    ados.debug("retry")
    assert ados.last_line() == result


def test_a_function_named_so_stays_marked_when_it_is_defined_anew(ados):
    ados.scratch.write("job.py", PLAIN.replace("CALL", "work(2), work(None)"))
    run_plain(ados, "job:work", "job.py")
    edit(ados, "by=1):\n    return n * missing", "by=4):\n    return n * by", "job.py")
    assert ados.debug("retry")["value"] == "8"
    assert "TypeError" in ados.wait()["stops"][0]["message"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_process_is_mended(ados, method):
    call = f"__import__('multiprocessing').get_context({method!r}).Pool(1).map(work, [1, 2])"
    ados.scratch.write("job.py", PLAIN.replace("CALL", call))
    run_plain(ados, "job:work", "job.py")
    edit(ados, "missing", "10", "job.py")
    ados.debug("retry")
    assert ados.wait()["state"] == "completed"
    assert "[10, 20]" in ados.logs()


def test_a_name_that_marks_nothing_is_reported(ados):
    ados.scratch.write("job.py", PLAIN.replace("CALL", "1"))
    run_plain(ados, "job:wrok", "job.py")
    assert "job.py has no plain or async function wrok" in ados.logs()


def test_a_plain_run_keeps_to_the_configs_hold_time(ados):
    ados.scratch.write("config.yaml", "limits: {hold_time: 0.2s}")
    program = ados.scratch.program("pal.recover(lambda: 1 / 0)()")
    ados("--config", "config.yaml", "run", "--detach", "--", sys.executable, program)
    assert b"ZeroDivisionError" in ados("logs", "last", "--follow").stdout
    assert ados.wait()["exit_code"] == 1


def test_why_begins_with_the_failure_that_ended_the_job(ados):
    ados.scratch.write("job.py", PLAIN.replace("CALL", "work(2), int('x')"))
    run_plain(ados, "job:work", "job.py")
    ados.debug("answer", "--result", "0")
    assert ados.wait()["exit_code"] == 1
    messages = [snapshot["message"] for snapshot in ados.json("why", "last")["snapshots"]]
    assert [message.partition(":")[0] for message in messages] == ["ValueError", "NameError"]
