"""Another name for `ados.pal`: importing this gives the very same module."""

import sys

from ados import pal
from ados.pal import *  # noqa: F403 (for type checkers)

sys.modules[__name__] = pal
