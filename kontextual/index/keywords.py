"""The inverted index of passages: what every store of it does, and how it follows the tables."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Protocol

from kontextual.index.terms import indexed_terms
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import index
from kontextual.ledger.queries.keywords import Batch
from kontextual.model.uri import decode_path
from kontextual.output.passages import Draft, decode_draft, embedded_text

STEP_ASSETS = 500
STEP_PASSAGES = 3000


class Keywords(Protocol):
    """Tantivy beside a SQLite ledger, or tables of a PostgreSQL one. It may lag and hold too much.

    A search gives rows of passages with their scores, best first, among `assets` if there are any.
    """

    def revision(self) -> int:
        """The last of the index's revisions that it has taken."""

    def take(self, after: Callable[[int], Batch | None]) -> Generator[int, None, None]:
        """Take the batches after its revision. Gives that after each, and while it has to wait."""

    def frequencies(self, terms: Sequence[str]) -> Mapping[str, int]:
        """In how many passages each term is, if in any."""

    def best(
        self,
        weights: Mapping[str, float],
        phrases: Sequence[Sequence[str]],
        limit: int,
        assets: list[int] | None,
    ) -> list[tuple[int, float]]:
        """By BM25. If there are phrases, only passages that hold one of them."""

    def close(self) -> None: ...


def named_text(name: str, draft: Draft) -> str:
    """A file's name is searched with its passages, though not embedded, since a move changes it."""
    return f"{decode_path(name).rsplit('.', 1)[0]}\n{embedded_text(draft)}"


def next_batch(db: Database, give_way: Callable[[], None], since: int) -> Batch | None:
    """The assets that were revised next, and the terms of their passages."""
    with db.read():
        revised = index.revised(db, since, STEP_ASSETS, STEP_PASSAGES)
        names = {asset: name for _, asset, name in revised}
        rows = index.passages_of(db, list(names))

    def passages() -> Iterator[tuple[int, int, str]]:
        for seq, asset, content in rows:
            give_way()
            yield seq, asset, indexed_terms(named_text(names[asset], decode_draft(content)))

    return Batch(revised[-1][0], list(names), passages()) if revised else None
