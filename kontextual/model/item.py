"""What a connector is asked for, and what it lists."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr

from kontextual.model.diagnostic import Diagnostic


class Permissions(Struct, frozen=True, gc=False):
    """Who may read a file, as far as its source tells. `mode` is octal, such as `0640`.

    `readers` holds principals, any one of which may read it, such as `everyone`, `user:NAME` and
    `group:NAME`. None means unknown: only a caller with no restriction then sees the file.
    """

    owner: str | None = None
    group: str | None = None
    mode: str | None = None
    readers: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.readers is not None and not isinstance(self.readers, tuple):
            force_setattr(self, "readers", tuple(self.readers))  # A list cannot be a key.


class Item(Struct, frozen=True, gc=False, array_like=True):
    """A file in a source. `token` must differ whenever its content or permissions may have.

    `modified` is the source's own time for the content, in seconds since the epoch. An item with
    a `skip` reason is not read. A `media_type` stands in for the extension of a name that has
    none. `metadata` goes into the provenance. `touched` is when the file last changed in any way
    by this machine's clock, where a copy may keep an old `modified`.
    """

    uri: str
    token: str
    size: int
    permissions: Permissions = Permissions()
    modified: float | None = None
    skip: Diagnostic | None = None
    media_type: str | None = None
    metadata: dict[str, Any] | None = None
    touched: float | None = None


class Gap(Struct, frozen=True):
    """A folder that was not listed. Nothing under it is taken for deleted."""

    uri: str
    diagnostic: Diagnostic | None = None


class Mount(Struct, frozen=True):
    """A folder that is a mount point. If it stops being one, deletions under it are held."""

    uri: str


class Scan(Struct, frozen=True):
    """A request to list `root`, or only the `paths` (URIs of files or folders) within it.

    `ignored(name, is_folder)` gives the rule that hides a path relative to the root, or None. It
    judges the last name only, so a connector asks at each level as it descends.
    """

    root: str
    ignored: Callable[[str, bool], str | None]
    paths: tuple[str, ...] | None = None
    follow_symlinks: bool = False
