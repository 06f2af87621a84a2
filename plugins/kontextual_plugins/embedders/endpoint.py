"""Have a server embed, through the `/embeddings` route of OpenAI's API."""

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, json

from kontextual import AdapterUnavailableError, EmbedderInfo, KontextualError

if TYPE_CHECKING:
    import requests

PASSING = (408, 409, 429, 500, 502, 503, 504)  # Statuses after which to try again.
QUESTION_SECONDS = 10  # Someone is waiting, and the keywords can answer alone.


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str | None = None
    key_variable: str = "OPENAI_API_KEY"
    # OpenAI takes 2,048 texts and 300,000 tokens at once. Smaller servers stop at 32 texts.
    batch: Annotated[int, Meta(ge=1, le=2048)] = 32
    retries: Annotated[int, Meta(ge=0)] = 8
    timeout: Annotated[float, Meta(gt=0)] = 120
    question_prefix: str = ""
    passage_prefix: str = ""


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0


class _Answer(Struct):
    data: list[_Embedding]


class Endpoint:
    info = EmbedderInfo(name="openai", version="1")

    def __init__(self) -> None:
        self._settings = Settings()

    def configure(self, options: Mapping[str, Any]) -> None:
        self._settings = msgspec.convert(options, Settings)

    def unavailable(self) -> str | None:
        return None if find_spec("requests") else "Install kontextual with its `embed` extra."

    def prepare(self, model: str) -> str:
        """Two servers may give one name to different models."""
        return f"{self._url()} {self._settings.passage_prefix}"

    def embed(self, model: str, texts: Sequence[str], question: bool) -> list[list[float]]:
        settings = self._settings
        prefix = settings.question_prefix if question else settings.passage_prefix
        timeout = min(settings.timeout, QUESTION_SECONDS) if question else settings.timeout
        vectors = []
        with _session(0 if question else settings.retries) as session:
            for start in range(0, len(texts), settings.batch):
                batch = [prefix + text for text in texts[start : start + settings.batch]]
                body = {"model": model, "input": batch, "encoding_format": "float"}
                data = json.decode(self._post(session, body, timeout), type=_Answer).data
                vectors += [made.embedding for made in sorted(data, key=lambda made: made.index)]
        return vectors

    def _url(self) -> str:
        """There is no default, so that a forgotten variable sends no text to a stranger."""
        url = self._settings.url or os.environ.get("OPENAI_BASE_URL", "")
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query:
            raise AdapterUnavailableError(
                "embedder.unavailable",
                "The embedder openai needs a server's URL, with no password or query in it.",
                "Set OPENAI_BASE_URL, such as to https://api.openai.com/v1, "
                f"and put the key in {self._settings.key_variable}.",
            )
        return url.rstrip("/").removesuffix("/embeddings") + "/embeddings"

    def _post(self, session: "requests.Session", body: object, timeout: float) -> bytes:
        import requests

        url, variable = self._url(), self._settings.key_variable
        key = os.environ.get(variable, "").strip()
        if not (key.isascii() and key.isprintable()):  # The library's error would quote it.
            raise KontextualError(
                "embedder.failed", f"{variable} holds characters that no key has."
            )

        # With no `auth`, requests would replace the header with a password from ~/.netrc.
        def sign(request: "requests.PreparedRequest") -> "requests.PreparedRequest":
            if key:
                request.headers["Authorization"] = f"Bearer {key}"
            return request

        try:
            answer = session.post(url, json=body, auth=sign, timeout=timeout, allow_redirects=False)
        except requests.RequestException as error:
            message = f"{url} did not answer ({type(error).__name__})."
            hint = "Check the URL and that the server is up. What was embedded so far is kept."
            raise KontextualError("embedder.unavailable", message, hint, retriable=True) from None
        if (status := answer.status_code) == 200:
            return answer.content
        said = " ".join((answer.text.replace(key, "***") if key else answer.text).split())[:300]
        hint = "Check the URL and the model's name."
        if status in (401, 403):  # Such an answer may quote a part of the key.
            said, hint = "the key was refused", f"Check the key in {variable}."
        elif status in PASSING:
            hint = "Run `kontextual index` again later. What was embedded so far is kept."
        message = f"{url} answered with status {status}: {said}."
        raise KontextualError("embedder.failed", message, hint, retriable=status in PASSING)


def _session(retries: int) -> "requests.Session":
    """It waits as long as `Retry-After` says, or else twice as long each time, with jitter."""
    import requests
    from urllib3 import Retry

    again = Retry(
        retries,
        connect=min(retries, 2),
        allowed_methods=["POST"],
        status_forcelist=PASSING,
        backoff_factor=0.5,
        backoff_jitter=0.5,
        backoff_max=60,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=again))
    return session
