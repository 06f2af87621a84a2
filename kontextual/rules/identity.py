"""Which asset each file belongs to.

One procedure serves both policies. Files whose content changed first leave their assets. Under
`content-digest` they then join any asset that holds their content, which makes moves, swaps and
copies. What is left takes its old asset back as a new version, or starts a new asset.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from kontextual.model.asset import Operation
from kontextual.model.extraction import Extraction
from kontextual.model.item import Permissions
from kontextual.model.options import Identity
from kontextual.model.uri import caseless
from kontextual.rules.readers import narrowed

# In a Maildir, a message goes from new/ to cur/ when it is seen, and has its flags in its name.
_MAILDIR = re.compile(r"(.*/)(?:new|cur)/(\d{9,}\.[^/]+?)(?:%(?:3A|3B|21)2%2C[A-Za-z]*)?")


class Sighting(Struct, gc=False):
    """What a file or member held when it was read."""

    uri: str
    permissions: Permissions
    extraction: Extraction
    container: str | None = None


class Copy(Struct, frozen=True, gc=False):
    """A source reference, with the job that added it: copies are ordered oldest first."""

    uri: str
    permissions: Permissions
    parent_id: str | None
    since: int


class Holding(Struct, gc=False):
    """An asset's current state. With no `copies` it is deleted."""

    asset_id: str
    extraction: Extraction
    copies: dict[str, Copy]
    version: int = 0
    stale: bool = False


class Revision(Struct, frozen=True, gc=False):
    """An asset before and after, and what the feed calls the difference."""

    before: Holding | None
    after: Holding
    op: Operation
    event: str


def first_choice_id(policy: Identity, sighting: Sighting) -> str:
    """A new asset's id, unless it is taken. A rebuilt workspace thus gives the same ids."""
    found = sighting.extraction
    return _id(sighting.uri if policy == "source-location" else found.sha256 + found.media_type)


def message_name(uri: str) -> str | None:
    """For a message in a Maildir, the part of its URI that stays."""
    found = _MAILDIR.fullmatch(uri) if "/cur/" in uri or "/new/" in uri else None
    return found[1] + found[2] if found else None


def lasting_name(uri: str) -> str | None:
    """What stays of a URI in the renames that are moves under any policy.

    Those are a Maildir's, and on Windows a change of letter case.
    """
    return message_name(uri) or caseless(uri)


def is_same_file(uri: str, other: str) -> bool:
    return (lasting_name(uri) or uri) == lasting_name(other)


def _id(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:32]


class Resolution:
    """The assets after `sightings` were made and the files in `gone` went away.

    `owners` gives the asset that each URI last belonged to. `assets` holds those, any that have
    a sighting's content, and any that have its first choice of id. `job` numbers the job.
    """

    def __init__(
        self,
        policy: Identity,
        sightings: Sequence[Sighting],
        gone: Sequence[str],
        owners: Mapping[str, str],
        assets: Mapping[str, Holding],
        job: int,
    ) -> None:
        self.owners = dict(owners)
        self.moves: dict[str, str] = {}  # new URI to old
        self._policy = policy
        self._job = job
        self._before = assets
        self._assets = {
            key: Holding(key, held.extraction, dict(held.copies), held.version, held.stale)
            for key, held in assets.items()
        }
        self._by_content: dict[str, dict[str, Holding]] = defaultdict(dict)
        for asset in self._assets.values():
            self._by_content[asset.extraction.sha256][asset.asset_id] = asset
        self._vacated: dict[str, dict[str, Copy]] = defaultdict(dict)
        self._resolve(sightings, gone)

    def _resolve(self, sightings: Sequence[Sighting], gone: Sequence[str]) -> None:
        renamed: dict[str | None, Holding] = {}
        for uri in gone:
            if (left := self._leave(uri)) and (name := lasting_name(uri)):
                renamed[name] = left
        homeless = []
        for sighting in sightings:
            asset = self._leave(sighting.uri)
            if sighting.extraction.verdict != "succeeded":
                continue
            if not asset and renamed and (asset := renamed.pop(lasting_name(sighting.uri), None)):
                # 0.1.0 may have read the same bytes as another type.
                is_same = asset.extraction.sha256 == sighting.extraction.sha256
            else:
                is_same = bool(asset and _same_content(asset, sighting))
            if asset and is_same:
                self._join(asset, sighting)
            else:
                homeless.append(sighting)
        novel = [sighting for sighting in homeless if not self._join_by_content(sighting)]
        # Files edited in place choose first, so that a new copy of one does not take its asset.
        for sighting in sorted(novel, key=lambda s: self._left(s.uri) is None):
            if not self._join_by_content(sighting):
                self._join(self._own_asset(sighting) or self._new_asset(sighting), sighting)
        for sighting in sightings:
            if sighting.extraction.verdict != "succeeded":
                self._keep_stale(sighting)
            if sighting.container:
                self._name_parent(sighting.uri, self.owners.get(sighting.container))

    def revisions(self) -> list[Revision]:
        """Every asset whose line in the export changed. Deletions come last."""
        revisions = []
        for key, after in self._assets.items():
            before = self._before.get(key)
            if len(after.copies) > 1:
                ordered = sorted(after.copies.values(), key=lambda copy: (copy.since, copy.uri))
                after.copies = {copy.uri: copy for copy in ordered}
            if not before or before.extraction.document_hash != after.extraction.document_hash:
                after.version += 1
            else:
                after.extraction = before.extraction
            if described := _describe(before, after):
                revisions.append(Revision(before, after, *described))
        return sorted(revisions, key=lambda revision: revision.op == "delete")

    def asset_at(self, uri: str) -> Holding | None:
        asset = self._assets.get(self.owners.get(uri, ""))
        return asset if asset and uri in asset.copies else None

    def _leave(self, uri: str) -> Holding | None:
        if asset := self.asset_at(uri):
            self._vacated[asset.asset_id][uri] = asset.copies.pop(uri)
        return asset

    def _left(self, uri: str) -> Holding | None:
        """The asset that this URI belonged to until now."""
        before = self._before.get(self.owners.get(uri, ""))
        return self._assets[before.asset_id] if before and uri in before.copies else None

    def _join(self, asset: Holding, sighting: Sighting) -> None:
        uri, since = sighting.uri, self._job
        if vacated := self._vacated.get(asset.asset_id):
            place = vacated.pop(uri if uri in vacated else next(iter(vacated)))
            since = place.since
            if place.uri != uri:
                self.moves[uri] = place.uri
        if asset.stale:  # Its other copy no longer holds this content.
            asset.copies.clear()
        asset.copies[uri] = Copy(uri, sighting.permissions, None, since)
        self._by_content[sighting.extraction.sha256][asset.asset_id] = asset
        asset.extraction, asset.stale = sighting.extraction, False
        self.owners[uri] = asset.asset_id

    def _join_by_content(self, sighting: Sighting) -> bool:
        if self._policy != "content-digest":
            return False
        best: tuple[int, Holding] | None = None
        for asset in self._by_content[sighting.extraction.sha256].values():
            rank = self._claim(asset, sighting)
            if rank and (not best or rank > best[0]):
                best = rank, asset
        if best:
            self._join(best[1], sighting)
        return best is not None

    def _claim(self, asset: Holding, sighting: Sighting) -> int:
        """How strong the asset's claim on the file is; 0 for none."""
        vacated = bool(self._vacated.get(asset.asset_id))
        if not _same_content(asset, sighting):  # Perhaps it was renamed to another type.
            same_bytes = asset.extraction.sha256 == sighting.extraction.sha256
            return 2 if same_bytes and vacated and not asset.copies else 0
        if vacated or asset.copies:
            return 4 if vacated else 3
        return 0 if self._left(sighting.uri) else 1  # An edit does not revive a deleted asset.

    def _own_asset(self, sighting: Sighting) -> Holding | None:
        """The asset that was this path's, unless it lives on elsewhere."""
        before = self._before.get(self.owners.get(sighting.uri, ""))
        if not before or (before.copies and sighting.uri not in before.copies):
            return None
        asset = self._assets[before.asset_id]
        return None if asset.copies else asset

    def _new_asset(self, sighting: Sighting) -> Holding:
        asset_id = first_choice_id(self._policy, sighting)
        if asset_id in self._assets:
            asset_id = _id(f"{asset_id} {sighting.uri} {self._job}")
        asset = self._assets[asset_id] = Holding(asset_id, sighting.extraction, {})
        return asset

    def _keep_stale(self, sighting: Sighting) -> None:
        """A file that turned bad keeps its asset, unless a good copy carries that on."""
        asset = self._left(sighting.uri)
        if asset and not asset.copies:
            old = self._before[asset.asset_id].copies[sighting.uri]
            permissions = narrowed(sighting.permissions, old.permissions)
            asset.copies[sighting.uri] = Copy(sighting.uri, permissions, None, old.since)
            asset.stale = True

    def _name_parent(self, uri: str, parent_id: str | None) -> None:
        if asset := self.asset_at(uri):
            copy = asset.copies[uri]
            asset.copies[uri] = Copy(uri, copy.permissions, parent_id, copy.since)


def _same_content(asset: Holding, sighting: Sighting) -> bool:
    held, found = asset.extraction, sighting.extraction
    return held.sha256 == found.sha256 and held.media_type == found.media_type


def _describe(before: Holding | None, after: Holding) -> tuple[Operation, str] | None:
    if not before:
        return "upsert", "asset.ingest.create"
    if not after.copies:
        return ("delete", "asset.delete") if before.copies else None
    if after.version != before.version:
        return "upsert", "asset.ingest.update"
    if not before.copies:
        return "upsert", "asset.restore"
    if after.stale != before.stale:
        return "upsert", "asset.stale" if after.stale else "asset.restore"
    if after.copies == before.copies:
        return None
    old, new = ([(c.permissions, c.parent_id) for c in h.copies.values()] for h in (before, after))
    return ("move", "asset.move") if old == new else ("upsert", "asset.sources.update")
