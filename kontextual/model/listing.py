"""A large container is listed like a folder, and each of its members read by itself."""

from collections.abc import Iterator

import zstandard
from msgspec import Struct, msgpack
from msgspec.structs import replace

from kontextual.model.item import Item


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A member as listed. `path` is its name as in a URI, and `place` counts the members before it.

    `token` differs whenever its content may, and `handle` is what the extractor finds it by.
    A `key`, such as a mail's Message-ID, stays when the content changes.
    """

    path: str
    place: int
    size: int
    token: str
    handle: str
    media_type: str | None
    key: str

    @property
    def stored_token(self) -> str:
        return f"{self.key} {self.token}"


class Listed(Struct, frozen=True, array_like=True, gc=False):
    """A member with its container, which had the type `sniffed` when it was listed."""

    container: Item
    sniffed: str
    entry: Entry

    def item(self, uri: str) -> Item:
        token, size, media_type = self.entry.stored_token, self.entry.size, self.entry.media_type
        return replace(self.container, uri=uri, token=token, size=size, media_type=media_type)


class Listing(Struct, array_like=True):
    """A container's `count` entries, in compressed `pages` that are sorted by `sort_key`.

    All entries of one path are in one page. Once the members are queued the pages are let go.
    `dropped` then holds the URIs of those that have gone, and `unchanged` counts those with no job.
    """

    count: int = 0
    pages: list[bytes] = []
    dropped: list[str] = []
    unchanged: int = 0

    def entries(self) -> Iterator[list[Entry]]:
        for page in self.pages:
            yield msgpack.decode(zstandard.decompress(page), type=list[Entry])


def sort_key(path: str) -> str:
    """In this order, the numbered URIs of a page, such as `a.eml;2`, lie in one range."""
    return path + ";"
