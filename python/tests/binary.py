"""The ados binary, with a state folder of its own."""

import json
import subprocess
import sys

from programs import PATIENCE


def values(variables):
    return {variable["name"]: variable["value"] for variable in variables}


class Ados:
    def __init__(self, binary, scratch):
        self.binary = binary
        self.scratch = scratch
        # Too long for a socket's address, as a real one may be.
        self.env = scratch.env | {"ADOS_HOME": str(scratch.folder / ("state" * 20))}

    def __call__(self, *arguments, status=0, input=b"", **env):
        process = self.start(*arguments, **env)
        stdout, stderr = process.communicate(input, timeout=2 * PATIENCE)
        assert process.returncode == status, (stdout, stderr)
        return subprocess.CompletedProcess(arguments, status, stdout, stderr.decode())

    def start(self, *arguments, **env):
        return subprocess.Popen(
            [self.binary, *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            cwd=self.scratch.folder,
            env=self.env | env,
            start_new_session=True,
        )

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).stdout)

    def run(self, source, **env):
        """Starts a program in a session, which is `last` from then on, and waits for it."""
        self("run", "--detach", "--", sys.executable, self.scratch.program(source), **env)
        return self.wait()

    def watch(self, *command, flags=("--hold",), **env):
        """Like `run`, for a command of which ados may not be a part, or even importable."""
        self("run", "--detach", *flags, "--", *command, **{"PYTHONPATH": "", **env})
        return self.wait()

    def hold(self, source, *flags, **env):
        program = self.scratch.write("program.py", source)
        return self.watch(sys.executable, program, flags=flags or ("--hold",), **env)

    def stops_to_the_end(self):
        """Lets each stop go. Returns the locals of each by its message, and the ended session."""
        seen = {}
        while (session := self.wait())["state"] == "paused":
            reply = self.debug("stack")
            seen[reply["stop"]["message"]] = values(reply["locals"])
            self.debug("continue")
        return seen, session

    def wait(self, *options):
        return self.json("wait", "last", "--timeout", str(PATIENCE), *options)

    def wait_for_output(self, pattern):
        """`wait` returns at once while the session is paused, so this follows the log."""
        with self.start("logs", "last", "--follow") as logs:
            found = any(pattern in line.decode() for line in logs.stdout)
            logs.kill()
        assert found, self.logs()

    def debug(self, action, *arguments, **options):
        return self.json("debug", action, "last", *arguments, **options)

    def logs(self):
        return self("logs", "last").stdout.decode()

    def last_line(self):
        """Of a program that is about to end well."""
        assert self.wait()["state"] == "completed", self.logs()
        return self.logs().splitlines()[-1].removeprefix("(Pdb) ")

    def kill_sessions(self):
        for session in self.json("ls", "--all"):
            if session["ended_at"] is None:
                self("kill", session["id"])
