"""Passages, and the state of the index that finds them."""

from msgspec import Struct

from kontextual.model.document import Locator
from kontextual.model.item import Permissions


class Passage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A piece of an asset, made to be embedded or shown to a model.

    `context` says what `text` is about: the title, the heading trail, a table's caption, a mail's
    sender and date. `link` opens the place. `id` changes only with the context and the text.
    Only an answer to a question has a `score`; higher is better.
    """

    id: str
    asset_id: str
    version: int
    uri: str
    link: str
    title: str | None
    media_type: str
    headings: tuple[str, ...]
    context: str
    text: str
    locator: Locator | None
    permissions: Permissions
    score: float | None = None


class IndexStatus(Struct, frozen=True, kw_only=True):
    """How far the index has come. `lag` counts the changes of the feed that it has yet to take.

    `model` is the embedding model that answers, and `next_model` one that is being built to
    replace it. `unembedded` counts the passages that the newer of the two has yet to see.
    """

    cursor: int
    lag: int
    passages: int
    model: str | None
    next_model: str | None
    unembedded: int


class Vectors(Struct, frozen=True):
    """One vector of unit length for each passage that was asked about, and what made them."""

    model: str
    dimension: int
    values: list[list[float]]
