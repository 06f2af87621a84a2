"""What an extractor gives when its work is to open a file for another extractor."""

from typing import Any

from msgspec import Struct


class Rendition(Struct, frozen=True):
    """The file in another form, such as decrypted or converted, to be read as its content tells.

    The document names the extractor that made the rendition, with `metadata` and the reader's own.
    `media_type` is what the document says it is, if not the rendition's type.
    """

    data: bytes
    media_type: str | None = None
    metadata: dict[str, Any] = {}
