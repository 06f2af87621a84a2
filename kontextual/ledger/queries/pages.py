"""Filtered lists, a page at a time.

A page's cursor names its last row, so a late page costs no more than the first, and rows that come
or go meanwhile make no other row appear twice or not at all.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import islice
from operator import itemgetter
from typing import TypeVar

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import assets, reports, roots, sources
from kontextual.ledger.queries.access import may_read
from kontextual.ledger.queries.places import Condition, all_of, of_type, span, within
from kontextual.model.asset import AssetState, AssetSummary, Folder
from kontextual.model.errors import KontextualError
from kontextual.model.job import Job, Kind, Outcome, State
from kontextual.model.status import Page
from kontextual.model.uri import MEMBER, as_folder, lies_under
from kontextual.rules.access import Caller
from kontextual.rules.transitions import RETRYABLE

T = TypeVar("T")
_STATES: dict[AssetState | None, str] = {
    None: "TRUE",
    "current": "a.stale = 0",
    "stale": "a.stale = 1",
    # A deleted asset is listed at the path that it had last.
    "deleted": "a.uri IS NULL AND s.deleted IS NOT NULL",
}


def of_assets(
    db: Database,
    caller: Caller,
    path: str | None,
    kind: str | None,
    state: AssetState | None,
    since: datetime | None,
    cursor: str | None,
    limit: int,
) -> Page[AssetSummary]:
    """In order of URI. An asset stands once, at the first of its copies that the filters admit."""
    if state not in _STATES:
        raise KontextualError("config.invalid", "An asset is current, stale or deleted.")
    first = assets.FirstCopies(db, caller, path)
    is_visible = ("TRUE" if caller is None else "FALSE", list[object]())
    changed = """(SELECT time FROM changes c JOIN batches b ON b.seq = c.batch
        WHERE c.seq = a.change) >= ?"""
    where, values = all_of(
        is_visible if state == "deleted" else first.condition,
        (_STATES[state], []),
        of_type("a.media_type", "s.uri", kind) if kind else None,
        (changed, [since.timestamp()]) if since else None,
    )

    def summaries(after: str) -> Iterable[tuple[str, AssetSummary]]:
        while True:
            place, bounds = _in_order(db, path, after)
            order = f"ORDER BY {db.sort_key('s.uri')}, s.uri LIMIT ?"
            sql = f"{assets.LISTED} AND {place} AND {where} {order}"
            rows = db.query(sql, *bounds, *values, limit + 1)
            for after, change, encoded, *facts in rows:
                if copies := first.at(after, change, encoded):
                    yield after, assets.summary(copies[0], *facts)
            if len(rows) <= limit:
                return

    found = list(islice(summaries(cursor or ""), limit + 1))
    return _page(found, limit, itemgetter(1))


def of_folder(
    db: Database, caller: Caller, folder: str | None, cursor: str | None, limit: int
) -> Page[Outcome | Folder]:
    """The files and folders directly in a folder, or in a container if it ends in `!/`.

    A restricted caller sees the files that they may read, and the folders that hold any.
    """
    visible, values = ("deleted IS NULL", []) if caller is None else may_read("audience", caller)
    if folder is None:
        return _page(
            _outermost(db, caller, (visible, values), cursor or "", limit), limit, itemgetter(1)
        )
    prefix = as_folder(folder)
    found: list[tuple[str, Outcome | Folder]] = []
    after = cursor or ""
    while len(found) <= limit:
        place, bounds = _in_order(db, prefix, after)
        order = f"ORDER BY {db.sort_key('s.uri')}, s.uri LIMIT ?"
        wanted = limit + 1 - len(found)
        records = sources.select(db, f"{place} AND {visible} {order}", *bounds, *values, wanted)
        for record in records:
            name, is_deeper, _ = record.uri[len(prefix) :].partition("/")
            if is_deeper:  # Go on from behind all that lies in it. No name holds a DEL.
                after = f"{prefix}{name}/\x7f"
                found += [] if name.endswith("!") else [(after, Folder(prefix + name))]
                break
            after = record.uri
            found.append((after, reports.outcome_of(record, whole=caller is None)))
        else:
            break
    return _page(found, limit, itemgetter(1))


def _outermost(
    db: Database, caller: Caller, visible: Condition, after: str, limit: int
) -> list[Row]:
    """The roots that lie in no other, as folders or as files."""
    found: list[Row] = []
    known = roots.load(db)
    for uri in known:
        if uri <= after or lies_under(uri.rpartition("/")[0], known.keys() - {uri}):
            continue
        where, values = all_of(_in_order(db, uri, ""), visible)
        first = sources.select(db, f"{where} ORDER BY {db.sort_key('s.uri')} LIMIT 1", *values)
        if first and first[0].uri == uri:
            found.append((uri, reports.outcome_of(first[0], whole=caller is None)))
        elif first or caller is None:
            found.append((uri, Folder(uri)))
        if len(found) > limit:
            break
    return found


def of_jobs(
    db: Database,
    state: State | None,
    kind: Kind | None,
    path: str | None,
    since: datetime | None,
    cursor: str | None,
    limit: int,
) -> Page[Job]:
    """Newest first. Files' jobs are left out unless a state, kind or path is asked for."""
    only_requests = kind != "file" and (kind or not (state or path))
    # Spelled out, so that the database sees that its index of such jobs applies.
    in_state = (f"state = '{state}'", []) if state in RETRYABLE else ("state = ?", [state])
    where, values = all_of(
        ("parent IS NULL", []) if only_requests else None,
        (in_state[0], list(in_state[1])) if state else None,
        ("kind = ?", [kind]) if kind else None,
        _concerning(path) if path else None,
        ("created >= ?", [since.timestamp()]) if since else None,
        ("seq < ?", [_number(cursor)]) if cursor else None,
    )
    sql = f"SELECT seq FROM jobs WHERE {where} ORDER BY seq DESC LIMIT ?"
    return _page(db.query(sql, *values, limit + 1), limit, lambda row: reports.status(db, row[0]))


def of_problems(
    db: Database, code: str | None, path: str | None, cursor: str | None, limit: int
) -> Page[Outcome]:
    """The files and members that failed or are quarantined, by their code."""
    last_code, _, last_seq = (cursor or " 0").rpartition(" ")
    where, values = all_of(
        ("problem IS NOT NULL AND deleted IS NULL", []),
        ("problem = ?", [code]) if code else None,
        within("s.uri", path) if path else None,
        ("(problem, s.seq) > (?, ?)", [last_code, _number(last_seq)]),
    )
    records = sources.select(db, f"{where} ORDER BY problem, s.seq LIMIT ?", *values, limit + 1)
    rows = [(f"{record.diagnostics[0].code} {record.seq}", record) for record in records]
    return _page(rows, limit, lambda row: reports.outcome_of(row[1]))


def of_holds(db: Database, path: str | None, cursor: str | None, limit: int) -> Page[Outcome]:
    """The files whose deletion is held."""
    where, values = all_of(
        ("held IS NOT NULL AND s.seq > ?", [_number(cursor or "0")]),
        within("s.uri", path) if path else None,
    )
    records = sources.select(db, f"{where} ORDER BY s.seq LIMIT ?", *values, limit + 1)
    rows = [
        (record.seq, Outcome(record.uri, "held", asset_id=record.asset_id)) for record in records
    ]
    return _page(rows, limit, itemgetter(1))


def refuse_null(*given: object) -> None:
    """PostgreSQL takes no null character, and its error would blame the workspace."""
    if any(isinstance(value, str) and "\0" in value for value in given):
        raise KontextualError("config.invalid", "A cursor or filter cannot hold a null character.")


def _page(rows: Sequence[Row], limit: int, item: Callable[[Row], T]) -> Page[T]:
    """`rows` begin with their cursors. One more than `limit` shows that another page follows."""
    cursor = str(rows[limit - 1][0]) if len(rows) > limit else None
    return Page(tuple(map(item, rows[:limit])), cursor)


def _in_order(db: Database, path: str | None, after: str) -> Condition:
    """The rows of `sources` in a place and behind a URI, as one range of the index."""
    key, given = db.sort_key("s.uri"), db.sort_key("?")
    first, end = (path, span(as_folder(path))[1]) if path else ("", "~")
    if path and not path.endswith("/"):
        exact: Condition | None = within("s.uri", path)
    else:
        exact = "s.uri < ?", [end]
    bounds: list[object] = [max(first, after), end, after]
    return all_of((f"{key} >= {given} AND {key} <= {given} AND s.uri > ?", bounds), exact)


def _concerning(path: str) -> Condition:
    where, values = within("uri", path.partition(MEMBER)[0])
    sql = f"""seq IN (SELECT seq FROM jobs WHERE {where}
        UNION ALL SELECT job FROM job_sources WHERE {where})"""
    return sql, values * 2


def _number(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        hint = "Pass the `next` of the page before, or none for the first page."
        raise KontextualError("config.invalid", "That is no cursor of this list.", hint)
    return int(cursor)
