"""Measures pal beside its peers, in one run, on the interpreter that runs this file.

    python bench/pal.py --ados target/release/ados

That interpreter needs debugpy and numpy (the `bench` dependency group).
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

PACKAGE = Path(__file__).resolve().parents[1] / "python"

# Stops once, then writes down the best CPU time of a call-heavy loop.
PROGRAM = """
import time
def add(a, b): return a + b
def loop():
    start, total = time.process_time(), 0
    for n in range(1_000_000): total = add(total, n)
    return time.process_time() - start
def main():
    x = 42
    {stop}
    with open("loop.txt", "w") as file: file.write(str(min(loop() for _ in range(5))))
main()
"""

# debugpy's adapter and program talk over TCP, where Nagle's algorithm costs it 40 ms a request.
NO_DELAY = """
import socket
create = socket.socket.__init__
def create_without_delay(self, *args, **kwargs):
    create(self, *args, **kwargs)
    if self.family == socket.AF_INET and self.type == socket.SOCK_STREAM:
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
socket.socket.__init__ = create_without_delay
"""

# Each side times its own work. The reader sums the array, so that every page is really read.
WRITER = """
import sys, time, numpy
{imports}
name, array = sys.argv[1], numpy.ones(256 << 17)
start = time.perf_counter()
{write}
print(time.perf_counter() - start)
"""
READER = """
import sys, time, numpy
{imports}
name, start = sys.argv[1], time.perf_counter()
{read}
assert array.sum() == 256 << 17
print(time.perf_counter() - start)
{delete}
"""
WITH_PAL = {
    "imports": "from ados import pal",
    "write": "pal.share_memory(name, array, ttl=600)",
    "read": "array = pal.retrieve_shared_memory(name)",
    "delete": "pal.delete_shared_memory(name)",
}
WITH_SHARED_MEMORY = {
    # Untracked, or the writer's exit would take the segment with it.
    "imports": "import pickle\nfrom multiprocessing import resource_tracker, shared_memory\n"
    "resource_tracker.register = resource_tracker.unregister = lambda *_: None",
    "write": "data = pickle.dumps(array, pickle.HIGHEST_PROTOCOL)\n"
    "segment = shared_memory.SharedMemory(name, create=True, size=len(data))\n"
    "segment.buf[: len(data)] = data",
    "read": "segment = shared_memory.SharedMemory(name)\narray = pickle.loads(segment.buf)",
    "delete": "segment.unlink()",
}


class Dap:
    """The same small client for both servers."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer, self.sent = reader, writer, 0

    def send(self, command: str, **arguments: object) -> int:
        self.sent += 1
        request = {"seq": self.sent, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(request).encode()
        self.writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.writer.flush()
        return self.sent

    def until(self, key: str, value: object) -> Any:
        while True:
            length = int(self.reader.readline().partition(b":")[2])
            self.reader.readline()
            message = json.loads(self.reader.read(length))
            if message.get(key) == value:
                assert message.get("success", True), message
                return message.get("body")

    def ask(self, command: str, **arguments: object) -> Any:
        return self.until("request_seq", self.send(command, **arguments))

    def evaluate_then_continue(self, count: int) -> float:
        """Returns the median time of an evaluation at the first stop."""
        self.send("configurationDone")
        thread = self.until("event", "stopped")["threadId"]
        frame = self.ask("stackTrace", threadId=thread)["stackFrames"][0]["id"]

        def evaluate(n: int) -> None:
            arguments = {"expression": f"x + {n}", "frameId": frame, "context": "watch"}
            assert self.ask("evaluate", **arguments, timeout=30)["result"] == str(42 + n)

        median = median_time(count, evaluate)
        self.ask("continue", threadId=thread)
        return median


class Bench:
    def __init__(self, ados: str, folder: Path) -> None:
        self.binary, self.folder = ados, folder
        self.env = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "ADOS_HOME": str(folder / "state"),
            "PYTHONPATH": str(PACKAGE),
        }

    def run(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.folder, env=self.env, text=True)

    def program(self, stop: str) -> str:
        path = self.folder / "program.py"
        path.write_text(PROGRAM.format(stop=stop))
        return str(path)

    def loop_time(self) -> float:
        return float((self.folder / "loop.txt").read_text())

    def plain(self) -> float:
        self.run(sys.executable, self.program("pass"))
        return self.loop_time()

    def pal(self) -> tuple[float, float, float]:
        """An evaluation, a whole `ados debug eval`, and the loop after the stop."""
        program = self.program("from ados import pal; pal.do('order')")
        with self.session(program) as stop, socket.socket(socket.AF_UNIX) as connection:
            command = median_time(50, lambda n: self.run(self.binary, "debug", "eval", "last", "x"))
            connection.connect(stop["address"].removeprefix("unix:"))
            with connection.makefile("rwb") as stream:
                dap = Dap(cast(IO[bytes], stream), cast(IO[bytes], stream))
                dap.ask("initialize", adapterID="ados")
                dap.ask("attach")
                evaluation = dap.evaluate_then_continue(1000)
            self.run(self.binary, "wait", "last")
        return evaluation, command, self.loop_time()

    @contextmanager
    def session(self, program: str) -> Iterator[dict[str, Any]]:
        self.run(self.binary, "run", "--detach", "--", sys.executable, program)
        try:
            yield json.loads(self.run(self.binary, "wait", "last", "--json"))["stops"][0]
        finally:
            self.run(self.binary, "kill", "last", "--json")

    def debugpy(self, *, tuned: bool) -> tuple[float, float]:
        """An evaluation, and the loop after the stop while uncaught exceptions are watched for."""
        env = dict(self.env)
        if tuned:
            (self.folder / "tuning").mkdir()
            (self.folder / "tuning" / "sitecustomize.py").write_text(NO_DELAY)
            env["PYTHONPATH"] = str(self.folder / "tuning")
        command = [sys.executable, "-m", "debugpy.adapter"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env) as adapter:
            assert adapter.stdin and adapter.stdout
            dap = Dap(adapter.stdout, adapter.stdin)
            dap.ask("initialize", adapterID="debugpy")
            dap.send("launch", program=self.program("breakpoint()"), cwd=str(self.folder))
            dap.until("event", "initialized")
            dap.ask("setExceptionBreakpoints", filters=["uncaught"])
            evaluation = dap.evaluate_then_continue(1000 if tuned else 50)
            dap.until("event", "terminated")
            adapter.communicate()
        return evaluation, self.loop_time()

    def import_time(self, statement: str) -> float:
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return statistics.median(float(self.run(sys.executable, "-c", code)) for _ in range(21))

    def transfer(self, way: dict[str, str]) -> float:
        name = f"bench-{uuid.uuid4().hex}"
        sides = (WRITER.format(**way), READER.format(**way))
        return sum(float(self.run(sys.executable, "-c", side, name)) for side in sides)


def median_time(count: int, action: Callable[[int], object]) -> float:
    times = []
    for n in range(count):
        start = time.perf_counter()
        action(n)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", required=True, type=os.path.abspath, help="the binary")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(parser.parse_args().ados, Path(folder))
        plain = bench.plain()
        evaluation, command, after_pal = bench.pal()
        stock, under_debugpy = bench.debugpy(tuned=False)
        tuned, _ = bench.debugpy(tuned=True)
        imports = [bench.import_time(f"import {name}") for name in ("ados.pal", "pdb")]
        # In turns, so that both ways meet the same state of the machine's memory.
        rounds = [(bench.transfer(WITH_PAL), bench.transfer(WITH_SHARED_MEMORY)) for _ in range(7)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds))
    rows = [
        ("Measure", "pal", "Peer"),
        ("---", "---", "---"),
        ("Evaluation over the socket", ms(evaluation), f"debugpy: {ms(stock)}, tuned {ms(tuned)}"),
        ("A whole `ados debug eval`", ms(command), ""),
        (
            f"Call-heavy loop after a stop (plain: {ms(plain)} of CPU)",
            f"{after_pal / plain:.2f}x",
            f"debugpy: {under_debugpy / plain:.2f}x",
        ),
        ("`import`", ms(imports[0]), f"pdb: {ms(imports[1])}"),
        (
            "256 MB array written, then read by another process",
            ms(ours),
            f"pickle in `shared_memory`: {ms(theirs)} ({theirs / ours:.1f}x)",
        ),
    ]
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
