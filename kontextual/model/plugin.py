"""What plugins say about themselves, and what connectors list."""

from msgspec import Struct

from kontextual.model.document import Depth


class ExtractorInfo(Struct, frozen=True, kw_only=True):
    """An extractor's name and what it reads. A new `version` re-extracts the files it has read.

    Of several extractors for one file, the highest `priority` wins, then a third party's.
    """

    name: str
    version: str
    media_types: tuple[str, ...]
    extensions: tuple[str, ...] = ()
    depth: Depth = "text"
    priority: int = 0
