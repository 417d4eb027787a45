# Python imports this as it starts, from the folder that ados has put first on PYTHONPATH.
# Any Python at all may read it, so it keeps to what 2.7 can parse.

import os
import sys


def _enter():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    supported = (3, 9) <= sys.version_info[:2] <= (3, 14) and sys.implementation.name == "cpython"
    if supported and os.environ.get("ADOS_WATCH"):
        # Before the user's own file, which may change the path, and may fail.
        try:
            __import__("_ados_probe")
        except Exception:
            supported = False
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    sys.path_importer_cache.pop(folder, None)

    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        # The import that is under way expects to find a module of this name.
        sys.modules.setdefault("sitecustomize", this)


_enter()
