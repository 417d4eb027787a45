"""Time what a repair adds to its command, and recall from a large memory.

python3 bench/repair.py --ados target/release/ados
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_ATTEMPT_MS = 100
TARGET_RECALL_MS = 10

MODULES = ["json", "re", "math", "csv", "glob", "time", "shlex", "heapq", "struct", "bisect"]
MESSAGES = [
    "NameError: name '{0}' is not defined",
    "AttributeError: '{0}' object has no attribute '{1}'",
    "cannot find value `{0}` in this scope",
    "KeyError: '{0}'",
    "undefined reference to `{0}_{1}'",
]
LOG = """Traceback (most recent call last):
  File "app.py", line 1, in <module>
    print({0})
NameError: name '{0}' is not defined
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", type=Path, required=True, help="a release build")
    parser.add_argument("--files", type=int, default=200, help="in the repaired project")
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), str(args.ados.resolve()))
        added = bench.attempts(args.files, args.rounds)
        recall = bench.recall(args.entries, 5 * args.rounds)
    return 0 if added <= TARGET_ATTEMPT_MS and recall < TARGET_RECALL_MS else 1


class Bench:
    def __init__(self, scratch: Path, ados: str) -> None:
        self.scratch, self.ados, self.project = scratch, ados, scratch / "project"
        self.project.mkdir()

    def run(self, home: str, command: list[str]) -> tuple[float, str]:
        """The time in milliseconds, and the output."""
        env = {"PATH": os.environ["PATH"], "ADOS_HOME": str(self.scratch / home)}
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.project, env=env, capture_output=True, text=True)
        return 1000 * (time.perf_counter() - start), done.stdout

    def attempts(self, files: int, rounds: int) -> float:
        """Ten forgotten imports, each hiding the next, against the same runs made directly."""
        for number in range(files):
            (self.project / f"part_{number}.py").write_text(f"value = {number}\n" * 50)
        app, command = self.project / "app.py", [sys.executable, "-B", "app.py"]
        uses = "".join(f"print({name}.__name__)\n" for name in MODULES)
        added, bare = [], []
        for number in range(rounds):
            app.write_text(uses)
            fix = [self.ados, "fix", "--json", "--yes", "--no-model", "--", *command]
            whole, output = self.run(f"state-{number}", fix)
            repair = json.loads(output)
            if repair["verdict"] != "fixed" or len(repair["attempts"]) != len(MODULES):
                sys.exit(f"the repair went another way: {output}")
            direct = 0.0
            for mended in [0] * (repair["runs"] - len(MODULES) - 1) + [*range(len(MODULES) + 1)]:
                app.write_text("".join(f"import {name}\n" for name in MODULES[:mended]) + uses)
                direct += self.run("unused", command)[0]
            added.append((whole - direct) / len(MODULES))
            bare.append(direct / repair["runs"])
        median = statistics.median(added)
        print(f"{len(MODULES)} attempts in a project of {files:,} files, {rounds} rounds")
        print(f"  the command alone    {statistics.median(bare):.1f} ms a run")
        print(f"  added by the repair  {median:.1f} ms an attempt (target: {TARGET_ATTEMPT_MS})")
        return median

    def recall(self, entries: int, rounds: int) -> float:
        """`why` looks a failure up by fingerprint and by words, as a repair does."""
        chance = random.Random(1)
        names = [f"name{number}" for number in range(entries // 20)]
        exported = self.scratch / "memory.jsonl"
        exported.write_text("".join(entry(number, chance, names) for number in range(entries)))
        took, _ = self.run("full", [self.ados, "memory", "import", str(exported)])
        self.run("empty", [self.ados, "memory", "ls"])

        times: dict[str, list[float]] = {"full": [], "empty": [], "grep": []}
        for _ in range(rounds):
            name = chance.choice(names)
            (self.project / "ci.log").write_text(LOG.format(name))
            for home in ("full", "empty"):
                spent, output = self.run(home, [self.ados, "why", "--json", "ci.log"])
                if bool(json.loads(output)["similar"]) != (home == "full"):
                    sys.exit(f"recall from the {home} memory gave: {output}")
                times[home].append(spent)
            times["grep"].append(self.run("unused", ["grep", "-cw", name, str(exported)])[0])
        full, empty, grep = map(statistics.median, times.values())
        print(f"{entries:,} entries, imported in {took / 1000:.1f} s, {rounds} rounds")
        print(f"  why, with an empty memory  {empty:.1f} ms")
        print(f"  why, with the full one     {full:.1f} ms")
        print(f"  so recall takes            {full - empty:.1f} ms (target: {TARGET_RECALL_MS})")
        print(f"  grep in the same entries   {grep:.1f} ms")
        return full - empty


def entry(number: int, chance: random.Random, names: list[str]) -> str:
    name, other = chance.sample(names, 2)
    message = chance.choice(MESSAGES).format(name, other)
    error: dict[str, object] = {
        "message": message,
        "category": "runtime",
        "code": message.split(":")[0] if ":" in message else None,
        "file": chance.choice(["app.py", f"{other}.py"]),
        "stack": [],
        "fingerprint": f"{number // 3:016x}",
        "count": 1,
        "detail": LOG.format(name),
    }
    hunk = {"line": 1, "old": [f"{name}\n"], "new": [f"{other} + {number}\n"]}
    lesson = {
        "ados_memory": 1,
        "at": "2025-01-01T00:00:00Z",
        "standing": chance.choice(["verified", "failed", "failed"]),
        "error": error,
        "command": "make test",
        "source": "model",
        "summary": f"replace {name} with {other}",
        "outcome": "fixed",
        "why": "the command passes",
        "edits": [{"path": error["file"], "hunks": [hunk]}],
    }
    return json.dumps(lesson) + "\n"


if __name__ == "__main__":
    sys.exit(main())
