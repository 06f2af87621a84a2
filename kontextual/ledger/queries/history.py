"""All that is known of an asset beside its documents, as far as the caller may know it."""

from collections.abc import Iterator

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import assets, extractions, feed, sources
from kontextual.ledger.queries.access import may_read
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.model.asset import Change, History, Relationship
from kontextual.model.uri import MEMBER, resolve_link
from kontextual.rules.access import Caller, readable
from kontextual.rules.identity import Copy


def history(db: Database, seq: int, caller: Caller = None) -> History:
    events = tuple(feed.events_of(db, seq, caller))
    copies = readable(assets.place(db, seq)[0], caller)
    related = (
        *_links_to(db, seq, copies, caller),
        *_linked_from(db, seq, copies, events, caller),
        *_containment(db, copies),
    )
    return History(
        asset_id=events[-1].asset_id,
        deleted=events[-1].op == "delete",
        versions=assets.versions(db, seq, caller),
        events=events if caller is None else _telling(events),
        relationships=tuple(dict.fromkeys(related)),
    )


def _telling(events: tuple[Change, ...]) -> tuple[Change, ...]:
    """Without the records that changed nothing the caller sees, and so betray another copy."""
    seen = [None, *((event.version, event.uri) for event in events)]
    return tuple(e for e, before in zip(events, seen, strict=False) if (e.version, e.uri) != before)


def _targets(summary: bytes, copies: list[Copy]) -> set[str]:
    links = extractions.summary(0, summary).links
    return {uri for copy in copies for link in links if (uri := resolve_link(copy.uri, link))}


def _links_to(db: Database, seq: int, copies: list[Copy], caller: Caller) -> list[Relationship]:
    """A link still names the old path of a file that has moved, and that path knows its asset."""
    sql = "SELECT summary FROM assets a JOIN extractions e ON e.seq = extraction WHERE a.seq = ?"
    targets = list(_targets(db.value(sql, seq), copies))
    visible, values = ("TRUE", []) if caller is None else may_read("s.audience", caller)
    rows = db.query(
        f"""SELECT a.id, {"a.uri" if caller is None else "s.uri"}
        FROM sources s JOIN assets a ON a.seq = s.asset
        WHERE s.uri IN ? AND a.seq <> ? AND a.uri IS NOT NULL AND {visible} ORDER BY 2""",
        *(targets, seq, *values),
    )
    return [Relationship("links_to", *row) for row in rows]


def _linked_from(
    db: Database, seq: int, copies: list[Copy], events: tuple[Change, ...], caller: Caller
) -> Iterator[Relationship]:
    paths = [copy.uri for copy in copies] + [e.previous_uri for e in events if e.previous_uri]
    rows = db.query(
        """SELECT a.id, a.uri, a.copies, e.summary, l.target
        FROM links l JOIN sources s ON s.uri = l.target JOIN assets a ON a.seq = l.asset
        JOIN extractions e ON e.seq = a.extraction
        WHERE l.target IN ? AND s.asset = ? AND a.seq <> s.asset ORDER BY 2""",
        *(paths, seq),
    )
    for asset_id, _, encoded, summary, target in rows:
        theirs = readable(decode_copies(encoded), caller)
        if caller is None or target in _targets(summary, theirs):
            yield Relationship("linked_from", asset_id, theirs[0].uri)


def _containment(db: Database, copies: list[Copy]) -> Iterator[Relationship]:
    """A member has its container's readers, so whoever sees one may see the other."""
    for copy in copies:
        if copy.parent_id:
            yield Relationship("contained_in", copy.parent_id, copy.uri.rpartition(MEMBER)[0])
        for member in sources.members_of(db, copy.uri):
            is_copy = member.asset_id and member.audience is not None
            if is_copy and member.uri.rpartition(MEMBER)[0] == copy.uri:
                yield Relationship("contains", member.asset_id or "", member.uri)
