"""What a sink receives, and what it answers."""

from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec import Struct

from kontextual.model.asset import Asset, Change
from kontextual.model.envelope import digest
from kontextual.model.passage import Passage


class Receipt(Struct, frozen=True):
    """A sink's proof of a publication: its id, the digest of its bytes, and where it stands."""

    publication_id: str
    sha256: str
    locator: str


class Sender(Struct, frozen=True):
    """A flow of one workspace, as a destination that others write to as well can tell it."""

    workspace: str
    flow: str

    @property
    def mark(self) -> str:
        """The id of each of its publications ends in this."""
        return digest([self.workspace, self.flow])[:8]


class Embedded(Struct, frozen=True):
    """Passages, each with a vector of unit length. They are made as they are read."""

    model: str
    dimension: int
    passages: Iterator[tuple[Passage, list[float]]]


Embed = Callable[[Iterable[Asset], str | None], Embedded]


def _no_model(assets: Iterable[Asset], model: str | None) -> Embedded:
    raise ValueError("This publication was made without `embed`.")


class Publication(Struct, frozen=True, kw_only=True):
    """A batch of change records, which keeps its `id` and its bytes however often it is sent.

    `sequence` numbers the flow's publications. Within one `origin` a later change has a greater
    cursor; it begins with the workspace's id, and a restart makes a new one. `lines()` gives the
    JSON lines that `sha256` digests. `embed(assets, model)` gives the assets' passages with
    vectors from the workspace's cache, and with its own model if None is named.
    """

    id: str
    flow: str
    sequence: int
    origin: str
    sha256: str
    lines: Callable[[], Iterator[bytes]]
    embed: Embed = _no_model

    def changes(self) -> Iterator[Change]:
        """The records, each but a deletion with its asset."""
        return map(_change, self.lines())

    def latest(self) -> Iterator[Change]:
        """Only the last record of each asset. All lines are read before the first is given."""
        ids = (msgspec.json.decode(line, type=Change).asset_id for line in self.lines())
        last = set({asset_id: number for number, asset_id in enumerate(ids)}.values())
        return (_change(line) for number, line in enumerate(self.lines()) if number in last)


def _change(line: bytes) -> Change:
    change = msgspec.json.decode(line, type=Change)
    asset = None if change.op == "delete" else msgspec.json.decode(line, type=Asset)
    return msgspec.structs.replace(change, asset=asset)
