"""The tables of the sql sink."""

from typing import Any

import msgspec
from sqlalchemy import JSON, Boolean, Integer, Text

from kontextual import Asset, Publication, to_chunks
from kontextual_plugins.sinks.database import KEY, Tables


class DocumentTables(Tables):
    def __init__(self, prefix: str, max_chars: int) -> None:
        super().__init__(prefix)
        self._max_chars = max_chars
        place = {"uri": Text, "permissions": JSON, "sources": JSON, "text": Text}
        self.content = self.table(
            "documents",
            "asset_id",
            version=Integer,
            parent_id=KEY,
            stale=Boolean,
            media_type=Text,
            title=Text,
            **place,
            provenance=JSON,
            document=JSON,
        )
        self._chunks = self.table(
            "chunks", "id", asset_id=KEY, position=Integer, **place, headings=JSON, locator=JSON
        )

    def replace(self, publication: Publication, ids: list[str], assets: list[Asset]) -> None:
        self.delete(self._chunks, ids)
        self.delete(self.content, ids)
        self.insert(self.content, map(_document_row, assets))
        chunks = (
            msgspec.structs.asdict(chunk) | {"position": position}
            for asset in assets
            for position, chunk in enumerate(to_chunks(asset, self._max_chars))
        )
        self.insert(self._chunks, chunks)


def _document_row(asset: Asset) -> dict[str, Any]:
    shown = {name: getattr(asset.document, name) for name in ("media_type", "title", "text")}
    return msgspec.structs.asdict(asset) | shown
