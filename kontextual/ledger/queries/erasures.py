"""Remove every trace of some files' content, and keep them from being taken again.

An erased asset keeps its id, one empty version and a deletion in the feed, so that consumers learn
of its end. The table `erasures` keeps the path, the content's digest, the actor and the time.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import zstandard
from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import catalog, extractions, jobs, pruning, sources, tallies, uploads
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.places import span
from kontextual.ledger.queries.sources import Record
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.document import NormalizedDocument
from kontextual.model.extraction import Extraction
from kontextual.model.item import Item, Permissions
from kontextual.model.job import moment
from kontextual.model.uri import MEMBER, to_path
from kontextual.rules.identity import Copy
from kontextual.rules.transitions import UNFINISHED

UNSCRUBBED = "erasures not yet scrubbed"  # A counter, so that a kill cannot lose that last step.
_NOTHING = hashlib.sha256().hexdigest()


@dataclass
class Traces:
    """`files` are the rows that were named, and `inside` those of their members at any time.

    `assets` gives the number and id of each that they ever were, `former` the paths at which the
    deleted ones among those lay, and `copies` the paths of other assets with the same content.
    `uploads` are those of the files that were sent to the server, and go too.
    `earlier` has the paths that the files had before, where no file is now.
    """

    files: list[Record]
    inside: list[Record]
    assets: dict[int, str]
    versions: int
    former: list[str]
    copies: list[str]
    uploads: list[str]
    earlier: set[str]


def trace(db: Database, uris: list[str], asset: int | None) -> Traces:
    """The members at an earlier path are the file's too, and may lead to further paths."""
    traces = _trace(db, uris, asset, set())
    while more := _earlier_paths(db, traces) - traces.earlier:
        traces = _trace(db, uris, asset, traces.earlier | more)
    return traces


def _earlier_paths(db: Database, traces: Traces) -> set[str]:
    named = {file.uri for file in traces.files}
    # A file that was always bad has no asset, so only `moved_to` tells where it came from.
    rows = db.query(
        """SELECT uri FROM sources WHERE deleted IS NOT NULL
        AND (asset IN ? OR asset IS NULL AND moved_to IN ?)""",
        *(list(traces.assets), [*named, *traces.earlier]),
    )
    # Jobs keep the paths from before their source was moved.
    rows += db.query("SELECT uri FROM jobs WHERE asset_id IN ?", list(traces.assets.values()))
    paths = {uri for (uri,) in rows if MEMBER not in uri} - named
    return paths - {row[0] for row in sources.tokens(db, list(paths))}


def _trace(db: Database, uris: list[str], asset: int | None, earlier: set[str]) -> Traces:
    files = list(sources.records(db, uris).values())
    in_span = "s.uri >= ? AND s.uri < ?"
    containers = [*(file.uri for file in files), *sorted(earlier)]
    inside = [m for uri in containers for m in sources.select(db, in_span, *span(uri + MEMBER))]
    # A member that is one copy of an asset leaves it, and the asset lives on with the others.
    leaving = {record.uri for record in files + inside}
    sql = "SELECT seq, id, copies FROM assets WHERE id IN ? OR seq = ?"
    rows = db.query(sql, [r.asset_id for r in files + inside if r.asset_id], asset or 0)
    kept = {
        seq: [c.uri for c in catalog.decode_copies(e) if c.uri not in leaving] for seq, _, e in rows
    }
    assets = {seq: asset_id for seq, asset_id, _ in rows if not kept[seq]}
    copies = {uri for uris in kept.values() for uri in uris}
    # A file that was renamed has left a deleted asset with its content at the old path.
    own = [record.extraction for record in files + inside if record.extraction]
    contents, former = set[int](), set[str]()
    while contents != (grown := _contents(db, own, list(assets))):
        contents = grown
        for seq, asset_id, uri, last, place in db.query(
            """SELECT a.seq, id, uri, extraction, c.copies FROM assets a
            JOIN changes c ON c.seq = a.change
            WHERE a.seq IN (SELECT asset FROM versions WHERE extraction IN ?)""",
            list(contents),
        ):
            path = catalog.decode_copies(place)[0].uri
            # One that only began as the same form, and then went its own way, is another file.
            if seq not in assets and not uri and last in contents:
                assets[seq] = asset_id
                former.add(path)
            elif seq not in assets and seq not in kept:
                copies.add(path)
    sql = "SELECT uri FROM sources WHERE extraction IN ? AND deleted IS NULL"
    copies.update(uri for (uri,) in db.query(sql, list(contents)) if uri not in leaving)
    versions = db.value("SELECT count(*) FROM versions WHERE asset IN ?", list(assets))
    elsewhere = sorted(former), sorted(copies - former)
    return Traces(files, inside, assets, versions, *elsewhere, uploads.among(db, uris), earlier)


def _contents(db: Database, own: list[int], assets: list[int]) -> set[int]:
    """Every extraction of the same bytes as one of these, or as a version of these assets."""
    sql = """SELECT summary FROM extractions WHERE size > 0
        AND (seq IN (SELECT extraction FROM versions WHERE asset IN ?) OR seq IN ?)"""
    held = [extractions.summary(0, summary) for (summary,) in db.query(sql, assets, own)]
    twins = extractions.by_content(db, [(content.size, content.sha256) for content in held])
    return {twin.seq for content in held for twin in twins[content.sha256] if twin.seq}


def erase(db: Database, job: Parent, traces: Traces) -> None:
    """Within the caller's transaction, while no job is under way."""
    actor, live = job.request.actor, [file for file in traces.files if file.deleted is None]
    # A file that is gone or has turned bad may come back as its asset last had it.
    sql = """SELECT DISTINCT s.uri, summary FROM sources s LEFT JOIN assets a ON a.seq = s.asset
        JOIN extractions e ON e.seq = s.extraction OR e.seq = a.extraction WHERE s.seq IN ?"""
    rows = db.query(sql, [file.seq for file in traces.files])
    digests = {(uri, extractions.summary(0, summary).sha256) for uri, summary in rows}
    digests |= {(file.uri, "") for file in traces.files if file.uri not in dict(digests)}
    db.insert("erasures", [(*erased, actor, db.now) for erased in sorted(digests)])
    catalog.publish(db, job, job.job_id, [], {file.uri: None for file in live}, str)
    _leave_tombstones(db, job, traces)
    db.query("DELETE FROM sources WHERE seq IN ?", [member.seq for member in traces.inside])
    db.query(
        """UPDATE sources SET verdict = 'skipped', problem = NULL, diagnostics = ?,
        recipe = 'final', extraction = NULL, job_id = ? WHERE seq IN ?""",
        *(json.encode([reason(actor, db.now)]), job.job_id, [file.seq for file in traces.files]),
    )
    staying = [file.uri for file in live if file.uri not in traces.uploads]
    db.query("UPDATE sources SET deleted = NULL WHERE uri IN ?", staying)
    tallies.change(db, [(uri, "skipped") for uri in staying if MEMBER not in uri])
    uris = [file.uri for file in traces.files]
    _clear_containers(db, uris)
    # A listed member's job names it, and may quote it.
    spans = [span(uri + MEMBER) for uri in (*uris, *traces.earlier)]
    db.each("DELETE FROM jobs WHERE uri >= ? AND uri < ?", spans)
    db.query("DELETE FROM jobs WHERE uri IN ?", [uri for uri in uris if MEMBER in uri])
    _clear_jobs(db, {uri.partition(MEMBER)[0] for uri in uris}, traces.earlier)
    db.query(
        """UPDATE sources SET verdict = 'skipped', problem = NULL, diagnostics = NULL
        WHERE uri IN ? AND problem IS NOT NULL""",
        list(traces.earlier),
    )
    pruning.drop_unreferenced(db)
    db.count(UNSCRUBBED, 1)


def reason(actor: str, time: float) -> Diagnostic:
    message = f"It was erased by {actor} on {moment(time):%Y-%m-%d %H:%M:%S} UTC."
    return diagnose("source.erased", message, "It is taken again if its content changes.", "info")


def barred(db: Database, uris: list[str]) -> dict[str, dict[str, Diagnostic]]:
    """For each of these files that has any: the erased contents, its own or a member's, and why."""
    found: dict[str, dict[str, Diagnostic]] = defaultdict(dict)
    wanted = set(uris)
    for uri, sha256, actor, time in db.query("SELECT * FROM erasures WHERE sha256 <> ''"):
        if (file := uri.partition(MEMBER)[0]) in wanted:
            found[file][sha256] = reason(actor, time)
    return found


def without(extraction: Extraction, erased: dict[str, Diagnostic]) -> Extraction:
    """The result with the reason in the place of each erased content, at any depth."""
    if why := erased.get(extraction.sha256):
        return Extraction("skipped", "final", diagnostics=(why,))
    members = tuple(
        replace(m, extraction=without(m.extraction, erased)) for m in extraction.members
    )
    return extraction if members == extraction.members else replace(extraction, members=members)


def _leave_tombstones(db: Database, job: Parent, traces: Traces) -> None:
    seqs = list(traces.assets)
    sql = "SELECT a.seq, a.version, c.copies FROM assets a JOIN changes c ON c.seq = a.change"
    rows = db.query(f"{sql} WHERE a.seq IN ? ORDER BY a.seq", seqs)
    for table in ("versions", "changes", "links"):
        db.query(f"DELETE FROM {table} WHERE asset IN ?", seqs)
    blank, named = _blank(), {file.uri for file in traces.files}
    extractions.store(db, [blank])
    batch = catalog.new_batch(db, job, jobs.new_ids(1)[0], len(rows))
    for cursor, (seq, version, copies) in zip(db.numbers("changes", len(rows)), rows, strict=True):
        # A member's name, such as a mail's subject, is a part of its container's content.
        uri = catalog.decode_copies(copies)[0].uri
        uri = uri if uri in named or MEMBER not in uri else uri.partition(MEMBER)[0] + MEMBER
        place = json.encode([Copy(uri, Permissions(), None, 0)])
        db.insert("versions", [(seq, version, blank.seq, batch, "", None, None)])
        db.insert(
            "changes", [(cursor, seq, "delete", "asset.erase", version, 0, place, None, batch)]
        )
        sql = (
            "UPDATE assets SET extraction = ?, stale = 0, change = ?, media_type = ? WHERE seq = ?"
        )
        db.query(sql, blank.seq, cursor, blank.media_type, seq)
    former = "WHERE asset IN ? AND deleted IS NOT NULL"
    db.query(f"DELETE FROM sources {former} AND member = 1 AND NOT uri IN ?", seqs, list(named))
    db.query(f"UPDATE sources SET diagnostics = NULL {former} AND problem IS NULL", seqs)


def _blank() -> Extraction:
    facts = {
        "media_type": "application/x-erased",
        "text": "",
        "depth": "metadata",
        "confidence": 0.0,
        "source": {"sha256": _NOTHING, "size": 0},
        "extractor": {"name": "erased", "version": "1"},
        "unsupported": [{"kind": "file", "code": "source.erased", "message": "It was erased."}],
    }
    encoded = json.encode(json.decode(json.encode(facts), type=NormalizedDocument))
    digest, body = hashlib.sha256(encoded).hexdigest()[:32], zstandard.compress(encoded)
    return Extraction(
        *("succeeded", "again", _NOTHING, 0, "application/x-erased", (), digest, body),
        extractor=("erased", "1"),
    )


def _clear_containers(db: Database, uris: list[str]) -> None:
    """What a container gave names its members' results, and must not stand in for a new reading."""
    above = [
        uri[:found] for uri in uris for found in range(len(uri)) if uri.startswith(MEMBER, found)
    ]
    rows = db.query(
        """SELECT seq, summary FROM extractions WHERE seq IN (
        SELECT v.extraction FROM sources s JOIN versions v ON v.asset = s.asset WHERE s.uri IN ?
        UNION SELECT extraction FROM sources WHERE uri IN ?)""",
        *(above, above),
    )
    bare = [
        (json.encode(replace(extractions.summary(0, s), members=(), seq=None)), seq)
        for seq, s in rows
    ]
    db.update("extractions", "summary", bare, "reusable = 0")


def _clear_jobs(db: Database, named: set[str], earlier: set[str]) -> None:
    """A diagnostic may quote the file that it is about."""
    files = named | earlier
    for uri in files:
        # An unfinished job at an earlier path is for a new file there.
        spared = [] if uri in named else UNFINISHED
        sql = "UPDATE jobs SET input = ?, result = NULL WHERE uri = ? AND NOT state IN ?"
        db.query(sql, json.encode(Item(uri, "", 0)), uri, spared)
    for (digest,) in db.query("SELECT digest FROM listings"):
        page = sources.load_page(db, digest)
        others = [(uri, verdict, () if uri in files else why) for uri, verdict, why in page.others]
        if others != page.others:
            _, content = sources.pack_page(replace(page, others=others))
            db.query("UPDATE listings SET content = ? WHERE digest = ?", content, digest)
    openings = tuple(f"{to_path(uri)}: " for uri in files)
    for job in jobs.parents(db, "kind = 'flow'"):
        kept = [d for d in job.summary.diagnostics if not d.message.startswith(openings)]
        if kept != job.summary.diagnostics:
            job.summary.diagnostics = kept
            jobs.save(db, job)
