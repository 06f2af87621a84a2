"""What the ledger knows of each path, of each root, and of what a scan found unchanged."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import zstandard
from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.extraction import Verdict
from kontextual.model.options import Options
from kontextual.model.uri import MEMBER, as_folder

_LIVE_FILE = "deleted IS NULL AND member = 0"
_diagnostics = json.Decoder(tuple[Diagnostic, ...])


class Root(Struct, frozen=True):
    """A source as it was last ingested, and the mount points that were seen in it."""

    uri: str
    options: Options
    mounts: tuple[str, ...] = ()


class Record(Struct, frozen=True, gc=False):
    """A path's row. `asset_id` is the asset that it last belonged to."""

    seq: int
    uri: str
    token: str
    recipe: str
    verdict: Verdict
    encoded_diagnostics: bytes | None
    extraction: int | None
    job_id: str
    deleted: float | None
    moved_to: str | None
    asset_id: str | None

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return decode_diagnostics(self.encoded_diagnostics)


class Page(Struct):
    """Files that a scan found unchanged: the rows of good ones, and the others in full."""

    good: list[int] = []
    others: list[tuple[str, Verdict, tuple[Diagnostic, ...]]] = []


def decode_diagnostics(encoded: bytes | None) -> tuple[Diagnostic, ...]:
    return _diagnostics.decode(encoded) if encoded else ()


def span(prefix: str) -> tuple[str, str]:
    """The bounds of all URIs that begin with a prefix ending in a slash."""
    return prefix, prefix[:-1] + "0"


def tokens(db: Database, uris: list[str]) -> list[Row]:
    """For each known, live file: URI, number, token, recipe, verdict and diagnostics."""
    return db.query(
        f"""SELECT uri, seq, token, recipe, verdict, diagnostics
        FROM {db.listed("text")} CROSS JOIN sources WHERE uri = value AND deleted IS NULL""",
        uris,
    )


def files_within(db: Database, scopes: Iterable[str]) -> Iterator[Row]:
    """The number and URI of each live file that is, or lies under, one of the scopes."""
    for scope in scopes:
        sql = f"SELECT seq, uri FROM sources WHERE uri >= ? AND uri < ? AND {_LIVE_FILE}"
        start, end = span(as_folder(scope))
        yield from db.query(f"SELECT seq, uri FROM sources WHERE uri = ? AND {_LIVE_FILE}", scope)
        while rows := db.query(sql + " ORDER BY uri LIMIT 5000", start, end):
            yield from rows
            start = rows[-1][1] + " "


def count_within(db: Database, root: str, most: int = 2**62) -> int:
    sql = f"""SELECT count(*) FROM (SELECT 1 FROM sources
        WHERE uri >= ? AND uri < ? AND {_LIVE_FILE} LIMIT ?) AS found"""
    return int(db.value(sql, *span(as_folder(root)), most))


def any_within(db: Database, folder: str) -> bool:
    """Whether any file under it was ever seen."""
    sql = "SELECT 1 FROM sources WHERE uri >= ? AND uri < ? LIMIT 1"
    return bool(db.query(sql, *span(as_folder(folder))))


def records(db: Database, uris: list[str]) -> dict[str, Record]:
    return {record.uri: record for record in _records(db, "s.uri IN ?", uris)}


def members_of(db: Database, container: str, deleted_by: str = "") -> list[Record]:
    """The live members at any depth, and those that the job with this id deleted."""
    where = "s.uri >= ? AND s.uri < ? AND (deleted IS NULL OR job_id = ?)"
    return _records(db, where, *span(container + MEMBER), deleted_by)


def problems(db: Database, limit: int) -> list[Record]:
    where = """verdict <> 'succeeded' AND deleted IS NULL AND verdict IN ('failed', 'quarantined')
        LIMIT ?"""
    return _records(db, where, limit)


def _records(db: Database, where: str, *values: object) -> list[Record]:
    sql = f"""SELECT s.seq, s.uri, token, recipe, verdict, diagnostics, s.extraction, job_id,
        deleted, moved_to, a.id FROM sources s LEFT JOIN assets a ON a.seq = s.asset
        WHERE {where}"""
    return [Record(*row) for row in db.query(sql, *values)]


def roots(db: Database) -> dict[str, Root]:
    return {
        uri: Root(uri, json.decode(options, type=Options), tuple(json.decode(mounts)))
        for uri, options, mounts in db.query("SELECT uri, options, mounts FROM roots ORDER BY uri")
    }


def save_root(db: Database, root: Root) -> None:
    db.query(
        """INSERT INTO roots VALUES (?, ?, ?, ?) ON CONFLICT (digest)
        DO UPDATE SET options = excluded.options, mounts = excluded.mounts""",
        hashlib.sha256(root.uri.encode()).hexdigest(),
        *(root.uri, json.encode(root.options), json.encode(root.mounts)),
    )


def pack_page(page: Page) -> tuple[str, bytes]:
    """A page under its digest, so that scans which see the same thing share it."""
    content = json.encode(page)
    return hashlib.sha256(content).hexdigest()[:32], zstandard.compress(content, 1)


def save_pages(db: Database, pages: Sequence[tuple[str, bytes]]) -> None:
    db.each("INSERT INTO listings VALUES (?, ?) ON CONFLICT (digest) DO NOTHING", pages)


def load_page(db: Database, digest: str) -> Page:
    content = db.value("SELECT content FROM listings WHERE digest = ?", digest)
    return json.decode(zstandard.decompress(content), type=Page)


def of_page(db: Database, page: Page) -> list[Record]:
    return _records(db, "s.seq IN ? ORDER BY s.uri", page.good)
