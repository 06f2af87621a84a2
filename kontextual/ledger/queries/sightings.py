"""All that a batch of readings has seen: files, their members, and the members that they lost."""

from collections.abc import Mapping, Sequence

from msgspec import json

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import members, sources
from kontextual.ledger.queries.members import LOST, Known
from kontextual.model.diagnostic import diagnose
from kontextual.model.extraction import Extraction, Reading
from kontextual.model.item import Item, Permissions
from kontextual.model.uri import MEMBER, member_path
from kontextual.rules.identity import Copy, Sighting
from kontextual.rules.numbering import Marks, member_uris

_DAMAGED = diagnose("extraction.corrupt", "Its container is cut short or damaged, and has lost it.")
_copies = json.Decoder(list[Copy])


class Sightings:
    """`all` has each container before what it holds. `records` has their rows and the `gone`.

    `containers` gives the asset of each listed container that an earlier batch has published.
    """

    def __init__(
        self, db: Database, readings: Sequence[Reading], gone: Mapping[str, str | None]
    ) -> None:
        self._db = db
        self.all: list[Sighting] = []
        self.items: dict[str, Item] = {}
        self.gone = dict(gone)
        self.containers: dict[str, str] = {}
        rights = self._rights_of_containers(readings)
        for reading in sorted(readings, key=lambda reading: reading.item.uri):
            item, container = reading.item, reading.item.uri.rpartition(MEMBER)[0]
            if container and (container in gone or container not in rights):
                continue  # It has gone with its container since it was listed.
            assert reading.extraction
            self.items[item.uri] = item
            permissions = rights[container] if container else item.permissions
            seen = Sighting(item.uri, permissions, reading.extraction, container or None)
            self.all.append(seen)
            if seen.extraction.members:
                self._add_members(seen, members.known_in(db, item.uri))
        self.records = sources.records(db, [seen.uri for seen in self.all] + list(gone))
        self._add_former_members({r.item.uri: r.listing.dropped for r in readings if r.listing})

    def _rights_of_containers(self, readings: Sequence[Reading]) -> dict[str, Permissions]:
        """A listed member has the permissions that its container has now."""
        rights = {r.item.uri: r.item.permissions for r in readings if r.listing}
        wanted = {r.item.uri.rpartition(MEMBER)[0] for r in readings} - {"", *rights}
        sql = """SELECT s.uri, a.id, copies FROM sources s JOIN assets a ON a.seq = s.asset
            WHERE s.uri IN ? AND audience IS NOT NULL"""
        for uri, asset_id, copies in self._db.query(sql, list(wanted)) if wanted else ():
            self.containers[uri] = asset_id
            rights[uri] = next(c.permissions for c in _copies.decode(copies) if c.uri == uri)
        return rights

    def _add_members(self, whole: Sighting, known: Known) -> None:
        held, prefix = whole.extraction.members, whole.uri + MEMBER
        named = [(prefix + member_path(m.name), Marks((m.extraction.sha256,))) for m in held]
        for uri, member in zip(member_uris(named, known.former), held, strict=True):
            self.all.append(Sighting(uri, whole.permissions, member.extraction, whole.uri))
            if member.extraction.members:
                self._add_members(self.all[-1], known)

    def _add_former_members(self, dropped: Mapping[str, list[str]]) -> None:
        """Members go when their container drops them or goes, and turn stale when it turns bad.

        Of a listed container, those that it has not `dropped` stay as they are.
        """
        db, seen = self._db, {sighting.uri: sighting for sighting in self.all}
        for uri in [uri for uri in [*self.items, *self.gone] if uri in self.records]:
            former = (
                list(sources.records(db, dropped[uri]).values())
                if uri in dropped
                else sources.members_of(db, uri)
            )
            for member in sorted(former, key=lambda member: member.uri):
                if member.uri in seen:
                    continue
                self.records[member.uri] = member
                above = seen.get(member.uri.rpartition(MEMBER)[0])
                if above and (loss := _loss(above.extraction)):
                    seen[member.uri] = Sighting(member.uri, above.permissions, loss, above.uri)
                    self.all.append(seen[member.uri])
                else:
                    self.gone[member.uri] = None


def _loss(container: Extraction) -> Extraction | None:
    """Why a member that the container no longer gives is kept; None if it was removed."""
    if container.verdict != "succeeded":
        return Extraction(container.verdict, LOST, diagnostics=container.diagnostics)
    return Extraction("failed", LOST, diagnostics=(_DAMAGED,)) if container.is_damaged else None
