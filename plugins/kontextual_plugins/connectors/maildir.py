"""A Maildir is a folder with `new`, `cur` and `tmp`, which hold a file for each message."""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from kontextual import Item

_PARTS = ("cur", "new", "tmp")
_is_message = re.compile(r"\d{9,}\.").match  # Its name begins with the time of its delivery.


def part(folder: str) -> str | None:
    """Which of a Maildir's three folders this is, if any."""
    above, name = os.path.split(folder)
    return name if name in _PARTS and _is_maildir(above) else None


def is_subfolder(folder: str) -> bool:
    above, name = os.path.split(folder)
    return name.startswith(".") and _is_maildir(folder) and _is_maildir(above)


def as_listed(item: Item, path: str) -> Iterator[Item]:
    """The file, as a mail if it is a message; nothing for one that is still being delivered."""
    folder, name = os.path.split(path)
    found = part(folder) if _is_message(name) else None
    if found != "tmp":
        yield replace(item, media_type="message/rfc822") if found else item


def _is_maildir(folder: str) -> bool:
    # Copies and archives often leave out the empty `tmp`.
    return all(os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new"))
