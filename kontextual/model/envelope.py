"""The one stored form of definitions, advances and work records."""

import hashlib
from datetime import datetime
from typing import Self, TypeVar

import msgspec
from msgspec import Struct, json

from kontextual.model.errors import KontextualError

T = TypeVar("T")
MAX_IDENTITY = 1024


def canonical(value: object) -> bytes:
    """JSON with sorted keys and no spaces, so that equal values give equal bytes."""
    return json.encode(value, order="sorted")


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def check_length(what: str, text: str, most: int = MAX_IDENTITY) -> None:
    if not 0 < len(text.encode()) <= most:
        raise ValueError(f"{what} must hold 1 to {most:,} bytes of UTF-8")


class Signature(Struct, frozen=True, forbid_unknown_fields=True):
    """Who made a record, and when."""

    actor: str
    time: datetime


class Envelope(Struct, frozen=True, forbid_unknown_fields=True):
    """`payload` is canonical JSON and `sha256` its digest. Both are checked, made or read."""

    kind: str
    identity: str
    revision: int
    provenance: Signature
    payload: str
    sha256: str

    def __post_init__(self) -> None:
        check_length("a kind", self.kind)
        check_length("an identity", self.identity)
        if self.revision < 1:
            raise ValueError("a revision counts from 1")
        payload = self.payload.encode()
        if hashlib.sha256(payload).hexdigest() != self.sha256:
            raise ValueError("the payload does not match its digest")
        if canonical(json.decode(payload)) != payload:
            raise ValueError("the payload is not canonical JSON")

    @classmethod
    def seal(
        cls, kind: str, identity: str, revision: int, provenance: Signature, value: object
    ) -> Self:
        return cls(kind, identity, revision, provenance, canonical(value).decode(), digest(value))

    @classmethod
    def read(cls, encoded: bytes) -> "Envelope":
        return _decode(encoded, Envelope)

    def open(self, kind: str, shape: type[T]) -> T:
        if self.kind != kind:
            raise damaged(f"it is of the kind {self.kind}, not {kind}")
        return _decode(self.payload.encode(), shape)


def damaged(cause: object) -> KontextualError:
    message = f"A flow's stored record cannot be trusted: {cause}."
    hint = "Restore the workspace from a backup, or start over with `kontextual flow drop`."
    return KontextualError("flow.record_invalid", message, hint)


def _decode(encoded: bytes, shape: type[T]) -> T:
    try:
        return json.decode(encoded, type=shape)
    except msgspec.DecodeError as error:
        raise damaged(error) from error
