"""Whether this process is a fork, as the workers of a parallel DOE are on Linux.

Threads do not survive a fork, so a library that had started some hangs in the child.
"""

from __future__ import annotations

import os
import sys

is_child = False
inherits_jax = False


def _note_fork() -> None:
    global is_child, inherits_jax
    is_child, inherits_jax = True, "jax" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
