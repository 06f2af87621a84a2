"""How many files have each verdict: in the whole workspace, and under each folder.

They are kept as files come and go, so that nobody has to count a large source.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from kontextual.ledger.drivers.database import Database

PAGE = 20_000  # Rows of `sources` that are counted at once.
_LIVE_FILE = "deleted IS NULL AND member = 0"
Files = Iterable[tuple[str, str]]  # The URI and the verdict of each.


def change(db: Database, added: Files, removed: Files = ()) -> None:
    """Within the transaction that changes these rows of `sources`."""
    amounts = _by_folder(added)
    amounts.subtract(_by_folder(removed))
    _add(db, amounts)
    totals = Counter[str]()
    for (_, verdict), amount in amounts.items():
        totals[verdict] += amount
    for verdict, amount in totals.items():
        db.count(f"{verdict} files", amount)


def recount(db: Database) -> None:
    """The folders, within the caller's transaction."""
    db.query("DELETE FROM tallies")
    sql = f"SELECT uri, verdict FROM sources WHERE seq > ? AND seq <= ? AND {_LIVE_FILE}"
    for start in range(0, db.count("sources"), PAGE):
        _add(db, _by_folder(db.query(sql, start, start + PAGE)))


def within(db: Database, place: str) -> dict[str, int]:
    """For a folder or a single file, the commonest verdict first."""
    sql = f"""SELECT verdict, files FROM tallies WHERE folder = ?
        UNION ALL SELECT verdict, 1 FROM sources WHERE uri = ? AND {_LIVE_FILE}"""
    amounts = Counter[str]()
    for verdict, files in db.query(sql, _key(place.removesuffix("/")), place):
        amounts[verdict] += files
    return dict(amounts.most_common())


def _by_folder(files: Files) -> Counter[tuple[str, str]]:
    return Counter([(uri.rpartition("/")[0], verdict) for uri, verdict in files])


def _add(db: Database, amounts: Counter[tuple[str, str]]) -> None:
    """To these folders, and to all above them."""
    sums = Counter[tuple[str, str]]()
    for (folder, verdict), amount in amounts.items():
        for above in accumulate(folder.split("/"), "{}/{}".format):
            sums[above, verdict] += amount
    rows = [(_key(folder), verdict, n) for (folder, verdict), n in sums.items() if n]
    db.each(
        """INSERT INTO tallies VALUES (?, ?, ?)
        ON CONFLICT (folder, verdict) DO UPDATE SET files = tallies.files + excluded.files""",
        rows,
    )
    lowered = [(folder, verdict) for folder, verdict, amount in rows if amount < 0]
    db.each("DELETE FROM tallies WHERE folder = ? AND verdict = ? AND files = 0", lowered)


def _key(folder: str) -> str:
    """A URI may be too long for a key of PostgreSQL's."""
    return hashlib.blake2b(folder.encode(), digest_size=12).hexdigest()
