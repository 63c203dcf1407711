"""Chat calls to an OpenAI-compatible server. The key passes through this file alone."""

import base64
import io
import json
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from ...datasets.errors import InputError, SceneFailure
from ...datasets.options import Options
from .replies import Json, is_completion, key_of, picture_digest

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"
_SEEDS_A_RUN = 100
_SHORTEST_SECRET = 12
"""Local servers take keys such as 'none', which a reply may hold by chance."""


class Endpoint(Options):
    model: str = Field("gpt-5", min_length=1)
    base_url: str = OPENAI_URL
    """Of any server with OpenAI's chat API, such as http://127.0.0.1:8000/v1."""
    revision: str | None = Field(None, min_length=1)
    """Your name for the weights, where `model` does not tell them apart. Stored replies are kept apart by it."""
    same_as: tuple[str, ...] = ()
    """Other hosts that ran this very model, and whose stored replies may be used."""
    key_variable: str | None = None
    """The environment variable that holds the key. By default OPENAI_API_KEY for OpenAI, and none for other hosts."""
    offline: bool = False
    """Use stored replies alone."""
    response_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    """How the server is held to the form of a reply. Replies are checked either way."""
    temperature: NonNegativeFloat | None = None
    """By default, the server's. GPT-5 takes no other."""
    max_tokens: PositiveInt | None = None
    """Of a reply, with any reasoning. By default, the server's."""
    reasoning_effort: str | None = None
    """Such as `low`. By default, the server's."""
    send_seed: bool = True
    """Some servers refuse a request with a seed."""
    retries: int = Field(5, ge=0, le=20)
    """After a rate limit, a server error or a lost connection, with growing pauses."""
    timeout: PositiveFloat = 600
    """Of one call, in seconds."""

    @field_validator("key_variable")
    @classmethod
    def _a_name(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", given):
            raise ValueError("give the name of an environment variable, in capitals, and never the key itself")
        return given

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password or query, as results keep it; a key goes through `key_variable`")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an address such as http://127.0.0.1:8000/v1")
        return url.rstrip("/").removesuffix("/chat/completions")

    @model_validator(mode="after")
    def _model_is_named(self) -> Self:
        # Many servers answer to any name, and their results would then be published as GPT-5's.
        if not self._is_openai and "model" not in self.model_fields_set:
            raise ValueError("name the `model` that this server runs")
        return self

    def obstacle(self) -> str | None:
        """Why no new call can be made, if so."""
        if self.offline:
            return "the observer is set to `offline`"
        if self.base_url == OPENAI_URL and (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/") != OPENAI_URL:
            return "OPENAI_BASE_URL names another server: unset it, or give that server as the observer's `base_url`"
        if self._key_variable and not self._key():
            return f"the environment variable {self._key_variable} is not set (the `local` observer needs no key)"
        if not all("!" <= character <= "~" for character in self._key()):
            return f"the environment variable {self._key_variable} holds a space or another character that no key has"
        return None

    def identity(self) -> Json:
        """The settings that change a reply. The address is not one, as ports and a cluster's nodes change."""
        optional = {name: getattr(self, name) for name in ("temperature", "max_tokens", "reasoning_effort", "revision")}
        fixed = {"model": self.model, "openai": self._is_openai, "response_format": self.response_format}
        return fixed | {name: value for name, value in optional.items() if value is not None}

    @property
    def host(self) -> str:
        """Who answers, as a stored reply records it."""
        parts = urlsplit(self.base_url)
        if re.fullmatch(r"localhost|127[.0-9]+|::1|0\.0\.0\.0", parts.hostname or ""):
            return "localhost"
        return "api.openai.com" if self._is_openai else parts.netloc.lower()

    def check_host(self, host: str) -> None:
        """Refuse a reply from another host, unless the settings say that it ran the same model."""
        if not self.revision and host not in (self.host, *self.same_as):
            raise InputError(
                f"a stored reply of {self.model} came from {host}, not from {self.host}. If both run the same weights, "
                f'add `same_as: ["{host}"]` to the observer; if not, give it a `revision`, and it is asked anew'
            )

    def request(self, prompt: str, pictures: Sequence[np.ndarray], schema: Json | None, seed: int) -> Json:
        """What keys a reply, but for its `attempt`."""
        digests = [picture_digest(picture) for picture in pictures]
        return self.identity() | {"prompt": prompt, "pictures": digests, "schema": schema, "seed": seed}

    def complete(self, request: Json, pictures: Sequence[np.ndarray]) -> Json:
        """The server's chat completion as it came, good or bad."""
        import openai

        create = _client(self.base_url, self.retries, self.timeout).chat.completions.with_raw_response.create
        try:
            text = self._without_key(create(**self._body(request, pictures), extra_headers=self._headers()).text)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # Their text is not shown, as it quotes some of the key.
            whose = f"the key in {self._key_variable}" if self._key_variable else "a call with no `key_variable`"
            problem = f"refused {whose} for {self.model} (HTTP {error.status_code})"
        except openai.APIStatusError as error:
            problem = f"answered HTTP {error.status_code}: {_brief(self._without_key(error.response.text))}"
        except openai.APITimeoutError:
            problem = f"did not answer within {self.timeout:g} s"
        except openai.APIConnectionError:
            problem = "can't be reached"
        else:
            if is_completion(reply := _json_or_none(text)):
                return reply
            problem = f"sent something other than a chat completion: {_brief(text)}"
        raise SceneFailure(f"{self.base_url} {problem}")

    def _headers(self) -> dict[str, Any]:
        from openai import omit

        withheld = []
        if not self._is_openai:  # The library adds these from the variables that describe an account at OpenAI.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            withheld = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in custom)]
        authorization = f"Bearer {self._key()}" if self._key() else omit
        return dict.fromkeys(filter(None, withheld), omit) | {"Authorization": authorization}

    def _body(self, request: Json, pictures: Sequence[np.ndarray]) -> Json:
        content = [*map(_image_part, pictures), {"type": "text", "text": request["prompt"]}]
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": content if pictures else request["prompt"]}],
            "temperature": self.temperature,
            # OpenAI's reasoning models refuse the old name, and several other servers ignore the new one.
            "max_completion_tokens" if self._is_openai else "max_tokens": self.max_tokens,
            "reasoning_effort": self.reasoning_effort,
            "seed": request["seed"] * _SEEDS_A_RUN + request["attempt"] if self.send_seed else None,
        }
        if request["schema"] and self.response_format == "json_schema":
            schema = {"name": "reply", "strict": True, "schema": request["schema"]}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif request["schema"] and self.response_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        return {name: value for name, value in body.items() if value is not None}

    @property
    def _is_openai(self) -> bool:
        parts = urlsplit(self.base_url)
        return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")  # Its regions too.

    @property
    def _key_variable(self) -> str | None:
        return self.key_variable or ("OPENAI_API_KEY" if self._is_openai else None)

    def _key(self) -> str:
        return os.environ.get(self._key_variable, "").strip() if self._key_variable else ""

    def _without_key(self, text: str) -> str:
        return text.replace(self._key(), "[key]") if len(self._key()) >= _SHORTEST_SECRET else text


def refuse_lookalikes(endpoints: Iterable[Endpoint]) -> None:
    """Two servers with one identity would be scored on each other's replies."""
    urls: dict[str, str] = {}
    for endpoint in endpoints:
        other = urls.setdefault(key_of(endpoint.identity() | {"max_tokens": None}), endpoint.base_url)
        if other != endpoint.base_url:
            raise InputError(
                f"{other} and {endpoint.base_url} both serve '{endpoint.model}', so they would share stored replies: "
                "give each observer a `revision` of its own, or both one `base_url`"
            )


@lru_cache(maxsize=8)
def _client(base_url: str, retries: int, timeout: float) -> "OpenAI":
    """It holds no key, and takes none from the environment: each call brings its own."""
    import openai

    limits = openai.Timeout(timeout, connect=min(timeout, 10))
    return openai.OpenAI(base_url=base_url, api_key="-", admin_api_key="", max_retries=retries, timeout=limits)


def _image_part(picture: np.ndarray) -> Json:
    from PIL import Image

    Image.fromarray(picture).save(png := io.BytesIO(), "PNG", compress_level=3)
    url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": url}}


def _json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _brief(text: str) -> str:
    return " ".join(text.split())[:300]
