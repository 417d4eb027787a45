"""Measures what `--hold` costs a native command, and how soon a crash becomes a stop, beside gdb.

python bench/native.py --ados target/release/ados
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROUNDS = 7
PROGRAM = """
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
static void *nothing(void *unused) { return unused; }
static void ignore(int signal) {}
int main(int count, char **arguments) {
    const char *what = arguments[1];
    pthread_t thread;
    signal(SIGUSR1, ignore);
    if (!strcmp(what, "calls")) for (int n = 0; n < 3000000; n++) getppid();
    if (!strcmp(what, "signals")) for (int n = 0; n < 10000; n++) raise(SIGUSR1);
    if (!strcmp(what, "threads")) for (int n = 0; n < 2000; n++) {
        pthread_create(&thread, 0, nothing, 0);
        pthread_join(thread, 0);
    }
    return strcmp(what, "crash") ? 0 : *(volatile int *)0;
}
"""
COMMANDS = {
    "Start and exit": ["./work", "nothing"],
    "3 million system calls": ["./work", "calls"],
    "10,000 signals": ["./work", "signals"],
    "2,000 threads": ["./work", "threads"],
    "500 processes": ["/bin/sh", "-c", "for n in $(seq 500); do ./work nothing; done"],
}
GDB = ["gdb", "-nx", "-batch", "-ex", "handle SIGUSR1 nostop noprint", "-ex", "run"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", required=True, type=os.path.abspath, help="the binary")
    ados = parser.parse_args().ados
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.environ["PATH"], "ADOS_HOME": f"{folder}/state"}

        def run(*command: str) -> str:
            return subprocess.check_output(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
            ).decode()

        def timed(*commands: list[str], shows: str = "") -> float:
            start = time.perf_counter()
            output = "".join(run(*command) for command in commands)
            assert shows in output, output
            return time.perf_counter() - start

        def print_row(name: str, rounds: list[list[float]]) -> None:
            medians = (f"{statistics.median(column) * 1000:.0f} ms" for column in zip(*rounds))
            print(f"| {' | '.join([name, *medians])} |", flush=True)

        Path(folder, "work.c").write_text(PROGRAM)
        run("cc", "-g", "-pthread", "work.c", "-o", "work")
        print(f"{os.cpu_count()} cores, medians of {ROUNDS}\n")
        print("| Command | `ados run` | `ados run --hold` | gdb |\n| --- | --- | --- | --- |")
        ways = ([ados, "run", "--"], [ados, "run", "--hold", "--"], [*GDB, "--args"])
        for name, command in COMMANDS.items():
            print_row(name, [[timed(way + command) for way in ways] for _ in range(ROUNDS)])

        print("\n| | ados | gdb |\n| --- | --- | --- |")
        crash, rounds = ["./work", "crash"], []
        for _ in range(ROUNDS):
            start = [ados, "run", "--detach", "--hold", "--", *crash]
            look = [[ados, "wait", "last"], [ados, "debug", "vars", "last"]]
            ours = timed(start, *look, shows="what = ")
            run(ados, "kill", "last")
            theirs = timed([*GDB, "-ex", "info locals", "--args", *crash], shows="what = ")
            rounds.append([ours, theirs])
        print_row("From the start to a crash's locals", rounds)


if __name__ == "__main__":
    main()
