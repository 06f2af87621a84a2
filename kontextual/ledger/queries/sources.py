"""What the ledger knows of each path, and of what a scan found unchanged."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence

import zstandard
from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import roots
from kontextual.ledger.queries.places import span
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.extraction import Verdict
from kontextual.model.uri import (
    FILE,
    MEMBER,
    as_folder,
    caseless,
    decode_path,
    encode_path,
    is_within,
    spellings,
    to_uri,
)

_LIVE_FILE = "deleted IS NULL AND member = 0"
_diagnostics = json.Decoder(tuple[Diagnostic, ...])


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
    audience: int | None
    held: float | None

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return decode_diagnostics(self.encoded_diagnostics)


class Page(Struct):
    """Files that a scan found unchanged: the rows of good ones, and the others in full."""

    good: list[int] = []
    others: list[tuple[str, Verdict, tuple[Diagnostic, ...]]] = []


def decode_diagnostics(encoded: bytes | None) -> tuple[Diagnostic, ...]:
    return _diagnostics.decode(encoded) if encoded else ()


def tokens(db: Database, uris: list[str]) -> list[Row]:
    """For each known, live file: URI, number, token, recipe, verdict, audience and hold."""
    return db.query(
        f"""SELECT uri, seq, token, recipe, verdict, audience, held
        FROM {db.listed("text")} CROSS JOIN sources WHERE uri = value AND deleted IS NULL""",
        uris,
    )


def files_within(db: Database, scopes: Iterable[str]) -> Iterator[Row]:
    """The number, URI and hold of each live file that is, or lies under, one of the scopes."""
    sql = f"SELECT seq, uri, held FROM sources WHERE {_LIVE_FILE} AND "
    for scope in scopes:
        yield from db.query(sql + "uri = ?", scope)
        if any_within(db, scope):
            yield from db.stream(sql + "uri >= ? AND uri < ?", *span(as_folder(scope)))


def count_within(db: Database, root: str) -> int:
    sql = f"SELECT count(*) FROM sources WHERE uri >= ? AND uri < ? AND {_LIVE_FILE}"
    return int(db.value(sql, *span(as_folder(root))))


def paths_of(db: Database, asset: int) -> list[str]:
    """The paths that last belonged to an asset."""
    return [uri for (uri,) in db.query("SELECT uri FROM sources WHERE asset = ?", asset)]


def any_within(db: Database, folder: str) -> bool:
    """Whether any file under it was ever seen."""
    sql = "SELECT 1 FROM sources WHERE uri >= ? AND uri < ? LIMIT 1"
    return bool(db.query(sql, *span(as_folder(folder))))


def records(db: Database, uris: list[str]) -> dict[str, Record]:
    return {record.uri: record for record in select(db, "s.uri IN ? ORDER BY s.seq", uris)}


def members_of(db: Database, container: str) -> list[Record]:
    """The live members at any depth."""
    return select(db, "s.uri >= ? AND s.uri < ? AND deleted IS NULL", *span(container + MEMBER))


def with_problems(db: Database, uris: list[str]) -> set[str]:
    """Those of the files that failed or are quarantined, or have a member that did or is."""
    sql = "SELECT uri FROM sources WHERE uri >= ? AND uri < ? AND problem IS NOT NULL"
    rows = (
        db.query(f"{sql} AND deleted IS NULL", min(uris), span(max(uris) + MEMBER)[1])
        if uris
        else []
    )
    return {uri.partition(MEMBER)[0] for (uri,) in rows}.intersection(uris)


def held_within(db: Database, places: Sequence[str]) -> list[str]:
    """With no places, all."""
    rows = db.query("SELECT uri FROM sources WHERE held IS NOT NULL")
    return [uri for (uri,) in rows if not places or any(is_within(uri, p) for p in places)]


def set_held(db: Database, uris: list[str], since: float | None) -> None:
    if uris:
        db.query("UPDATE sources SET held = ? WHERE uri IN ?", since, uris)


def uri_of(db: Database, typed: str | os.PathLike[str]) -> str:
    """The URI to look a typed path up by.

    Anyone who may ask can type `\\\\host\\share`, and Windows would sign in there to see how it is
    spelled. So only the machines of sources are looked at.
    """
    uri = to_uri(typed, look=False)
    host = uri.partition("://")[2].partition("/")[0]
    is_stranger = host and uri.startswith(FILE) and not any_within(db, FILE + host)
    return as_stored(db, uri if is_stranger else to_uri(typed))


def as_stored(db: Database, uri: str) -> str:
    """A typed URI, with each name spelled as the ledger has it, if it has it under another."""
    uri = _under_known_root(db, uri)
    if "%" not in uri:
        return uri
    site, slash, path = uri.partition("://")[2].partition("/")
    stored = uri[: len(uri) - len(slash + path)] if site or slash else uri
    for name in path.split("/") if slash else ():
        bare = name.removesuffix("!")
        others = [encode_path(s) + name[len(bare) :] for s in spellings(decode_path(bare))[1:]]
        known = (n for n in (name, *others) if others and _is_known(db, f"{stored}/{n}"))
        stored += "/" + next(known, name)
    return stored


def _under_known_root(db: Database, uri: str) -> str:
    """Where letter case does not count, a root that was renamed in case alone keeps its URI."""
    names = uri.split("/")
    for root in sorted(roots.load(db)) if caseless(uri) else ():
        depth = root.count("/") + 1
        if caseless(root) == caseless("/".join(names[:depth])):
            return "/".join([root, *names[depth:]])
    return uri


def _is_known(db: Database, uri: str) -> bool:
    return bool(db.query("SELECT 1 FROM sources WHERE uri = ?", uri)) or any_within(db, uri)


def select(db: Database, where: str, *values: object) -> list[Record]:
    sql = f"""SELECT s.seq, s.uri, token, recipe, verdict, diagnostics, s.extraction, job_id,
        deleted, moved_to, a.id, audience, held FROM sources s LEFT JOIN assets a ON a.seq = s.asset
        WHERE {where}"""
    return [Record(*row) for row in db.query(sql, *values)]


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
    return select(db, "s.seq IN ? ORDER BY s.uri", page.good)
