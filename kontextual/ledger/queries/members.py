"""What the ledger knows of a container's members."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries.places import span
from kontextual.model.uri import MEMBER, without_number
from kontextual.rules.numbering import Former, Marks

LOST = "lost"  # The recipe of a member that is kept, though its container no longer gives it.
PAGE = 2000


class _Content(Struct, gc=False):
    sha256: str = ""


_content = json.Decoder(_Content)


class Known:
    """Some members' rows, deleted ones too. `live` gives the token and recipe of the others."""

    def __init__(self, db: Database, *conditions: tuple[str, *tuple[object, ...]]) -> None:
        self.live: dict[str, tuple[str, str]] = {}
        self._former: dict[str, list[Former]] = defaultdict(list)
        select = """SELECT s.uri, token, recipe, deleted, summary FROM sources s
            LEFT JOIN assets a ON a.seq = s.asset
            LEFT JOIN extractions e ON e.seq = coalesce(a.extraction, s.extraction) WHERE """
        for where, *values in conditions:
            for uri, stored, recipe, deleted, summary in db.query(select + where, *values):
                key, _, token = stored.partition(" ")
                marks = Marks((token, _content.decode(summary).sha256 if summary else ""), key)
                self._former[without_number(uri)].append(Former(uri, marks, deleted is None))
                if deleted is None:
                    self.live[uri] = stored, recipe

    def former(self, plain: str) -> list[Former]:
        return self._former.get(plain, [])


def known_in(db: Database, container: str) -> Known:
    """At any depth."""
    return Known(db, ("s.uri >= ? AND s.uri < ?", *span(container + MEMBER)))


def known_as(db: Database, plain: list[str]) -> Known:
    """Those with these URIs, which are in a listing's order, and with these and a number."""
    numbered = "s.uri >= ? AND s.uri < ? AND s.uri LIKE ?", plain[0] + ";", plain[-1] + "<", "%;%"
    return Known(db, ("s.uri IN ?", plain), numbered)


def outermost(container: str, uri: str) -> str:
    """The container's own member that is, or holds, the one with this URI."""
    end = uri.find(MEMBER, len(container + MEMBER))
    return uri if end < 0 else uri[:end]


def live_pages(db: Database, container: str) -> Iterator[list[int]]:
    """The numbers of the live members' rows, at any depth."""
    sql = "SELECT seq FROM sources WHERE uri >= ? AND uri < ? AND deleted IS NULL"
    seqs = [seq for (seq,) in db.query(sql, *span(container + MEMBER))]
    return (seqs[start : start + PAGE] for start in range(0, len(seqs), PAGE))


def dropped(db: Database, container: str, is_listed: Callable[[str], bool]) -> list[str]:
    """The live members at any depth that neither are listed nor lie in one that is."""
    return [
        uri
        for page in live_pages(db, container)
        for (uri,) in db.query("SELECT uri FROM sources WHERE seq IN ?", page)
        if not is_listed(outermost(container, uri))
    ]


def with_problems(db: Database, container: str) -> set[str]:
    """The container's own members that are bad, or hold one that is."""
    sql = "SELECT uri FROM sources WHERE uri >= ? AND uri < ? AND problem IS NOT NULL"
    rows = db.query(f"{sql} AND deleted IS NULL", *span(container + MEMBER))
    return {outermost(container, uri) for (uri,) in rows}


def recipes(db: Database, container: str) -> list[str]:
    sql = "SELECT DISTINCT recipe FROM sources WHERE uri >= ? AND uri < ? AND deleted IS NULL"
    return [recipe for (recipe,) in db.query(sql, *span(container + MEMBER)) if recipe != LOST]


def any_unpublished(db: Database, container: str, job: int, job_id: str) -> bool:
    """Whether a member had a job under this parent, and that has left no result."""
    # Adding zero keeps the database from going through all of the parent's children.
    sql = """SELECT 1 FROM jobs j WHERE j.uri >= ? AND j.uri < ? AND j.parent + 0 = ?
        AND NOT EXISTS (SELECT 1 FROM sources s WHERE s.uri = j.uri AND s.job_id = ?) LIMIT 1"""
    return bool(db.query(sql, *span(container + MEMBER), job, job_id))


def set_recipe(db: Database, container: str, recipe: str) -> None:
    db.query("UPDATE sources SET recipe = ? WHERE uri = ?", recipe, container)
