#!/usr/bin/env python3
"""Time and memory of `ados why` on large logs with one error in the middle, beside `grep -ciE`."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ERROR = b"src/cart.c:7:3: error: unknown type name 'sku'\n"
GREP = ["grep", "-ciE", "error|fail|fatal|panic|exception|traceback"]

# Each gives the nth line of a kind of log.
KINDS: dict[str, Callable[[int], str]] = {
    "build": lambda n: f"[{n}/9000000] Building C object src/CMakeFiles/shop.dir/part_{n}.c.o\n",
    "-Werror on every line": lambda n: f"gcc -O2 -Wall -Werror -c src/part_{n}.c -o part_{n}.o\n",
    "colour and timestamps": lambda n: (
        f"2026-03-02T09:14:{n % 60:02}.{n:07}Z \x1b[32m   Compiling\x1b[0m part-{n} v0.1.0\r\n"
    ),
    "a complaint every tenth line": lambda n: (
        f"request {n:x} served in {n % 97} ms from the cache of the price list\n"
        if n % 10
        else f"WARN request {n:x} failed and was retried\n"
    ),
    "two lines": lambda n: "0123456789abcdef" * 4,
}


def write_log(path: Path, line: Callable[[int], str], size: int) -> None:
    with path.open("wb") as log:
        start = 0
        for end, after in ((size // 2, b"\n" + ERROR), (size, b"")):
            while log.tell() < end:
                log.write("".join(map(line, range(start, start + 1000))).encode())
                start += 1000
            log.write(after)


def measure(command: list[str], runs: int) -> tuple[float, float]:
    """The median seconds and the peak megabytes. A child's peak is never below this script's."""
    seconds, peak = [], 0.0
    for _ in range(runs):
        began = time.perf_counter()
        # grep stops at the first match when its output is /dev/null.
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.read()
            _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - began)
        peak = max(peak, usage.ru_maxrss / 1024)
    return statistics.median(seconds), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", default="ados")
    parser.add_argument("--megabytes", type=int, default=256)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    print("| Log | `ados why` | grep | Ratio | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "build.log")
        why = [args.ados, "-C", folder, "why", str(path)]
        cases = [(name, line, args.megabytes << 20) for name, line in KINDS.items()]
        for name, line, size in [*cases, ("the error alone", KINDS["build"], 0)]:
            write_log(path, line, size)
            errors = json.loads(subprocess.check_output([*why, "--json"]))["errors"]
            if [error["line"] for error in errors[:1]] != [7]:
                raise SystemExit(f"{name}: the error was not found")
            ours, memory = measure(why, args.runs)
            grep, _ = measure([*GREP, str(path)], args.runs)
            times = f"{ours * 1000:.0f} ms | {grep * 1000:.0f} ms | {ours / grep:.1f}"
            print(f"| {name}, {size >> 20} MB | {times} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
