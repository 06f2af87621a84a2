"""What the operator's commands report."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.options import Options


class Backup(Struct, frozen=True):
    """A backup's file, and the workspace that it was taken from or restored to."""

    file: str
    workspace: str
    assets: int
    size: int


class Erasure(Struct, frozen=True, kw_only=True):
    """What `erase` removes: the files at `uris`, with so many `assets` and `versions` in all.

    `former` names earlier paths, whose deleted assets go too. `copies` names other files that hold
    or held the same content, and stay. `uploads` names those of the files that were sent to the
    server, and are deleted. `done` is false in a preview.
    """

    uris: tuple[str, ...]
    assets: int
    versions: int
    former: tuple[str, ...]
    copies: tuple[str, ...]
    uploads: tuple[str, ...]
    done: bool = False


class SourceStatus(Struct, frozen=True, kw_only=True):
    """A root: how and when it was last read, and its `files` by their last outcome."""

    uri: str
    options: Options
    validators: tuple[str, ...]
    last_scan: datetime | None
    fault: Diagnostic | None
    files: dict[str, int]
    held_deletions: int


class SourceChange(Struct, frozen=True, kw_only=True):
    """What moving a source to `new_uri`, or removing it, concerns. `done` is false in a preview."""

    uri: str
    new_uri: str | None
    files: int
    assets: int
    done: bool = False


class Duplicates(Struct, frozen=True):
    """Files with equal bytes or equal text. `waste` is the size of all but the largest."""

    kind: Literal["bytes", "text"]
    waste: int
    uris: tuple[str, ...]
