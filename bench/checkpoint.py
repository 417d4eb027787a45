"""Time a checkpoint after one edit beside `git status`, in the same repository and the same run.

python3 bench/checkpoint.py --ados target/release/ados
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_RATIO = 3.0
FILES_PER_FOLDER = 20
IGNORE_RULES = "*.pyc\n*.log\n*.egg-info/\n.coverage*\n/build/\ndist/\n"

# Both tools read again whatever was written just before they last looked.
SETTLING_SECONDS = 2.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ados", type=Path, required=True, help="a release build")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch), args.files)
        ados = str(args.ados.resolve())
        create = [ados, "checkpoint", "create"]
        first = project.time(create)

        checkpoints, statuses = [], []
        for number in range(args.rounds):
            project.edit_one_file(f"# edit {number}\n")
            statuses.append(project.time(["git", "status"]))
            checkpoints.append(project.time(create))

        # A fast checkpoint that missed the edits would prove nothing.
        project.edit_one_file("# not saved\n")
        project.run([ados, "checkpoint", "restore", "last"])
        added = [line for line in project.run(["git", "diff"]).splitlines() if line[:2] == "+#"]
        if sorted(added) != sorted(f"+# edit {number}" for number in range(args.rounds)):
            sys.exit(f"the last checkpoint does not hold the edits: {added}")
        version = project.run(["git", "--version"]).strip()

        # Before the clean-up, which can take minutes on a busy disk.
        ratio = statistics.median(checkpoints) / statistics.median(statuses)
        print(f"{args.files:,} files, {args.rounds} rounds, {os.cpu_count()} cores, {version}")
        print(f"first checkpoint           {first:.2f} s")
        print(f"checkpoint after one edit  {summary(checkpoints)}")
        print(f"git status                 {summary(statuses)}")
        print(f"ratio of medians           {ratio:.2f} (target: at most {TARGET_RATIO:g})")
        sys.stdout.flush()
    return 0 if ratio <= TARGET_RATIO else 1


class Project:
    """A committed repository of small source files, with a state folder and a home of its own."""

    def __init__(self, scratch: Path, file_count: int) -> None:
        self.root = scratch / "project"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch / "home"),
            "ADOS_HOME": str(scratch / "state"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.random = random.Random(1)
        self.files = [self.write_file(number) for number in range(file_count)]
        (self.root / ".gitignore").write_text(IGNORE_RULES)
        time.sleep(SETTLING_SECONDS)

        settings = ["user.name=bench", "user.email=bench@example.com", "gc.auto=0"]
        git = ["git", *(word for setting in settings for word in ("-c", setting))]
        for command in (["init"], ["add", "-A"], ["commit", "-qm", "start"], ["status"]):
            self.run(git + command)

    def write_file(self, number: int) -> Path:
        package, module = divmod(number // FILES_PER_FOLDER, 50)
        path = self.root / f"package_{package}" / f"module_{module}" / f"file_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = range(self.random.randint(5, 150))
        path.write_text("".join(f"value_{n} = {self.random.getrandbits(32)}\n" for n in lines))
        return path

    def edit_one_file(self, line: str) -> None:
        with self.random.choice(self.files).open("a") as file:
            file.write(line)

    def run(self, command: list[str]) -> str:
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed: {done.stderr}")
        return done.stdout

    def time(self, command: list[str]) -> float:
        start = time.perf_counter()
        self.run(command)
        return time.perf_counter() - start


def summary(seconds: list[float]) -> str:
    median, low, high = (1000 * pick(seconds) for pick in (statistics.median, min, max))
    return f"{median:.0f} ms (from {low:.0f} to {high:.0f})"


if __name__ == "__main__":
    sys.exit(main())
