"""Optional libraries."""

import shlex
import sys
from importlib.util import find_spec

from .errors import InputError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Stop, without importing anything, unless the modules of an extra are installed."""
    if absent := [module for module in modules if find_spec(module) is None]:
        # This very Python has splatbench already, so pip adds the extra to it, whether editable or from a wheel.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"splatbench[{extra}]"])
        raise InputError(f"{purpose} needs {' and '.join(absent)}, of the `{extra}` extra: run `{command}`")
