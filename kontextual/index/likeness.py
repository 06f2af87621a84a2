"""Compare vectors. They are stored at unit length, as 16-bit floats."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy
from numpy.typing import NDArray

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import vectors
from kontextual.ledger.queries.vectors import Model

Matrix = NDArray[numpy.float32]
SURPLUS = 2  # A graph ranks by rougher numbers, so it is asked for so many times what is needed.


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


class QuestionVector:
    def __init__(self, db: Database, model: Model, graph: Graph, vector: bytes) -> None:
        self._db = db
        self._model = model
        self._graph = graph
        self._vector = as_matrix([vector])[0]

    def nearest(self, limit: int, assets: list[int] | None) -> list[tuple[str, float]]:
        db = self._db
        if assets is not None:
            return self._best(vectors.of_assets(db, self._model, assets), limit)
        unlinked = [vectors.between(db, *gap) for gap in self._graph.gaps()]
        near = vectors.by_row(db, self._graph.search(self._vector.tolist(), SURPLUS * limit))
        return self._best(chain([near], *unlinked), limit)

    def likeness(self, digests: list[str]) -> dict[str, float]:
        found = vectors.by_digest(self._db, self._model, digests)
        return dict(zip(found, self._cosines(list(found.values())).tolist(), strict=True))

    def _cosines(self, stored: list[bytes]) -> Matrix:
        # Not `@`, which would wake a pool of threads for a moment's work.
        matrix = as_matrix(stored) if stored else numpy.empty((0, len(self._vector)), "f4")
        cosines: Matrix = numpy.einsum("ij,j->i", matrix, self._vector)
        return cosines

    def _best(self, pages: Iterable[list[Row]], limit: int) -> list[tuple[str, float]]:
        best: dict[str, float] = {}
        for page in pages:
            cosines = self._cosines([row[2] for row in page])
            best |= {page[i][1]: float(cosines[i]) for i in numpy.argsort(-cosines)[:limit]}
        return sorted(best.items(), key=lambda found: (-found[1], found[0]))[:limit]
