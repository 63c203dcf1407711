"""An observer that puts its questions to a vision-language model, and keeps every reply."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Generic

import numpy as np
from pydantic import Field, StringConstraints

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ...datasets.errors import InputError, SceneFailure
from ...datasets.objects import MATERIALS
from ..contract import Context
from . import prompts, replies
from .contract import Answer, Candidate, NoAnswer, Observation, Observer, PartView, Question, Range, T, Usage
from .counting import current_tally
from .endpoint import Endpoint
from .pictures import numbered_panels, part_numbers, shrunk, three_panels
from .prompts import Prompt
from .replies import Json

Pictures = Callable[[], list[np.ndarray]]
"""Drawn only when their turn comes."""
Material = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]

_HOST = "splatbench_host"
"""The field that we add to a server's reply."""
_ANY_LIMIT = {"max_tokens": "any"}


@dataclass
class _Exchange(Generic[T]):
    """The attempts at one question."""

    value: T | None = None
    fault: str = ""
    usage: Usage = field(default_factory=Usage)
    rows: list[Json] = field(default_factory=list)


class OpenAiObserver(Endpoint, Observer):
    """A vision-language model behind any OpenAI-compatible endpoint; GPT-5 by default."""

    reads_numbers: ClassVar[bool] = True

    vocabulary: tuple[Material, ...] = Field(MATERIALS, min_length=1)
    """The materials that a part can be of."""
    image_size: int = Field(512, ge=32, le=2048)
    """The longest side of a photo, and of each of a part's three panels, in pixels."""
    attempts: int = Field(3, ge=1, le=10)
    """How often a question is put until a reply can be used. Each attempt is paid for."""
    concurrency: int = Field(8, ge=1, le=256)
    """The most calls in flight in each process."""

    def files(self, scene: Scene, question: Question, properties: Sequence[str] = ()) -> Any:
        blocked = not self.offline and current_tally() is None and self.obstacle()
        if blocked and not replies.answered_mark(self._subject(scene, question)).exists():
            raise InputError(f"{self.model} must be asked, as not all of its replies are stored, but {blocked}")
        return None

    def observe(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        @lru_cache(maxsize=4)
        def photo(index: int) -> np.ndarray:
            return views[index].frame.image()

        def panels(index: int, part: int) -> list[np.ndarray]:
            return [three_panels(photo(index), views[index].parts == part, self.image_size)]

        parts = [(index, part) for index, view in enumerate(views) for part in part_numbers(view.parts)]
        prompt = prompts.part_prompt(properties, self.vocabulary)
        asked = [(prompt, f"{views[at].frame.name}, part {part}", partial(panels, at, part)) for at, part in parts]
        exchanges = self._ask(scene, "parts", asked, context)
        said = [Observation(*part, *one.value) for part, one in zip(parts, exchanges, strict=True) if one.value]
        return self._observed(said, len(parts), exchanges)

    def observe_numbered(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        def panels(view: PartView) -> list[np.ndarray]:
            return [numbered_panels(view.frame.image(), view.parts, self.image_size)]

        shown = {index: parts for index, view in enumerate(views) if (parts := part_numbers(view.parts))}
        asked = [
            (
                prompts.numbered_prompt(len(parts), properties, self.vocabulary),
                f"{views[index].frame.name}, parts {', '.join(map(str, parts))}",
                partial(panels, views[index]),
            )
            for index, parts in shown.items()
        ]
        exchanges = self._ask(scene, "numbered", asked, context)
        said = [
            Observation(index, shown[index][number - 1], *answer)
            for index, exchange in zip(shown, exchanges, strict=True)
            for number, answer in (exchange.value or {}).items()
        ]
        return self._observed(said, sum(map(len, shown.values())), exchanges)

    def caption(self, scene: Scene, frame: Frame, context: Context) -> Answer[str]:
        return self._ask_one(scene, "candidates", prompts.caption_prompt(), [frame], context)

    def candidates(
        self, scene: Scene, caption: str, property: str, count: int, context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        return self._ask_one(scene, "candidates", prompts.candidates_prompt(caption, property, count), [], context)

    def thicknesses(
        self, scene: Scene, caption: str, materials: Sequence[str], context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        return self._ask_one(scene, "candidates", prompts.thicknesses_prompt(caption, materials), [], context)

    def mass(self, scene: Scene, frames: Sequence[Frame], context: Context) -> Answer[Range]:
        return self._ask_one(scene, "mass", prompts.mass_prompt(), frames, context)

    def _observed(
        self, said: list[Observation], parts: int, exchanges: list[_Exchange[Any]]
    ) -> Answer[tuple[Observation, ...]]:
        if (omitted := parts - len(said)) > len(said):  # What is left would no longer describe the object.
            raise self._unusable(f"{omitted} of the {parts} parts", next(one for one in exchanges if not one.value))
        rows = tuple(row for one in exchanges for row in one.rows)
        return Answer(tuple(said), sum((one.usage for one in exchanges), Usage()), rows, omitted)

    def _ask_one(
        self, scene: Scene, question: Question, prompt: Prompt[T], frames: Sequence[Frame], context: Context
    ) -> Answer[T]:
        def photos() -> list[np.ndarray]:
            return [shrunk(frame.image(), self.image_size) for frame in frames]

        about = ", ".join(frame.name for frame in frames) or "the caption"
        (exchange,) = self._ask(scene, question, [(prompt, about, photos)], context)
        if exchange.value is None:
            raise self._unusable(f"the {prompt.name}", exchange)
        return Answer(exchange.value, exchange.usage, tuple(exchange.rows))

    def _ask(
        self, scene: Scene, question: Question, asked: list[tuple[Prompt[T], str, Pictures]], context: Context
    ) -> list[_Exchange[T]]:
        """Calls run off the main thread, even a single one, so that Ctrl-C never cuts one off."""
        mark, stop = replies.answered_mark(self._subject(scene, question)), threading.Event()
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            futures = [pool.submit(self._exchange, *one, context, stop) for one in asked]
            for future in context.cache.track(as_completed(futures), f"Asking about {scene.id}", len(futures)):
                if not isinstance(future.exception(), CancelledError):
                    future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)  # It waits for the calls in flight, which store their replies.
        if current_tally() is None and not mark.exists():
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return [future.result() for future in futures]

    def _exchange(
        self, prompt: Prompt[T], about: str, draw: Pictures, context: Context, stop: threading.Event
    ) -> _Exchange[T]:
        pictures, exchange, tally = draw(), _Exchange[T](), current_tally()
        first = self.request(prompt.text, pictures, prompt.schema, context.seed)
        for attempt in range(self.attempts):
            request = first | {"attempt": attempt}
            reply = _stored(request)
            if tally is not None:
                key = replies.key_of(request)
                if not reply:
                    tally.make_up(key, self.obstacle())
                    return _Exchange(prompt.made_up(key))
                tally.stored.add(key)
            reply = reply or self._new_reply(request, pictures, context, stop)
            self.check_host(reply.get(_HOST, self.host))
            text, exchange.fault = _text_and_fault(reply)
            if not exchange.fault:
                try:
                    exchange.value = prompt.read(text)
                except ValueError as fault:
                    exchange.fault = str(fault)
            exchange.usage += _usage(reply)
            shown = f"[not used: {exchange.fault}] {text}" if exchange.fault else text
            exchange.rows.append({"question": prompt.name, "about": about, "reply": shown[:2000]})
            if not exchange.fault:
                break
        return exchange

    def _new_reply(self, request: Json, pictures: list[np.ndarray], context: Context, stop: threading.Event) -> Json:
        def call() -> Json:
            if stop.is_set():
                raise CancelledError
            context.calls.take_one()
            return self.complete(request, pictures) | {_HOST: self.host}

        if obstacle := self.obstacle():
            raise SceneFailure(f"a reply of {self.model} is not stored, and {obstacle}")
        try:
            reply = replies.obtain(request, call)
            if self.max_tokens and not _cut_off(reply):
                replies.obtain(request | _ANY_LIMIT, lambda: reply)
            return reply
        except BaseException:
            stop.set()
            raise

    def _subject(self, scene: Scene, question: Question) -> Json:
        return self.identity() | {"scene": scene.id, "question": question, "image_size": self.image_size}

    def _unusable(self, what: str, exchange: _Exchange[Any]) -> NoAnswer:
        tries = f"{self.attempts} attempt" + "s" * (self.attempts > 1)
        return NoAnswer(f"{self.model} gave no usable reply on {what} in {tries}; the last: {exchange.fault}")


def _stored(request: Json) -> Json | None:
    """Its own reply, or one that came whole under another `max_tokens`."""
    unlimited = {name: value for name, value in request.items() if name != "max_tokens"}
    others = filter(None, map(replies.stored, (unlimited | _ANY_LIMIT, unlimited)))
    return replies.stored(request) or next((reply for reply in others if not _cut_off(reply)), None)


def _cut_off(reply: Json) -> bool:
    return reply["choices"][0].get("finish_reason") == "length"


def _text_and_fault(reply: Json) -> tuple[str, str]:
    choice = reply["choices"][0]
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(str(piece.get("text", "")) for piece in content if isinstance(piece, dict))
    text = str(content).encode(errors="replace").decode()
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        return text, "the model refused"
    if _cut_off(reply):
        return text, "it was cut off; raise `max_tokens` (complete replies are not paid for again)"
    return text, "" if text.strip() else "it is empty"


def _usage(reply: Json) -> Usage:
    counts = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    tokens = (counts.get(name) for name in ("prompt_tokens", "completion_tokens"))
    return Usage(1, *(count if isinstance(count, int) else 0 for count in tokens))
