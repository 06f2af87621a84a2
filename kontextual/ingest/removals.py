"""Decide what becomes of the files that a scan found missing: moved, deleted or held."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from kontextual.ingest.scan import Missing
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import catalog, children, roots, sources
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.extraction import Reading
from kontextual.model.uri import is_within, to_path
from kontextual.rules import deletions

HELD = "source.deletions_held"


@dataclass
class Removals:
    """`gone` gives each file to delete, with where it went if it moved."""

    gone: dict[str, str | None] = field(default_factory=dict)
    newly_held: list[str] = field(default_factory=list)
    held: int = 0
    warnings: list[Diagnostic] = field(default_factory=list)


def decide(
    db: Database, job: Parent, scans: Sequence[Missing], waiting: Sequence[Reading]
) -> Removals:
    """Within the transaction that ends the job. `waiting` is read and not yet published."""
    removals = Removals()
    missing = [uri for scan in scans for uri in scan.files]
    places = _new_places(db, job, missing, waiting) if missing else {}
    lost = _would_be_lost(db, missing, places) if missing else set()
    for scan in scans:
        root = roots.get(db, scan.root)
        assert root, "the listing has stored it"
        unmounted = [
            mount
            for mount in root.mounts
            if mount not in scan.mounts and any(is_within(uri, mount) for uri in scan.files)
        ]
        earlier, new, why = [uri for uri in scan.held if uri not in places], list[str](), ""
        if job.request.options.allow_deletes:
            earlier = []
        elif scan.files:
            new, why = deletions.hold(
                [uri for uri in scan.files if uri in lost and uri not in scan.held],
                known=(root.files_before or 0) - len(earlier),
                root_is_empty=scan.root_is_empty,
                lost_mounts=unmounted,
            )
        if held := {*earlier, *new}:
            cause = f"because {why}" if new else "by an earlier scan, and still are"
            message = f"{len(held):,} deletions in {to_path(root.uri)} were held {cause}."
            hint = "If those files are really gone, run again with --allow-deletes."
            removals.warnings.append(diagnose(HELD, message, hint, "warning"))
        removals.held += len(held)
        removals.newly_held += new
        removals.gone |= {uri: places.get(uri) for uri in sorted(set(scan.files) - held)}
        mounts = tuple(mount for mount in root.mounts if held or mount not in unmounted)
        roots.save(db, replace(root, mounts=mounts, files_before=None))
    sources.set_held(db, removals.newly_held, db.now)
    return removals


def _would_be_lost(db: Database, missing: list[str], places: dict[str, str]) -> set[str]:
    """Those whose asset would end with them. A file without one, or a spare copy, is no loss."""
    gone, lost = set(missing), set[str]()
    for copies in catalog.copies_of(db, missing):
        # An asset that moved lives on, in one copy at least.
        if gone.issuperset(copies) and places.keys().isdisjoint(copies):
            lost.update(copies)
    return lost


def _new_places(
    db: Database, job: Parent, missing: list[str], waiting: Sequence[Reading]
) -> dict[str, str]:
    """For each missing file whose content this job found at another path, that path."""
    arrivals: dict[str, list[str]] = defaultdict(list)
    # A job that runs again may have seen a file arrive that has since gone.
    published = list(set(children.arrivals(db, job.seq)).difference(missing))
    for uri, content in catalog.content_of(db, published).items():
        arrivals[content.sha256].append(uri)
    for reading in waiting:
        arrivals[reading.sha256].append(reading.item.uri)
    for uris in arrivals.values():
        uris.sort(reverse=True)
    departures = sorted(catalog.content_of(db, missing).items())
    return {uri: arrivals[c.sha256].pop() for uri, c in departures if arrivals.get(c.sha256)}
