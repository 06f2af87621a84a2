"""Who may read each copy of an asset.

A row of `sources` has an `audience` just while it is a copy of its asset. That number stands for
its list of readers, and the table `audiences` gives the principals in each list.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from msgspec import json

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries.places import Condition
from kontextual.rules.access import Caller

UNKNOWN = 0  # The audience of a copy whose readers are not known. It has no principals.
Readers = tuple[str, ...] | None


@lru_cache(maxsize=4096)
def audience_of(readers: Readers) -> int:
    if readers is None:
        return UNKNOWN
    return int.from_bytes(hashlib.sha256(json.encode(sorted(readers))).digest()[:8]) >> 1


def note_audiences(db: Database, lists: Iterable[Readers]) -> None:
    rows = [(who, audience_of(readers)) for readers in set(lists) for who in readers or ()]
    db.each("INSERT INTO audiences VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def may_read(audience: str, caller: Caller) -> Condition:
    """The row of `sources` with this column is a copy of its asset that the caller may read."""
    if caller is None:
        return f"{audience} IS NOT NULL", []
    return f"{audience} IN (SELECT audience FROM audiences WHERE principal IN ?)", [sorted(caller)]
