"""A Qdrant collection of passages, whose metadata names the model, and one of receipts."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from kontextual import Embedded, KontextualError, Publication, Receipt, Sender
from kontextual_plugins.sinks.vectors import label_of, require_model, rows_of

ASSETS = 50  # Whose old passages stand beside their new ones until one request deletes them.
POINTS = 256  # In one request.
TIMEOUT = 60  # Seconds.
LABEL = "kontextual_model"


class Collection:
    def __init__(self, client: QdrantClient, name: str, is_server: bool) -> None:
        self._client = client
        self._name = name
        self._receipts = f"{name}_receipts"
        self._is_server = is_server

    def require_model(self, embedded: Embedded) -> None:
        if self._client.collection_exists(self._name):
            metadata = self._client.get_collection(self._name).config.metadata or {}
            require_model(metadata.get(LABEL), embedded, "collection", self._name)

    def replace(self, publication: Publication, model: str | None) -> None:
        changes = publication.latest()
        self._prepare(publication.embed([], model))
        stamp = {"origin": publication.origin, "publication": publication.id}
        while step := list(islice(changes, ASSETS)):
            rows = rows_of(publication.embed([c.asset for c in step if c.asset], model))
            while points := [_point(row | stamp) for row in islice(rows, POINTS)]:
                self._client.upsert(self._name, points)
            outdated = models.Filter(
                must=[_any_of("asset_id", [change.asset_id for change in step])],
                must_not=[_any_of("publication", [publication.id])],
            )
            self._client.delete(self._name, outdated)

    def add_receipt(self, publication: Publication) -> Receipt:
        if not self._client.collection_exists(self._receipts):
            self._client.create_collection(self._receipts, vectors_config={})
        facts = {name: getattr(publication, name) for name in ("id", "flow", "sequence", "sha256")}
        self._client.upsert(self._receipts, [_point(facts | {"vector": {}})])
        return Receipt(publication.id, publication.sha256, self._receipts)

    def receipt(self, publication: Publication) -> Receipt | None:
        if self._client.collection_exists(self._receipts):
            for point in self._client.retrieve(self._receipts, [_uuid(publication.id)]):
                return Receipt(publication.id, (point.payload or {})["sha256"], self._receipts)
        return None

    def last_sequence(self, sender: Sender) -> int:
        receipts = self._payloads(self._receipts, ["id", "sequence"])
        return max((r["sequence"] for r in receipts if r["id"].endswith(sender.mark)), default=0)

    def holdings(self, sender: Sender) -> dict[str, str]:
        rows = self._payloads(self._name, ["asset_id", "uri", "origin"])
        own = (row for row in rows if str(row.get("origin")).startswith(sender.workspace))
        return {row["asset_id"]: row["uri"] for row in own}

    def _prepare(self, embedded: Embedded) -> None:
        client = self._client
        if not client.collection_exists(self._name):
            shape = models.VectorParams(size=embedded.dimension, distance=models.Distance.COSINE)
            client.create_collection(self._name, shape, metadata={LABEL: label_of(embedded)})
        if self._is_server:  # A folder has no indexes.
            indexed = client.get_collection(self._name).payload_schema
            for field in {"asset_id", "publication", "readers"} - indexed.keys():
                client.create_payload_index(self._name, field, models.PayloadSchemaType.KEYWORD)

    def _payloads(self, collection: str, fields: list[str]) -> Iterator[dict[str, Any]]:
        offset, has_more = None, self._client.collection_exists(collection)
        while has_more:
            points, offset = self._client.scroll(
                collection, limit=10 * POINTS, offset=offset, with_payload=fields
            )
            yield from (point.payload or {} for point in points)
            has_more = offset is not None


@contextmanager
def opened(url: str | None, path: str | None, key: str | None, name: str) -> Iterator[Collection]:
    hint = "Check the server and the sink's `url`, then run the flow again."
    try:
        if path:
            client = QdrantClient(path=path)
        else:
            client = QdrantClient(url=url, api_key=key, timeout=TIMEOUT, check_compatibility=False)
    except RuntimeError as error:
        hint = "A folder admits one client at a time. Close the other, or use a server."
        raise _failure(error, hint, retriable=True) from None
    try:
        with closing(client):
            yield Collection(client, name, is_server=not path)
    except (ResponseHandlingException, ResourceExhaustedResponse) as error:
        raise _failure(error, hint, retriable=True) from None
    except UnexpectedResponse as error:
        status = error.status_code or 0
        raise _failure(error, hint, retriable=status >= 500 or status == 429) from None


def _failure(error: Exception, hint: str, retriable: bool) -> KontextualError:
    message = f"The qdrant sink failed: {' '.join(str(error).split())}"
    return KontextualError("sink.failed", message, hint, retriable)


def _point(row: dict[str, Any]) -> models.PointStruct:
    payload = {name: list(v) if isinstance(v, tuple) else v for name, v in row.items()}
    return models.PointStruct(id=_uuid(row["id"]), vector=payload.pop("vector"), payload=payload)


def _uuid(name: str) -> str:
    """Qdrant takes no other text as an id."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _any_of(field: str, values: list[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=values))
