"""Double precision in JAX, without changing the user's own configuration."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module


def double_precision() -> AbstractContextManager[object]:
    """Let JAX compute in float64, in this thread only, if it has been imported."""
    jax = sys.modules.get("jax")
    if jax is None:
        return nullcontext()
    home = jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")
    return home.enable_x64(True)
