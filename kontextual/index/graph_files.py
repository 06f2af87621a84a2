"""A model's vectors as graphs of neighbours beside a SQLite ledger, kept by USearch.

A graph is built in memory, so each holds only one shard of the vectors. Its file is named after the
last vector in it. Files are made from the ledger alone, and what they lack is compared directly.
"""

import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kontextual import system
from kontextual.ledger.drivers.database import Database, workspace_full
from kontextual.ledger.queries import vectors
from kontextual.ledger.queries.vectors import Model

if TYPE_CHECKING:
    from kontextual.index.vector_library import Index

SHARD = 1 << 17  # Vectors. With 384 dimensions such a graph takes 70 MB.
FEW = 1000  # So many are compared directly sooner than a file is written again for them.
LINKING = 64  # Candidates among which a new vector's neighbours are chosen.
BREADTH = 384  # Candidates that the searches of all shards keep together,
LEAST_BREADTH = 32  # and each at least.


class GraphFiles:
    def __init__(self, db: Database, model: Model) -> None:
        self._db = db
        self._model = model
        self._folder = Path(db.folder, "index", f"vectors-{model.seq}") if db.folder else None
        self._lock = threading.Lock()
        self._views: dict[str, Index] = {}

    def gaps(self) -> list[tuple[int, int]]:
        last, held = vectors.last(self._db, self._model), self._files()
        return [
            (held.get(start, (start,))[0], min(start + SHARD, last))
            for start in range(self._model.base, last, SHARD)
        ]

    def extend(self) -> Iterator[int]:
        from kontextual.index.likeness import as_matrix
        from kontextual.index.vector_library import Index

        for after, until in self.gaps() if self._folder else ():
            if until - after < (FEW if until % SHARD else 1):
                continue
            start, name = after - after % SHARD, None
            graph = Index(
                ndim=self._model.dimension, metric="cos", dtype="i8", expansion_add=LINKING
            )
            if old := self._files().get(start):
                graph.load(self._path(old[1]))
            try:
                for page in vectors.between(self._db, after, until):
                    graph.add([row[0] for row in page], as_matrix([row[2] for row in page]))
                    name = f"{page[-1][0]}-{page[-1][1]}.usearch"
                    yield len(page)
            except GeneratorExit:  # A caller that stops early keeps what was built.
                self._save(graph, start, name)
                raise
            self._save(graph, start, name)

    def search(self, vector: Sequence[float], limit: int) -> list[int]:
        import numpy

        found: list[tuple[float, int]] = []
        asked, files = numpy.asarray(vector, "f4"), self._files().values()
        with self._lock:
            for graph in (graph for _, name in files if (graph := self._views.get(name))):
                breadth = max(BREADTH // len(files), LEAST_BREADTH, limit)
                near = graph.search(asked, min(breadth, len(graph)), threads=1)
                found += zip(near.distances.tolist(), near.keys.tolist(), strict=True)
        return [row for _, row in sorted(found)[:limit]]

    def remove(self, rows: Sequence[int]) -> None:
        """A graph keeps what was deleted from it, so these rows' shards go whole."""
        for start in {_start(row) for row in rows}:
            self._delete(start)

    def drop(self) -> None:
        with self._lock:
            self._views = {}
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder or "", name)

    def _names(self) -> list[str]:
        with suppress(FileNotFoundError):
            return os.listdir(self._folder) if self._folder else []
        return []

    def _files(self) -> dict[int, tuple[int, str]]:
        """The last row and the name of the best file of each shard, by the row before the shard."""
        names = [name for name in self._names() if name.endswith(".usearch")]
        with self._lock:
            views = {name: self._views.get(name) or self._view(name) for name in names}
            self._views = {name: view for name, view in views.items() if view}
            usable = sorted((_last(name), name) for name in self._views)
        return {_start(last): (last, name) for last, name in usable}

    def _view(self, name: str) -> "Index | None":
        """None for a file that is damaged, or from before the ledger was restored."""
        from kontextual.index.vector_library import Index

        for last, digest, _ in vectors.by_row(self._db, [_last(name)]):
            with suppress(OSError, RuntimeError, ValueError):
                if name == f"{last}-{digest}.usearch":
                    return Index.restore(
                        self._path(name),
                        view=True,
                        enable_key_lookups=False,
                        expansion_search=LEAST_BREADTH,
                    )
        return None

    def _save(self, graph: "Index", start: int, name: str | None) -> None:
        if not (name and self._folder):
            return
        partial = Path(self._path(f"{name}.{os.urandom(4).hex()}"))
        try:
            system.files.make_private_folder(self._folder.parent)
            self._folder.mkdir(exist_ok=True)
            graph.save(str(partial))
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            with self._db.write():  # So that no vector that was erased meanwhile comes back.
                if vectors.count(self._db, start, _last(name)) == len(graph):
                    partial.replace(self._path(name))
                    self._delete(start, keep=name)
        except FileNotFoundError:
            pass  # Another process has just written or erased this shard.
        except (OSError, RuntimeError) as error:
            # On Windows, a file that another process has mapped stays until a later save.
            if not (system.files.is_in_use(error) and os.path.exists(self._path(name))):
                raise workspace_full(self._db.location, error) from error
        finally:
            partial.unlink(missing_ok=True)

    def _delete(self, start: int, keep: str = "") -> None:
        for name in [n for n in self._names() if n != keep and _start(_last(n)) == start]:
            with self._lock:
                self._views.pop(name, None)
            Path(self._path(name)).unlink(missing_ok=True)


def _last(name: str) -> int:
    number = name.partition("-")[0]
    return int(number) if number.isdecimal() else 0


def _start(row: int) -> int:
    return (row - 1) // SHARD * SHARD
