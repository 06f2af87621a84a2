"""Compare vectors. They are stored at unit length, as 16-bit floats."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Protocol

import numpy
from numpy.typing import NDArray

from kontextual.index.vector_library import MetricKind, search
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import index, vectors
from kontextual.ledger.queries.vectors import Model

Matrix = NDArray[numpy.float32]
Page = tuple[list[str], Matrix]  # The digests of some passages, and their vectors.
Rough = NDArray[numpy.int8]
KEPT_SUBSETS, LARGEST_SUBSET = 4, 40_000_000  # How many are kept, and the numbers in each: 40 MB.
SURPLUS = 2  # Where rough numbers rank, so many times what is needed is taken and compared anew.


class Graph(Protocol):
    """Finds near vectors without looking at all. Ranges of rows leave out their first number."""

    def gaps(self) -> list[tuple[int, int]]:
        """The ranges of the model's rows that it does not hold."""

    def extend(self) -> Iterator[int]:
        """Take in what it lacks. Gives the number of vectors after each step."""

    def search(self, vector: Sequence[float], limit: int) -> list[int]: ...

    def remove(self, rows: Sequence[int]) -> None:
        """Within a write transaction."""

    def drop(self) -> None: ...


def as_matrix(stored: Sequence[bytes]) -> Matrix:
    return numpy.frombuffer(b"".join(stored), "<f2").reshape(len(stored), -1).astype("f4")


def as_stored(given: Sequence[Sequence[float]], count: int, dimension: int | None) -> list[bytes]:
    """Raises `ValueError` unless there are so many vectors, of that dimension if it is known."""
    matrix = numpy.asarray(given, "f4")
    if matrix.ndim != 2 or matrix.shape != (count, dimension or matrix.shape[1] or 1):
        raise ValueError(f"it gave the shape {matrix.shape}, not ({count}, {dimension or 'N'})")
    if not numpy.isfinite(matrix).all():
        raise ValueError("it gave numbers that are not finite")
    lengths = numpy.linalg.norm(matrix, axis=1, keepdims=True)
    return [row.tobytes() for row in (matrix / numpy.where(lengths, lengths, 1)).astype("<f2")]


def as_rough(matrix: Matrix) -> Rough:
    """A byte for each number, which is compared many times as fast. Directions stay."""
    largest = numpy.abs(matrix).max(axis=-1, keepdims=True, initial=1e-9)
    rough: Rough = numpy.rint(matrix * (127 / largest)).astype("i1")
    return rough


class Space:
    """One model's vectors, to search in."""

    def __init__(self, db: Database, model: Model, graph: Graph) -> None:
        self.db = db
        self.model = model
        self.graph = graph
        self._subset = lru_cache(KEPT_SUBSETS)(self._load_subset)

    def pages_of(self, assets: list[int], vector: Matrix, limit: int) -> Iterable[Page]:
        """A reader who may see little asks about the same few again, so they are kept in memory."""
        state = self.db.count(index.REVISIONS), vectors.last(self.db, self.model)
        if not (kept := self._subset(tuple(assets), state)):
            return self._pages(vectors.digests_of(self.db, assets))
        digests, rough = kept
        wanted = min(SURPLUS * limit, len(digests))
        near = search(rough, as_rough(vector), wanted, MetricKind.Cos, exact=True, threads=1)
        return self._pages([digests[place] for place in near.keys])

    def page(self, digests: list[str]) -> Page:
        return self._as_page(vectors.by_digest(self.db, self.model, digests))

    def pages_near(self, vector: Matrix, limit: int) -> Iterator[Page]:
        """What the graph finds, and all that it does not hold."""
        unlinked = [vectors.between(self.db, *gap) for gap in self.graph.gaps()]
        near = vectors.by_row(self.db, self.graph.search(vector.tolist(), SURPLUS * limit))
        return (self._as_page(dict(row[1:] for row in rows)) for rows in chain([near], *unlinked))

    def _load_subset(
        self, assets: tuple[int, ...], state: object
    ) -> tuple[list[str], Rough] | None:
        """None if there are too many vectors to keep, or none."""
        digests = vectors.digests_of(self.db, assets)
        if len(digests) * self.model.dimension > LARGEST_SUBSET:
            return None
        pages = [(found, as_rough(matrix)) for found, matrix in self._pages(digests)]
        embedded = [digest for found, _ in pages for digest in found]
        return (embedded, numpy.concatenate([rough for _, rough in pages])) if embedded else None

    def _pages(self, digests: list[str]) -> Iterator[Page]:
        return (
            self.page(digests[n : n + vectors.PAGE]) for n in range(0, len(digests), vectors.PAGE)
        )

    def _as_page(self, stored: dict[str, bytes]) -> Page:
        empty = numpy.empty((0, self.model.dimension), "f4")
        return list(stored), as_matrix(list(stored.values())) if stored else empty


class QuestionVector:
    def __init__(self, space: Space, vector: bytes) -> None:
        self._space = space
        self._vector = as_matrix([vector])[0]

    def nearest(self, limit: int, assets: list[int] | None) -> list[tuple[str, float]]:
        space, asked = self._space, (self._vector, limit)
        pages = space.pages_near(*asked) if assets is None else space.pages_of(assets, *asked)
        best: dict[str, float] = {}
        for digests, matrix in pages:
            cosines = self._cosines(matrix)
            best |= {digests[i]: float(cosines[i]) for i in numpy.argsort(-cosines)[:limit]}
        return sorted(best.items(), key=lambda found: (-found[1], found[0]))[:limit]

    def likeness(self, digests: list[str]) -> dict[str, float]:
        found, matrix = self._space.page(digests)
        return dict(zip(found, self._cosines(matrix).tolist(), strict=True))

    def _cosines(self, matrix: Matrix) -> Matrix:
        # Not `@`, which would wake a pool of threads for a moment's work.
        cosines: Matrix = numpy.einsum("ij,j->i", matrix, self._vector)
        return cosines
