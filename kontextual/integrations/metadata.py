"""Facts as flat values, which is all that some vector stores take."""

from msgspec import json

from kontextual.model.asset import Asset
from kontextual.model.passage import Passage

Flat = dict[str, str | int]


def of_asset(asset: Asset) -> Flat:
    document = asset.document
    return _flat(asset, title=document.title, media_type=document.media_type, version=asset.version)


def of_passage(passage: Passage) -> Flat:
    """LangChain embeds again whatever has other metadata, so the asset's version is left out."""
    places = {name: getattr(passage.locator, name, None) for name in ("page", "slide", "sheet")}
    facts = {name: getattr(passage, name) for name in ("link", "title", "media_type", "context")}
    return _flat(passage, **facts, **places)


def _flat(of: Asset | Passage, **facts: str | int | None) -> Flat:
    if (readers := of.permissions.readers) is not None:
        facts["readers"] = json.encode(readers).decode()
    known = {name: value for name, value in facts.items() if value}
    return {"asset_id": of.asset_id, "source": of.uri} | known
