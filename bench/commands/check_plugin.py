"""`bench check` for a method or a dataset."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...datasets import plugins
from ...datasets.contract import Dataset
from ...datasets.errors import InputError
from ...methods.contract import Method
from .. import progress
from ..activity import at_work
from ..conformance.dataset import check_dataset
from ..conformance.findings import Finding, examine
from ..conformance.method import check_method
from ..conformance.tracks import tracks_of
from ..problems import Problems
from ..progress import out
from .settings import parse_overrides

_STYLES = {"ok": "green", "FAILED": "red", "skipped": "dim"}


def check_plugin(target: str, groups: Sequence[str], overrides: Sequence[str]) -> int:
    """Check each class that `target` names: a file, one class of a file, or a name in these entry-point groups."""
    problems, given, failed = Problems(target), parse_overrides(overrides), 0
    with problems.at(fatal=True):
        kinds = [plugins.load_class(group, name, Path.cwd()) for group in groups or [""] for name in _names(target)]
    parts = []
    for kind in dict.fromkeys(kinds):
        if not issubclass(kind, Method | Dataset):
            raise InputError(f"{target} is neither a Method nor a Dataset")
        masks = kind.model_fields.get("masks")
        stand_in = {"masks": "simulated"} if issubclass(kind, Method) and masks and masks.is_required() else {}
        with problems.at(kind.__name__):
            parts.append(kind.model_validate(stand_in | given, context={"base": Path.cwd()}))
    try:
        problems.raise_any()
    except InputError as error:
        raise InputError(f"{error}\nGive its settings with --set KEY=VALUE.") from None
    with at_work(), progress.bars(), TemporaryDirectory() as scratch:
        for part in parts:
            for verdict, claim, detail in _findings(part, Path(scratch)):
                out.print(f"  {verdict:<8}{claim}{detail and ': '}{detail}", style=_STYLES[verdict])
                failed += verdict == "FAILED"
    out.print(f"{failed} failed. Later checks may wait on these." if failed else "No check failed.")
    return 1 if failed else 0


def _names(target: str) -> list[str]:
    if not target.endswith(".py"):
        return [target]
    module = plugins.import_file(Path(target).expanduser().resolve())
    own = {name: kind for name, kind in vars(module).items() if getattr(kind, "__module__", None) == module.__name__}
    own = {name: kind for name, kind in own.items() if isinstance(kind, type) and issubclass(kind, Method | Dataset)}
    # An unfinished class is refused, unless it is the base of another.
    bases = {base for kind in own.values() for base in kind.__mro__[1:] if getattr(base, "__abstractmethods__", None)}
    if names := [f"{target}:{name}" for name, kind in own.items() if kind not in bases]:
        return names
    raise InputError("it defines no subclass of Method or Dataset")


def _findings(part: Method | Dataset, scratch: Path) -> Iterator[Finding]:
    kind = type(part)
    if (declared := examine("it names its tasks", lambda: tracks_of(kind))).verdict != "ok":
        out.print(f"{kind.__name__}:")
        yield declared
        return
    for track in tracks_of(kind):
        if isinstance(part, Method):
            out.print(f"{kind.__name__}, a method for the {track.name} task, on a simulated scene:")
            yield from check_method(part, track, scratch)
        else:
            out.print(f"{kind.__name__}, a dataset for the {track.name} task:")
            yield from check_dataset(part, track, scratch)
