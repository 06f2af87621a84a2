"""The sources of flows: what to take next, and what to do once it is delivered."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from kontextual.jobs.context import Context
from kontextual.ledger.queries import feed
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.extraction import Verdict
from kontextual.model.options import Options
from kontextual.model.progress import Cursor, Position, Selection
from kontextual.model.uri import to_uri
from kontextual.plugin.registry import Registry

BatchSize = Annotated[int, Meta(ge=1, le=10_000)]
BATCH_BYTES = 16 << 20  # Of compressed documents, or of an inbox's files, past the first.


class Taken(Struct, frozen=True):
    """A file that a batch took. It has a `sha256` if it was read. `assets` has its members' too."""

    uri: str
    verdict: Verdict
    token: str
    sha256: str
    assets: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


class FlowSource(Struct, frozen=True, forbid_unknown_fields=True):
    """Its fields are its settings."""

    unit: ClassVar[str]
    second_chance: ClassVar[str]  # What to do about a file that it took and could not read.

    @property
    def idle_seconds(self) -> float:
        """How long a flow that has caught up waits before it asks again."""
        return 0.5

    def check(self, registry: Registry) -> None:
        """Raise `ValueError` if it cannot work with these plugins."""

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        """The next batch, or None when the flow is caught up."""
        raise NotImplementedError

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        raise NotImplementedError

    def remarks(self, context: Context, options: Options) -> list[Diagnostic]:
        """Warnings about what it cannot give, though the flow has caught up with the rest."""
        return []

    def advice(self, file: Taken) -> str:
        return self.second_chance

    def settle(self, context: Context, options: Options, flow: str, files: list[Taken]) -> None:
        """Only an inbox is changed by being delivered. With no files, it catches up on that."""


class Changes(FlowSource, frozen=True):
    unit: ClassVar[str] = "changes"
    batch_size: BatchSize = 500

    def select(self, context: Context, options: Options, last: Position | None) -> Selection | None:
        since = cursor_of(last)  # Pruning waits for flows, so it cannot have spoiled this.
        until = feed.cursor_after(context.db, since, self.batch_size, BATCH_BYTES)
        return Selection(Cursor(str(until), "changes"), since) if until else None

    def lag(self, context: Context, options: Options, last: Position | None) -> int:
        return feed.count_changes(context.db, cursor_of(last))


def cursor_of(position: Position | None) -> int:
    """The number in a cursor that one of these sources made."""
    return int(position.token or 0) if isinstance(position, Cursor) else 0


class FileSource(FlowSource, frozen=True):
    takes_once: ClassVar[bool] = False  # So a batch waits until all of it can be read.
    mirrors: ClassVar[bool] = False  # A file that was selected and is missing is deleted.
    path: str

    @property
    def root(self) -> str:
        return to_uri(self.path)
