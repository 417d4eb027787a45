# Python imports this as it starts, from the folder that ados has put first on PYTHONPATH.
# Any Python at all may read it, so it keeps to what 2.7 can parse.

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def _enter():  # type: () -> None
    _restore_environment()
    watch = None
    # In a session inside another, a second copy of this file may come after the first.
    if os.environ.get("ADOS_WATCH") and _is_supported() and "_ados_probe" not in sys.modules:
        watch = _load_probe()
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


def _restore_environment():  # type: () -> None
    """The supervisor may have changed PYTHONPATH for this process alone."""
    replaced = os.environ.pop("ADOS_REPLACED", None)
    if replaced:
        os.environ["PYTHONPATH"] = replaced.partition("=")[2]
    elif replaced is not None:
        os.environ.pop("PYTHONPATH", None)


def _load_probe():  # type: () -> Any
    # Compiling takes longer than all the rest, and the cache is in a folder of ados's own.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        this = sys.modules[__name__].__spec__  # type: Any
        if setting and not os.path.exists(this.cached):
            this.loader.get_code(__name__)
        return __import__("_ados_probe", fromlist=["watch", "crashes", "hangs"]).watch
    except Exception:
        return None
    finally:
        sys.dont_write_bytecode = setting


def _is_supported():  # type: () -> bool
    return (3, 9) <= sys.version_info[:2] <= (3, 14) and sys.implementation.name == "cpython"


_enter()
