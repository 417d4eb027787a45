"""`ados debug try`."""

import os
import signal

import pytest


def test_a_trial_sees_the_frame_and_changes_nothing_in_the_program(ados):
    ados.scratch.write("digits.txt", "0123456789")
    ados.run(
        """
        import os, random, tempfile
        folder, scratch = tempfile.TemporaryDirectory(), tempfile.TemporaryFile(buffering=0)
        scratch.write(b"abcd"), scratch.seek(1)
        def work(rows, digits):
            print("once", end="")
            pal.do("look")
            print(rows, digits.read(2), scratch.read(1), os.path.isdir(folder.name))
        work([1, 2], open("digits.txt", "rb", 0))
        """
    )
    tried = ados.debug("try", "rows.append(3); print('hi'); rows, digits.read(4), scratch.read()")
    assert (tried["value"], tried["output"]) == ("([1, 2, 3], b'0123', b'bcd')", "hi\n")
    assert ados.debug("try", "random.random()") == ados.debug("try", "random.random()")
    assert "SystemExit: 3" in ados.debug("try", "raise SystemExit(3)", status=1)["message"]
    assert ados.debug("try", "rows", "--frame", "1", status=1)["outcome"] == "raised"
    ados.debug("continue")
    assert ados.last_line().endswith("[1, 2] b'01' b'b' True")
    assert (ados.logs().count("once"), "hi" in ados.logs().split()) == (1, False)


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("lock.acquire()", "lock.acquire()\n"),
        ("signal.signal(signal.SIGALRM, signal.SIG_IGN); lock.acquire()", "killed after 1 s"),
        ("os._exit(7)", "exited with status 7"),
        ("os.kill(os.getpid(), 9)", "died of signal 9"),
        ("pal.do('more')", "NoAnswerError"),
    ],
)
def test_a_trial_that_goes_wrong_leaves_the_stop_as_it_was(ados, code, complaint):
    (stop,) = ados.run(
        """
        import os, signal, threading, warnings
        warnings.simplefilter("error")
        lock = threading.Lock()
        lock.acquire()
        threading.Thread(target=lock.acquire, daemon=True).start()
        print(pal.do("look"))
        """
    )["stops"]
    assert complaint in ados.debug("try", code, "--timeout", "1s", status=1)["message"]
    assert ados.wait()["stops"] == [stop]
    ados.debug("answer", "--result", "5")
    assert ados.last_line() == "5"


def test_what_a_trial_starts_ends_with_it(ados):
    ados.run("import subprocess; pal.do('look')")
    os.mkfifo(alive := ados.scratch.folder / "alive")
    with open(os.open(alive, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        ados.debug("try", "child = subprocess.Popen(['sleep', '600'], stdout=open('alive', 'w'))")
        os.set_blocking(pipe.fileno(), True)
        signal.alarm(30)
        assert pipe.read() == b""
        signal.alarm(0)


def test_a_trial_may_await_in_a_program_whose_loop_is_running(ados):
    ados.run(
        """
        import asyncio
        async def main():
            print(await pal.do_async("look"))
        asyncio.run(main())
        """
    )
    assert ados.debug("try", "await asyncio.sleep(0.01, 'slept')")["value"] == "'slept'"
    ados.debug("answer", "--result", "await asyncio.sleep(0.01, 2)")
    assert ados.last_line() == "2"
