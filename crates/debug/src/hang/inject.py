# Runs inside a Python of any version, and must leave it as it was if the probe can't be loaded.

import sys


def load(folder, hold_seconds):  # type: (str, float) -> None
    if (3, 9) <= sys.version_info[:2] <= (3, 14):
        path, sys.path = sys.path, [folder] + sys.path  # noqa: RUF005
        try:
            probe = __import__("_ados_probe.hangs")
            probe.watch.HOLD_SECONDS = hold_seconds
            probe.hangs.listen()
        except Exception:
            pass
        finally:
            sys.path = path
