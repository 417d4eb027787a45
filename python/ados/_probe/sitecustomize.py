# Python imports this as it starts, from the folder that ados has put first on PYTHONPATH.
# Any Python at all may read it, so it keeps to what 2.7 can parse.

import os
import sys


def _enter():  # type: () -> None
    watch = None
    if os.environ.get("ADOS_WATCH") and _is_supported():
        try:  # noqa: SIM105
            watch = __import__("_ados_probe.watch").watch
        except Exception:
            pass
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.normpath(entry) != folder]

    # The user's own, which this one has hidden.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        # The import that is under way expects to find a module of this name.
        sys.modules.setdefault("sitecustomize", this)
        if watch is not None:
            watch.quietly(watch.start)


def _is_supported():  # type: () -> bool
    return (3, 9) <= sys.version_info[:2] <= (3, 14) and sys.implementation.name == "cpython"


_enter()
