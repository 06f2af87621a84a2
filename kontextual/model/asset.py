"""Assets, their history, and the records that consumers read."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.document import Locator, NormalizedDocument
from kontextual.model.item import Permissions

Operation = Literal["upsert", "move", "delete"]
AssetState = Literal["current", "stale", "deleted"]


class SourceReference(Struct, frozen=True, gc=False):
    """A live copy of an asset. `parent_id` is the asset of the container that it lies in."""

    uri: str
    permissions: Permissions
    parent_id: str | None = None


class Provenance(Struct, frozen=True, kw_only=True):
    """How a version came to be. `metadata` is what was noted about the path.

    `time` is when the version was made, and `modified` is the source's own time for it.
    """

    job_id: str
    correlation_id: str
    actor: str
    time: datetime
    connector: str
    extractor: str
    extractor_version: str
    source_sha256: str
    metadata: dict[str, Any]
    modified: datetime | None = None


class Asset(Struct, frozen=True, kw_only=True):
    """A version of a document with its place in the world: one line of `export`.

    `uri`, `parent_id` and `permissions` mirror the oldest of `sources`. A `stale` asset is the
    last good version of a file that can no longer be read.
    """

    asset_id: str
    version: int
    uri: str
    parent_id: str | None
    stale: bool
    permissions: Permissions
    sources: tuple[SourceReference, ...]
    provenance: Provenance
    document: NormalizedDocument


class AssetSummary(Struct, frozen=True, gc=False):
    """A current asset without its document: one line of `list`."""

    asset_id: str
    version: int
    uri: str
    parent_id: str | None
    stale: bool
    media_type: str
    extractor: str


class Folder(Struct, frozen=True):
    """A folder that holds files, as `browse` lists it."""

    uri: str


class Change(Struct, frozen=True, kw_only=True):
    """A record of the change feed, which is the audit trail too.

    `asset` is the asset as it was after the change, if documents were asked for.
    """

    cursor: int
    op: Operation
    asset_id: str
    version: int
    uri: str
    previous_uri: str | None
    event: str
    job_id: str
    actor: str
    time: datetime
    asset: Asset | None = None

    def record(self) -> dict[str, Any]:
        """The line that `changes` prints: the asset's keys stand beside the change's own."""
        record = {name: getattr(self, name) for name in self.__struct_fields__[:-1]}
        if self.asset:
            record |= {name: getattr(self.asset, name) for name in Asset.__struct_fields__}
        return record


class Version(Struct, frozen=True):
    version: int
    provenance: Provenance


class Relationship(Struct, frozen=True):
    """Another asset, and what this one is to it."""

    kind: Literal["links_to", "linked_from", "contains", "contained_in"]
    asset_id: str
    uri: str


class History(Struct, frozen=True, kw_only=True):
    """All that is known of an asset beside its documents."""

    asset_id: str
    deleted: bool
    versions: tuple[Version, ...]
    events: tuple[Change, ...]
    relationships: tuple[Relationship, ...]


class Explanation(Struct, frozen=True, kw_only=True):
    """One path's story: its `status`, the `reason` in words, and what to do next (`hint`)."""

    uri: str
    status: Literal[
        "ingested",
        "skipped",
        "failed",
        "quarantined",
        "pending",
        "ignored",
        "moved",
        "deleted",
        "folder",
        "never_seen",
    ]
    reason: str
    hint: str | None = None
    on_disk: Literal["unchanged", "changed", "missing"] | None = None
    asset_id: str | None = None
    stale: bool = False
    versions: tuple[Version, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    job_id: str | None = None
    moved_to: str | None = None
    deleted_at: datetime | None = None


class Chunk(Struct, frozen=True, kw_only=True):
    """A piece of an asset's text, sized for embedding. Its `id` changes only with its content."""

    id: str
    asset_id: str
    uri: str
    text: str
    headings: tuple[str, ...]
    locator: Locator | None
    permissions: Permissions
    sources: tuple[SourceReference, ...]


class Hit(Struct, frozen=True, kw_only=True):
    """An asset that matches a search, and its best passage. A higher `score` is better."""

    asset_id: str
    uri: str
    snippet: str
    headings: tuple[str, ...]
    locator: Locator | None
    media_type: str
    score: float
    permissions: Permissions
