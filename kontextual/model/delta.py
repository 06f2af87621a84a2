"""What a connector's `changes` gives."""

from collections.abc import Sequence

from msgspec import Struct

from kontextual.model.item import Gap, Item
from kontextual.model.progress import Cursor


class Delta(Struct, frozen=True, kw_only=True):
    """A bounded part of what has changed in a source, and the `cursor` from which to go on.

    `items` holds new and changed files, and a `Gap` for a folder that could not be looked at.
    `removed` holds the URIs of files that are gone, or of folders from which some are. They are
    listed again, and only what is then missing is deleted. `more`: further changes are waiting.
    """

    cursor: Cursor
    items: Sequence[Item | Gap] = ()
    removed: Sequence[str] = ()
    more: bool = False
