"""Measure sessions beside `script` and tmux, in the same run.

python3 bench/sessions.py --ados target/release/ados
"""

from __future__ import annotations

import argparse
import json
import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

LOG_LINES = (
    "\x1b[1m\x1b[32m   Compiling\x1b[0m package-{n} v0.{n}.1 (/src/crates/package-{n})\n"
    "\x1b[1m\x1b[33mwarning\x1b[0m\x1b[1m: unused variable: `value_{n}`\x1b[0m\n"
    "cc -O2 -Wall -Iinclude -c src/module_{n}.c -o build/module_{n}.o\n"
)
IDLE_SECONDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", type=Path, required=True, help="a release build")
    parser.add_argument("--megabytes", type=int, default=64)
    parser.add_argument("--live", type=int, default=200, help="sessions at once")
    parser.add_argument("--stored", type=int, default=10_000)
    parser.add_argument("--only", choices=["capture", "start", "idle", "crowd"])
    args = parser.parse_args()

    measures: dict[str, Callable[[Bench], None]] = {
        "capture": lambda bench: capture(bench, args.megabytes),
        "start": start,
        "idle": idle,
        "crowd": lambda bench: crowd(bench, args.live, args.stored),
    }
    for name, measure in measures.items():
        if args.only in (None, name):
            with tempfile.TemporaryDirectory() as scratch:
                measure(Bench(args.ados.resolve(), Path(scratch)))
    return 0


class Bench:
    """A scratch folder, with a state folder and a tmux server of its own."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = str(binary), folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm-256color"}
        self.env |= {"ADOS_HOME": str(folder / "state"), "SHELL": "/bin/sh"}
        self.servers = 0

    def run(self, *command: str, stdout: int = subprocess.PIPE) -> bytes:
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            check=True,
        ).stdout

    def ados(self, *arguments: str) -> Any:
        return json.loads(self.run(self.binary, "--json", *arguments))

    def tmux(self, *arguments: str) -> bytes:
        return self.run("tmux", "-S", f"tmux{self.servers}", "-f", "/dev/null", *arguments)

    def in_tmux(self, text: str, *then: str) -> None:
        """Runs shell text in a new server, to its end."""
        self.servers += 1
        session = ["new-session", "-d", "-x160", "-y40", f"{text}; tmux wait-for -S done"]
        self.tmux(*session, ";", *then, *[";"] * bool(then), "wait-for", "done")


def medians(rounds: int, actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Takes turns, so that a change in the machine's load touches all alike."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            began = time.perf_counter()
            action()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) for name, each in times.items()}


def capture(bench: Bench, megabytes: int) -> None:
    block = "".join(LOG_LINES.format(n=n) for n in range(1000)).encode()
    log = block * (megabytes * 10**6 // len(block) + 1)
    (bench.folder / "build.log").write_bytes(log)

    def bare() -> None:
        master, slave = pty.openpty()
        with open(master, "rb", 0) as source, open(bench.folder / "bare.out", "wb") as target:
            with subprocess.Popen(["cat", "build.log"], cwd=bench.folder, stdout=slave):
                left = len(log) + log.count(b"\n")
                while left:
                    left -= target.write(source.read(65536))
            os.close(slave)

    def detached() -> None:
        bench.ados("wait", bench.ados("run", "--detach", "--", "cat", "build.log")["id"])

    quietly = subprocess.DEVNULL
    found = medians(
        7,
        {
            "bare PTY copy": bare,
            "script": lambda: bench.run("script", "-qc", "cat build.log", "out", stdout=quietly),
            "tmux": lambda: bench.in_tmux("cat build.log", "pipe-pane", "cat > tmux.out"),
            "ados run": lambda: bench.run(
                bench.binary, "run", "-c", "cat build.log", stdout=quietly
            ),
            "ados run --detach, wait": detached,
        },
    )
    if bench.run(bench.binary, "logs", "last", "--raw") != log.replace(b"\n", b"\r\n"):
        sys.exit("the captured log is not the output")
    print(f"capture {len(log) / 10**6:.0f} MB, median of 7")
    for name, seconds in found.items():
        print(f"  {name:26}{seconds:6.2f} s  {seconds / found['script']:.2f} x script")


def start(bench: Bench) -> None:
    bench.ados("run", "--", "true")
    actions: dict[str, Callable[[], object]] = {
        "tmux": lambda: bench.in_tmux("true"),
        "ados run": lambda: bench.run(bench.binary, "run", "--", "true"),
    }
    print("run `true` in a new session, median of 100")
    for name, seconds in medians(100, actions).items():
        print(f"  {name:26}{seconds * 1000:6.1f} ms")


def idle(bench: Bench) -> None:
    # Two of each, or the program's own code would count as private to the one.
    command = "seq 100000; echo ready; sleep 600"
    sessions = [bench.ados("run", "--detach", "-c", command) for _ in range(2)]
    servers = []
    for session in sessions:
        bench.ados("wait", session["id"], "--for", "ready")
        bench.servers += 1
        servers.append(int(bench.tmux("new-session", "-dPF", "#{pid}", "-x160", "-y40", command)))
    time.sleep(1)

    def total(pid: int, file: str, field: str) -> int:
        text = Path(f"/proc/{pid}/{file}").read_text()
        return sum(map(int, re.findall(rf"{field}:\s*(\d+)", text)))

    pids = {"tmux server": servers[0], "ados keeper": sessions[0]["owner_pid"]}
    before = {name: total(pid, "status", "ctxt_switches") for name, pid in pids.items()}
    time.sleep(IDLE_SECONDS)
    print(f"idle for {IDLE_SECONDS} s after 100,000 lines")
    for name, pid in pids.items():
        private = total(pid, "smaps_rollup", r"Private_(?:Clean|Dirty)") * 1024 / 10**6
        wakes = total(pid, "status", "ctxt_switches") - before[name]
        print(f"  {name:26}{private:6.2f} MB private, {wakes} wake-ups")
    for session in sessions:
        bench.ados("kill", session["id"])
        bench.tmux("kill-server")
        bench.servers -= 1


def crowd(bench: Bench, live: int, stored: int) -> None:
    """Any refusal, such as "database is locked", ends the benchmark with an error."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: bench.ados("run", "--", "true"), range(stored)))

    def launch(number: int) -> str:
        return str(bench.ados("run", "--detach", "-c", f"read; echo {number}")["id"])

    def finish(session: str) -> bool:
        bench.ados("send", session, "")
        return bool(bench.ados("wait", session)["state"] == "completed")

    listing = {"ados ls": lambda: bench.run(bench.binary, "ls")}
    at_rest = medians(21, dict(listing))["ados ls"]
    with ThreadPoolExecutor(live) as pool:
        sessions = list(pool.map(launch, range(live)))
        bench.servers += 1
        for _ in range(live):
            bench.tmux("new-session", "-d", "read line")
        found = medians(21, {"tmux ls": lambda: bench.tmux("ls"), **listing})
        bench.tmux("kill-server")
        completed = sum(pool.map(finish, sessions))
    logs = [bench.ados("logs", session)["text"] for session in sessions]
    whole = sum(text == f"\n{number}\n" for number, text in enumerate(logs))
    kept = len(bench.ados("ls", "--limit", str(stored + live)))
    print(f"{live} sessions at once, {stored:,} stored before them")
    print(f"  {completed} completed, {whole} with their whole log, {kept:,} in the store")
    print(f"  {'ados ls, none live':26}{at_rest * 1000:6.1f} ms")
    for name, seconds in found.items():
        print(f"  {f'{name}, {live} live':26}{seconds * 1000:6.1f} ms")


if __name__ == "__main__":
    sys.exit(main())
