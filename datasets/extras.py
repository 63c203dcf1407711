"""Optional libraries."""

from importlib.util import find_spec

from .errors import InputError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Stop, without importing anything, unless the modules of an extra are installed."""
    if absent := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs {' and '.join(absent)}: run `pip install '.[{extra}]'` in the splatbench checkout"
        )
