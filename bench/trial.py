"""Measures `ados debug try` on a large heap, beside other ways to get a copy to try code on.

python bench/trial.py --ados target/release/ados
"""

from __future__ import annotations

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "python"
ROUNDS = 15
HEAPS = {
    "Small": "[1]",
    "1 GB in 1,024 buffers": "[bytearray(b'x') * (1 << 20) for _ in range(1024)]",
    "1 GB in 8 million tuples": "[(n, n + 0.5) for n in range(8_000_000)]",
}
PROGRAM = """
import os, pickle, time
from ados import pal
data = {heap}
def fork():
    if (child := os.fork()) == 0: os._exit(0)
    os.waitpid(child, 0)
def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
pal.do("measure")
"""
RESIDENT = "int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGESIZE')"


def measure(binary: str, heap: str, folder: str) -> list[str]:
    env = {"PATH": os.defpath, "ADOS_HOME": f"{folder}/state", "PYTHONPATH": str(PACKAGE)}

    def ados(*arguments: str) -> str:
        ran = subprocess.run([binary, *arguments], cwd=folder, env=env, capture_output=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.decode().strip()

    def evaluate(code: str) -> float:
        return float(ados("debug", "eval", session, code, "--timeout", "5m"))

    session = ados("run", "--detach", "--", sys.executable, "-c", PROGRAM.format(heap=heap))
    try:
        ados("wait", session)
        trials, forks = [], []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            value = ados("debug", "try", session, "data[0] = None; data[0] is None")
            trials.append(time.perf_counter() - start)
            assert value == "True"
            forks.append(evaluate("timed(fork)"))
        assert evaluate("int(data[0] is not None)")
        resident = evaluate(RESIDENT)
        pickled = evaluate("timed(lambda: pickle.loads(pickle.dumps(data, 5)))")
    finally:
        ados("kill", session)
    times = (statistics.median(trials), statistics.median(forks), pickled)
    return [f"{resident / 1e6:.0f} MB", *(f"{seconds * 1000:.0f} ms" for seconds in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", required=True, type=os.path.abspath, help="the binary")
    binary = parser.parse_args().ados
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, medians of {ROUNDS}")
    print("| Heap | Resident | A whole `ados debug try` | A bare fork | A copy by pickle, once |")
    print("| --- | --- | --- | --- | --- |")
    for name, heap in HEAPS.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {' | '.join([name, *measure(binary, heap, folder)])} |", flush=True)


if __name__ == "__main__":
    main()
