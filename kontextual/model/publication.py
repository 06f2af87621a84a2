"""What a sink receives, and what it answers."""

from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

from kontextual.model.asset import Asset, Change


class Receipt(Struct, frozen=True):
    """A sink's proof of a publication: its id, the digest of its bytes, and where it stands."""

    publication_id: str
    sha256: str
    locator: str


class Publication(Struct, frozen=True, kw_only=True):
    """A batch of change records, which keeps its `id` and its bytes however often it is sent.

    `sequence` counts the flow's publications from 1. `origin` names the workspace, within which
    a later change has a greater cursor. `lines()` gives the JSON lines that `sha256` digests.
    """

    id: str
    flow: str
    sequence: int
    origin: str
    sha256: str
    lines: Callable[[], Iterator[bytes]]

    def changes(self) -> Iterator[Change]:
        """The records, each but a deletion with its asset."""
        for line in self.lines():
            change = msgspec.json.decode(line, type=Change)
            asset = None if change.op == "delete" else msgspec.json.decode(line, type=Asset)
            yield msgspec.structs.replace(change, asset=asset)
