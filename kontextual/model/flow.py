"""Flows as users declare them, as they are stored, and as they are compiled."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.envelope import Envelope, Signature, check_length, damaged, digest
from kontextual.model.progress import Address, Pin, Position, Ruling

Role = Literal["acquire", "publish", "advance", "settle"]
Profile = Literal["atomic", "separate-ledger"]
ROLES: dict[Profile, tuple[Role, ...]] = {
    "atomic": ("acquire", "publish", "settle"),
    "separate-ledger": ("acquire", "publish", "advance", "settle"),
}
BUILT_IN = "ingest"
CATALOG = "catalog"


class Flow(Struct, frozen=True):
    """A declaration. `source` and `sink` each hold a `type` and that type's settings."""

    name: str
    source: dict[str, Any]
    sink: dict[str, Any]


class Endpoint(Struct, frozen=True, forbid_unknown_fields=True):
    """A source or a sink. Its `name` is stable; its settings belong to the fingerprint."""

    type: str
    name: str
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        check_length("a source's or sink's name", self.name)


class Design(Struct, frozen=True, forbid_unknown_fields=True):
    """All of a definition that its fingerprint covers."""

    profile: Profile
    source: Endpoint
    sink: Endpoint
    operations: dict[Role, Pin]


class Definition(Struct, frozen=True):
    name: str
    revision: Annotated[int, Meta(ge=1)]
    provenance: Signature
    design: Design

    @property
    def pin(self) -> Pin:
        return Pin(self.name, self.revision, digest(self.design))

    @property
    def address(self) -> Address:
        return Address(self.name, self.design.source.name, self.design.sink.name)

    def seal(self) -> Envelope:
        kind = f"{self.design.profile} definition"
        return Envelope.seal(kind, self.name, self.revision, self.provenance, self.design)

    @classmethod
    def open(cls, envelope: Envelope) -> "Definition":
        design = envelope.open(envelope.kind, Design)
        if envelope.kind != f"{design.profile} definition":
            raise damaged(f"it is of the kind {envelope.kind}, with the profile {design.profile}")
        return cls(envelope.identity, envelope.revision, envelope.provenance, design)


class Schema(Struct, frozen=True):
    name: str
    revision: int = 1


class Contract(Struct, frozen=True):
    """What an operation takes and gives. Any outcome but its one success stops the flow."""

    name: str
    revision: int
    input: Schema
    result: Schema
    successes: tuple[str, ...]
    stable_retry_identity: bool = True
    reconciles: bool = True
    reuses_duplicates: bool = True

    @property
    def pin(self) -> Pin:
        return Pin(self.name, self.revision, digest(self))


class Step(Struct, frozen=True):
    role: Role
    operation: Pin


class Plan(Struct, frozen=True):
    """What the runner executes for each batch."""

    definition: Pin
    steps: tuple[Step, ...]
    diagnostics: tuple[Diagnostic, ...]


class Recovery(Struct, frozen=True, kw_only=True):
    """What a flow's adapters declare. Horizons are in days; None is unknown."""

    retains_input: bool
    safe_retry: bool
    atomic_receipt: bool
    visible_receipts: bool
    horizons: dict[Literal["input", "sink", "ledger"], float | None]


class Difference(Struct, frozen=True):
    """A field whose declared value is not the stored one. None stands for absent."""

    field: str
    stored: Any
    declared: Any


class Delivery(Struct, frozen=True, kw_only=True):
    """A line of `flow receipts`: the sink's receipt, and how far it brought the flow."""

    publication_id: str
    sha256: str
    locator: str
    revision: int
    position: Position
    time: datetime
    rulings: tuple[Ruling, ...]


class FlowStatus(Struct, frozen=True, kw_only=True):
    """Where a flow stands. `revision` counts its advances; `lag` is in `lag_unit`s.

    `unresolved` lists whatever needs attention, each with what to do.
    """

    name: str
    profile: Profile
    source: str
    sink: str
    definition_revision: int
    revision: int
    position: Position | None
    lag: int | None
    lag_unit: str
    job_id: str | None
    state: str | None
    stage: str | None
    unresolved: tuple[Diagnostic, ...]
