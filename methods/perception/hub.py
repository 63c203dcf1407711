"""Finds, pins and loads pretrained models, from the Hugging Face hub or from disk.

An options class declares `weights: ModelSource = "owner/name"`, gives `identity(self.weights)` to the cache, and gets
its model from `pretrained(self.weights, "AutoModel")` or from a loader of its own under `@once`.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec, TypeVar

from pydantic import AfterValidator, TypeAdapter, ValidationInfo

from ...datasets.errors import InputError
from ...datasets.extras import require
from ...datasets.formats.tensors import load_torch_file
from ...datasets.options import InputPath
from ...datasets.threads import thread_count

if TYPE_CHECKING:
    import torch

P = ParamSpec("P")
T = TypeVar("T")

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
_WEIGHT_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors")
_CONFIG = "config.json"
_SETTINGS_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")  # In order of preference.


def _hub_name_or_path(given: str | Path, info: ValidationInfo) -> str | Path:
    path = TypeAdapter(InputPath).validate_python(given, context=info.context)
    named = isinstance(given, str) and _HUB_NAME.fullmatch(given) and path.suffix.lower() not in _WEIGHT_SUFFIXES
    return given if named and not path.exists() else path


ModelSource = Annotated[str | Path, AfterValidator(_hub_name_or_path)]
"""`owner/name` or `owner/name@revision` on the hub, kept as a `str`; or a file or folder, which becomes a `Path`."""


def identity(source: str | Path) -> str | Path:
    """What pins a model for the cache: its path, or `owner/name@commit`. It downloads no weights.

    A hub name keeps the commit that it had when first downloaded, so reruns need no network.
    """
    if isinstance(source, Path):
        if not source.exists():
            raise InputError(f"{source}: no such file or folder; give a model's weights, or a hub name as owner/name")
        return source
    name, _, revision = source.partition("@")
    with _hub(source) as hub:
        config = hub.try_to_load_from_cache(name, _CONFIG, revision=revision or None)
        if not isinstance(config, str):
            config = hub.hf_hub_download(name, _CONFIG, revision=revision or None)
    return f"{name}@{Path(config).parent.name}"


def fetch(source: str | Path) -> Path:
    """The model's file or folder on disk, downloaded if need be."""
    pinned = identity(source)
    if isinstance(pinned, Path):
        return pinned
    name, _, commit = pinned.partition("@")
    with _hub(pinned) as hub:
        for offline in (True, False):
            for weights in _WEIGHT_FILES:
                wanted = {"allow_patterns": [*_SETTINGS_FILES, weights], "ignore_patterns": "*/*"}
                with suppress(Exception) if offline else nullcontext():
                    if offline:  # Only a stored listing shows that the snapshot on disk is whole.
                        hub.get_cached_repo_tree(name, revision=commit)
                    folder = Path(hub.snapshot_download(name, revision=commit, local_files_only=offline, **wanted))
                    if any(folder.glob(weights)):
                        return folder
    raise InputError(f"{source}: the hub's repository holds no {' or '.join(_WEIGHT_FILES)}")


def config_file(source: str | Path) -> Path:
    """A model's config.json, without the download of its weights."""
    pinned = identity(source)
    if isinstance(pinned, Path):
        if not (pinned / _CONFIG).is_file():
            raise InputError(f"{pinned}: not a transformers model's folder, as it has no {_CONFIG}")
        return pinned / _CONFIG
    repository, _, commit = pinned.partition("@")
    with _hub(pinned) as hub:
        return Path(hub.hf_hub_download(repository, _CONFIG, revision=commit))


@contextmanager
def _hub(source: str) -> Iterator[Any]:
    require("models", f"The model {source}", "huggingface_hub")
    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The variable of this name is read only at import, which may be past.
    try:
        yield huggingface_hub
    except Exception as error:  # Those of its HTTP client come through as they are.
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(
            f"{source}: no such folder here, and the Hugging Face hub did not give a model of this name ({cause})"
        ) from error


def device() -> "torch.device":
    """Where models run. It also holds torch to splatbench's thread count."""
    import torch

    torch.set_num_threads(thread_count())
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


_LOADING = threading.RLock()


def once(load: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Run a loader of `(source, ...)` once a process, whichever threads ask, and again if its files change."""
    loaded: dict[Any, tuple[Any, T]] = {}

    @wraps(load)
    def load_once(source: str | Path, *args: P.args, **kwargs: P.kwargs) -> T:
        key, stamp = (source, args, tuple(kwargs.items())), _stamp(source)
        with _LOADING:
            if key not in loaded or loaded[key][0] != stamp:
                loaded[key] = stamp, load(source, *args, **kwargs)
            return loaded[key][1]

    return load_once


def _stamp(source: str | Path) -> Any:
    if isinstance(source, str):
        return None
    files = [source, *sorted(source.glob("*"))]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


def read_tensors(file: Path) -> "dict[str, torch.Tensor]":
    """A state dict from safetensors or a torch checkpoint. No code in the file is run."""
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        tensors = load_file(file) if file.suffix.lower() == ".safetensors" else load_torch_file(file)
    except SafetensorError as error:
        raise InputError(f"{file}: the file is cut off or damaged ({error})") from None
    if not isinstance(tensors, dict) or not all(isinstance(tensor, torch.Tensor) for tensor in tensors.values()):
        raise InputError(f"{file}: not a state dict, which maps names to tensors")
    return tensors


@once
def pretrained(source: str | Path, model_class: str = "AutoModel") -> tuple[Any, Any]:
    """A transformers model, in float32 on `device()`, and its processor. No code in its folder is run."""
    require("models", f"The model {source}", "torch", "transformers")
    config_file(source)
    folder = fetch(source)
    import torch
    import transformers

    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    log = transformers.logging
    verbosity, progress_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        processor = transformers.AutoProcessor.from_pretrained(folder, **local)
        model, report = getattr(transformers, model_class).from_pretrained(
            folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **local
        )
    except Exception as error:
        raise InputError(f"{source}: transformers can't load it with {model_class}: {error}") from error
    finally:
        log.set_verbosity(verbosity)
        if progress_bar:
            log.enable_progress_bar()
    if missing := sorted(report["missing_keys"]):  # Transformers would fill these with random numbers.
        raise InputError(f"{source}: {model_class} needs {len(missing)} tensors that it lacks, such as {missing[0]}")
    return model.to(device()).eval(), processor
