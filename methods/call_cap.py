"""The cap on a run's new calls to a paid model, across its threads and its workers."""

from dataclasses import dataclass, field
from uuid import uuid4

from filelock import FileLock

from ..datasets.errors import SceneFailure
from ..datasets.workspace import flush, home


@dataclass(frozen=True)
class CallCap:
    """It changes no result, so none of it keys a cached step. Copies of one cap count together."""

    limit: int | None = field(default=None, compare=False)
    run: str = field(default_factory=lambda: uuid4().hex, compare=False)

    def take_one(self) -> None:
        """Count a call that is about to be made, or refuse it."""
        if self.limit is None:
            return
        ledger = home() / "cache" / "calls" / self.run  # One byte a call.
        ledger.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(ledger.with_suffix(".lock")):
            with ledger.open("ab") as file:
                if file.tell() >= self.limit:
                    raise SceneFailure(
                        f"the run reached its cap of {self.limit} new model calls (max_model_calls); "
                        "the replies so far are stored, and the same command goes on from them"
                    )
                file.write(b".")
            flush(ledger)
