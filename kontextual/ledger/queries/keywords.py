"""The inverted index of passages in PostgreSQL. Its own text search has no BM25, so this does."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence

from msgspec import Struct

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import index
from kontextual.ledger.queries.places import all_of

TAKEN = "keywords revision"
# The rarest terms find the candidates, as long as they are in no more passages than this together.
MOST_MATCHES = 20_000
TYPICAL_TERMS = 200  # In one passage.


class Batch(Struct, frozen=True):
    """Assets up to a revision, and all their passages as row, asset and a line of terms."""

    revision: int
    assets: list[int]
    passages: Iterable[tuple[int, int, str]]


class KeywordTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def revision(self) -> int:
        return self._db.count(TAKEN)

    def take(self, after: Callable[[int], Batch | None]) -> Generator[int, None, None]:
        db = self._db
        while batch := after(since := self.revision()):
            passages = [(row, asset, terms.split()) for row, asset, terms in batch.passages]
            counts = Counter(term for *_, terms in passages for term in set(terms))
            # No term holds a quote or a backslash.
            rows = [(*row[:2], '{"' + '","'.join(row[2]) + '"}') for row in passages]
            with db.write():
                if self.revision() == since:
                    self._replace(batch.assets, rows, counts)
                    db.count(TAKEN, batch.revision - since)
            yield batch.revision

    def _replace(
        self, assets: list[int], rows: list[tuple[int, int, str]], counts: Counter[str]
    ) -> None:
        db = self._db
        for (old,) in db.query("DELETE FROM keywords WHERE asset IN ? RETURNING terms", assets):
            counts.subtract(set(old))
        db.insert("keywords", rows)
        changed = {term: count for term, count in counts.items() if count}
        db.query(
            """INSERT INTO vocabulary SELECT * FROM unnest(?::text[], ?::bigint[])
            ON CONFLICT (term) DO UPDATE SET passages = vocabulary.passages + excluded.passages""",
            list(changed),
            list(changed.values()),
        )
        fewer = [term for term, count in changed.items() if count < 0]
        db.query("DELETE FROM vocabulary WHERE term IN ? AND passages = 0", fewer)

    def frequencies(self, terms: Sequence[str]) -> Mapping[str, int]:
        sql = "SELECT term, passages FROM vocabulary WHERE term IN ?"
        return dict(self._db.query(sql, list(terms)))

    def best(
        self,
        weights: Mapping[str, float],
        phrases: Sequence[Sequence[str]],
        limit: int,
        assets: list[int] | None,
    ) -> list[tuple[int, float]]:
        counts = self.frequencies(list(weights))
        terms = sorted(counts, key=lambda term: (counts[term], term))
        total = self._db.count(index.PASSAGES)
        rarities = [weights[t] * math.log1p(total / counts[t]) for t in terms]

        def search(matches: str, values: Sequence[object]) -> list[tuple[int, float]]:
            among = None if assets is None else ("asset IN ?", list[object]([assets]))
            where, values = all_of((f"({matches})", list(values)), among)
            return self._db.query(
                f"""SELECT passage, coalesce((SELECT sum(rarity * n / (n + damping))
                    FROM unnest(?::text[], ?::float8[]) AS asked (term, rarity),
                    cardinality(array_positions(terms, term)) AS n), 0)
                FROM (SELECT passage, terms || '{{}}'::text[] AS terms,
                    0.3 + 0.9 * cardinality(terms)::float8 / {TYPICAL_TERMS} AS damping
                    FROM keywords WHERE {where} OFFSET 0) AS found
                ORDER BY 2 DESC, 1 LIMIT ?""",
                *(terms, rarities, *values, limit),
            )

        if phrases:
            holds = "terms @> ?::text[] AND strpos(' ' || array_to_string(terms, ' '), ?) > 0"
            values = [v for phrase in phrases for v in (list(phrase), f" {' '.join(phrase)} ")]
            return search(" OR ".join([holds] * len(phrases)), values)
        matches = 0
        rare = [t for t in terms if (matches := matches + counts[t]) <= MOST_MATCHES] or terms[:1]
        found = search("terms && ?::text[]", [rare])
        return (
            found if len(found) == limit or rare == terms else search("terms && ?::text[]", [terms])
        )

    def close(self) -> None:
        """The connections are the ledger's."""
