#!/usr/bin/env python3
"""What `--hold` costs a Python program, beside the same program run plainly and under debugpy.

Each figure is measured inside the session, so the start of `ados run` itself is in none of them.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS = """
import copy, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def never():
    return "line 5 has the breakpoint"
began = time.process_time()
fib(29)
for _ in range(300): copy.deepcopy([{"n": n} for n in range(100)])
print(time.process_time() - began)
"""
STARTS = """
import statistics, subprocess, sys, time
def start():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return time.perf_counter() - began
print(statistics.median(start() for _ in range(20)))
"""


def measure(commands: dict[str, list[str]], runs: int, folder: str) -> dict[str, list[float]]:
    """In turns, so that a machine that gets slower is slower for all."""
    env = {**os.environ, "ADOS_HOME": f"{folder}/state"}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            printed = subprocess.check_output(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL
            )
            seconds[name].append(float(printed.split()[-1]))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", default="ados")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    ados = os.path.abspath(args.ados) if os.sep in args.ados else args.ados

    def under(program: str, *flags: str) -> list[str]:
        return [ados, "run", *flags, "--", args.python, program]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "calls.py").write_text(CALLS)
        Path(folder, "starts.py").write_text(STARTS)
        calls = {
            "plain": under("calls.py"),
            "`--hold`": under("calls.py", "--hold"),
            "`--break`, never reached": under("calls.py", "--break", "calls.py:5"),
        }
        if importlib.util.find_spec("debugpy") and args.python == sys.executable:
            listening = ["-Xfrozen_modules=off", "-m", "debugpy", "--listen", "127.0.0.1:0"]
            calls["debugpy, listening"] = [args.python, *listening, "calls.py"]
        print("| Call-heavy program | Least CPU time | Against plain |\n|---|---|---|")
        least = {name: min(each) for name, each in measure(calls, args.runs, folder).items()}
        for name, time in least.items():
            print(f"| {name} | {time * 1000:.0f} ms | {time / least['plain'] - 1:+.1%} |")

        starts = {"plain": under("starts.py"), "`--hold`": under("starts.py", "--hold")}
        print("\n| `python -c pass` | Median | Against plain |\n|---|---|---|")
        times = measure(starts, args.runs, folder)
        medians = {name: statistics.median(each) * 1000 for name, each in times.items()}
        for name, time in medians.items():
            print(f"| {name} | {time:.1f} ms | {time - medians['plain']:+.1f} ms |")


if __name__ == "__main__":
    main()
