"""The sinks of vector stores that have no transactions: Qdrant and LanceDB.

The receipt is written after the passages, so one that is missing does not prove that nothing
arrived. Neither sink says that it does. Both replace rows by id, which makes a retry safe.
"""

import math
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, Protocol

import msgspec

from kontextual import Embedded, KontextualError, Publication, Receipt, Sender, SinkInfo
from kontextual_plugins.sinks.vectors import lacking, secret

Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,199}$")]


class Store(Protocol):
    def require_model(self, embedded: Embedded) -> None:
        """Raise if it holds other vectors."""

    def replace(self, publication: Publication, model: str | None) -> None: ...

    def add_receipt(self, publication: Publication) -> Receipt: ...

    def receipt(self, publication: Publication) -> Receipt | None: ...

    def last_sequence(self, sender: Sender) -> int: ...

    def holdings(self, sender: Sender) -> dict[str, str]: ...


class _InStore:
    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        with self._open(settings) as store:
            if receipt := store.receipt(publication):
                return receipt
            store.require_model(publication.embed([], settings.get("model")))
            store.replace(publication, settings.get("model"))
            return store.add_receipt(publication)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        """A wrong model is refused here already, while the publication is not yet in doubt."""
        with self._open(settings) as store:
            if not (receipt := store.receipt(publication)):
                store.require_model(publication.embed([], settings.get("model")))
            return receipt

    def last_sequence(self, sender: Sender, settings: Mapping[str, Any]) -> int:
        with self._open(settings) as store:
            return store.last_sequence(sender)

    def holdings(self, sender: Sender, settings: Mapping[str, Any]) -> dict[str, str]:
        with self._open(settings) as store:
            return store.holdings(sender)

    def _open(self, settings: Mapping[str, Any]) -> AbstractContextManager[Store]:
        """The library is imported only here, since that takes seconds."""
        raise NotImplementedError


class QdrantSettings(msgspec.Struct):
    url: Annotated[str, msgspec.Meta(pattern=r"^https?://")] | None = None
    path: str | None = None
    api_key_env: str | None = None
    collection: Name = "passages"
    model: str | None = None


class Qdrant(_InStore):
    info = SinkInfo(
        name="qdrant",
        version="1",
        optional=QdrantSettings.__struct_fields__,
        retention_days=math.inf,
    )

    def unavailable(self) -> str | None:
        return lacking("qdrant_client", "qdrant")

    def check(self, settings: Mapping[str, Any]) -> None:
        given = msgspec.convert(settings, QdrantSettings)
        if bool(given.url) == bool(given.path) or "://" in (given.path or ""):
            raise ValueError("the sink needs either the `url` of a server or a local `path`")

    def _open(self, settings: Mapping[str, Any]) -> AbstractContextManager[Store]:
        # The client imports fastembed if that is installed, and with it onnxruntime.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        from kontextual_plugins.sinks.qdrant import opened

        given = msgspec.convert(settings, QdrantSettings)
        key = (secret(given.api_key_env) or "").strip()
        if not (key.isascii() and key.isprintable()):  # The library's error would quote it.
            message = f"{given.api_key_env} holds characters that no key has."
            raise KontextualError("sink.failed", message, "Set it to the key alone.")
        return opened(given.url, given.path, key or None, given.collection)


class LanceSettings(msgspec.Struct):
    path: str
    table: Name = "passages"
    model: str | None = None


class LanceDb(_InStore):
    info = SinkInfo(
        name="lancedb",
        version="1",
        required=("path",),
        optional=("table", "model"),
        retention_days=math.inf,
    )

    def unavailable(self) -> str | None:
        return lacking("lancedb", "lancedb")

    def check(self, settings: Mapping[str, Any]) -> None:
        if "://" in msgspec.convert(settings, LanceSettings).path:
            raise ValueError("the sink's `path` must be a local folder")

    def _open(self, settings: Mapping[str, Any]) -> AbstractContextManager[Store]:
        from kontextual_plugins.sinks.lance import LanceTable

        given = msgspec.convert(settings, LanceSettings)
        return nullcontext(LanceTable(given.path, given.table))
