"""How far a flow has come, and the work that it retains on the way."""

from datetime import date, datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from kontextual.model.envelope import check_length, digest
from kontextual.model.publication import Receipt

MAX_TOKEN = 16_384
RESTART = "restart"  # The format of a cursor while a restart puts the destination right.


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all that is stored for a flow."""


class Pin(Record, frozen=True):
    """An exact definition, operation or transformation."""

    name: str
    revision: int
    fingerprint: str

    def __post_init__(self) -> None:
        check_length("a name", self.name)


class Address(Record, frozen=True):
    flow: str
    source: str
    destination: str
    partition: str = "all"

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            check_length(f"the {name} of an address", getattr(self, name))

    @property
    def key(self) -> str:
        """Each part is encoded on its own, so no two addresses share a key."""
        return digest([self.flow, self.source, self.destination, self.partition])


class Cursor(Record, frozen=True, tag="cursor"):
    """An opaque token. None means that the source is exhausted for good."""

    token: str | None
    format: str
    format_revision: int = 1
    expires: datetime | None = None

    def __post_init__(self) -> None:
        check_length("a cursor's format", self.format)
        if self.token is not None:
            check_length("a cursor's token", self.token, MAX_TOKEN)


class DateRange(Record, frozen=True, tag="dates"):
    """From `start` up to, and not including, `end`."""

    start: date
    end: date

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise ValueError("a date range must run forward")


Position = Cursor | DateRange


class Entry(Record, frozen=True):
    """An address's progress. It has no position once a restart has reached the source."""

    definition: Pin
    revision: int
    position: Position | None

    @property
    def is_restarting(self) -> bool:
        return isinstance(self.position, Cursor) and self.position.format == RESTART

    @property
    def source_position(self) -> Position | None:
        return None if self.is_restarting else self.position


class Advance(Record, frozen=True):
    """`expected` is the revision at which the work was chosen, and is never refreshed."""

    address: Address
    definition: Pin
    expected: int
    position: Position
    receipt: Receipt

    def __post_init__(self) -> None:
        check_length("a publication's id", self.receipt.publication_id)
        check_length("a receipt's locator", self.receipt.locator)


class Ruling(Record, frozen=True):
    """An operator's word on a publication whose fate the sink could not tell."""

    publication_id: str
    arrived: bool
    actor: str
    time: datetime


class Applied(Record, frozen=True):
    """The ledger's receipt: an advance, and the entry that it made."""

    advance: Advance
    entry: Entry
    rulings: tuple[Ruling, ...] = ()


class Decision(Record, frozen=True):
    result: Literal["advanced", "replayed", "conflict", "unknown"]
    entry: Entry | None = None
    reason: str = ""


class Content(Record, frozen=True):
    """Retained bytes. A manifest's bytes are a list of further `Content`."""

    locator: str
    sha256: str
    length: int
    media_type: str


class Selection(Record, frozen=True):
    """The work that a source chose: the `position` that it reaches, and how to find it again.

    Only a restart selects `assets`, by id and with the URI that the destination knows. Unset, it
    is not stored, so the digests of requests from before it existed still hold.
    """

    position: Position
    since: int = 0
    paths: tuple[str, ...] = ()
    assets: dict[str, str] | UnsetType = UNSET


class WorkRequest(Record, frozen=True):
    """`attempt` is the identity under which the work is acquired and published."""

    address: Address
    operation: Pin
    attempt: str
    definition: Pin
    transformation: Pin
    selection: Selection
    expected: int | None
    time: datetime

    def answered(self, receipt: Receipt) -> Advance:
        position = self.selection.position
        return Advance(self.address, self.definition, self.expected or 0, position, receipt)


class Acquisition(Record, frozen=True):
    """`request` is the digest of the request that it answers."""

    request: str
    content: Content
    time: datetime


class Prepared(Record, frozen=True):
    """`content` is a manifest of the sink's exact input, and `sha256` digests that input."""

    acquisition: str
    transformation: Pin
    content: Content
    sha256: str
    position: Position | None
    time: datetime


class Work(Struct, frozen=True):
    """The records of a flow's open batch: a chain, or the beginning of one."""

    request: WorkRequest | None = None
    acquisition: Acquisition | None = None
    prepared: Prepared | None = None
    advance: Advance | None = None
