"""Find the files that hold the same bytes, or the same text."""

import hashlib
from collections import defaultdict

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import extractions
from kontextual.ledger.queries.places import all_of, within
from kontextual.model.upkeep import Duplicates
from kontextual.model.uri import MEMBER


class _Text(Struct):
    text: str


def duplicates(db: Database, path: str | None) -> list[Duplicates]:
    """Largest waste first. The members of a container's spare copies are not counted again."""
    where, values = all_of(
        ("s.deleted IS NULL AND size > 0", []), within("s.uri", path) if path else None
    )
    by_bytes: dict[str, list[str]] = defaultdict(list)
    sizes: dict[str, int] = {}
    by_text: dict[bytes, list[str]] = defaultdict(list)
    spare: set[str] = set()
    for uri, verdict, summary, body, has_members in db.stream(
        f"""SELECT s.uri, verdict, summary, body, EXISTS (SELECT 1 FROM sources m
            WHERE m.uri > s.uri || '!/' AND m.uri < s.uri || '!0' AND m.deleted IS NULL)
        FROM sources s JOIN extractions e ON e.seq = s.extraction WHERE {where} ORDER BY s.uri""",
        *values,
    ):
        content = extractions.summary(0, summary)
        if uri.rpartition(MEMBER)[0] in spare:
            spare.add(uri)
            continue
        by_bytes[content.sha256].append(uri)
        if content.sha256 in sizes:
            spare.add(uri)
            continue
        sizes[content.sha256] = content.size
        # Two containers with the same text may well hold different members.
        if verdict == "succeeded" and not has_members and (digest := _text_digest(body)):
            by_text[digest].append(content.sha256)
    groups = [
        Duplicates("bytes", sizes[sha256] * (len(uris) - 1), tuple(uris))
        for sha256, uris in by_bytes.items()
        if len(uris) > 1
    ]
    for contents in (contents for contents in by_text.values() if len(contents) > 1):
        weights = [sizes[sha256] for sha256 in contents for _ in by_bytes[sha256]]
        uris = sorted(uri for sha256 in contents for uri in by_bytes[sha256])
        groups.append(Duplicates("text", sum(weights) - max(weights), tuple(uris)))
    return sorted(groups, key=lambda group: (-group.waste, group.uris))


def _text_digest(body: bytes) -> bytes | None:
    """Of its words, however they are spaced; None if it has none."""
    words = json.decode(extractions.unpack(body), type=_Text).text.split()
    return hashlib.sha256(" ".join(words).encode()).digest()[:16] if words else None
