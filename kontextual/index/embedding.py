"""Have passages and questions embedded, each text once for each model."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kontextual.index.graph_files import GraphFiles
from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import vectors
from kontextual.ledger.queries.graph import GraphTable
from kontextual.ledger.queries.vectors import ANSWERING, CHOSEN, WANTED, Model
from kontextual.model.diagnostic import valid
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.passage import Passage, Vectors
from kontextual.output.passages import decode_draft, digest_of, embedded_text
from kontextual.plugin.ports import Embedder
from kontextual.plugin.registry import Registry

if TYPE_CHECKING:
    from kontextual.index.likeness import Graph, QuestionVector, Space

DEFAULT_MODEL = "onnx:Xenova/all-MiniLM-L6-v2"
STEP = 256  # Passages in one transaction, and the most that a question waits for.
REST = 30  # Seconds for which questions do without a model that has failed.
log = logging.getLogger("kontextual")


class Embedding:
    def __init__(self, db: Database, registry: Callable[[], Registry]) -> None:
        self._db = db
        self._registry = registry
        self._graphs: dict[int, Graph] = {}
        self._space: Space | None = None
        self._weights: dict[str, str] = {}
        self._resting_until = 0.0

    def choose(self, embed: bool | None, name: str | None) -> None:
        """Remember the user's choice, but only once the model has been seen to work."""
        if embed is False:
            vectors.appoint(self._db, None, WANTED, ANSWERING)
        elif embed or name:
            vectors.appoint(self._db, self._model(name), CHOSEN, WANTED)

    def follow(self) -> Generator[int, None, None]:
        """Embed what is new. Gives the number of passages after each step, 0 for the graph's."""
        db = self._db
        if not (model := vectors.model_in(db, WANTED)):
            return
        if (present := self._model(model.name)) != model:
            log.info("The model %s has changed, so all is embedded again.", model.name)
            vectors.appoint(db, model := present, CHOSEN, WANTED)
        while vectors.has_unseen(db, model):
            rows, until = vectors.lacking(db, model, STEP)
            self._store(model, rows, until)
            yield len(rows)
            if db.count(WANTED) != model.seq:
                return
        yield from (0 for _ in self._graph(model).extend())
        if (old := vectors.model_in(db, ANSWERING)) != model:
            with db.write():
                if db.count(WANTED) == model.seq:
                    vectors.appoint(db, model, ANSWERING)
                    if old:
                        self._graph(old).drop()

    def of_question(self, text: str, catch_up: bool) -> "QuestionVector | None":
        """None if the workspace has no model, or if that fails: the keywords still answer."""
        db = self._db
        if not (model := vectors.model_in(db, ANSWERING)) or time.monotonic() < self._resting_until:
            return None
        try:
            if self._weights_of(model.name) != model.weights:
                message = f"The model {model.name} is not the one that made the vectors."
                raise KontextualError("embedder.changed", message, "Run `kontextual index`.")
            if catch_up and vectors.has_unseen(db, model):
                rows, until = vectors.lacking(db, model, STEP + 1)
                if len(rows) <= STEP:
                    self._store(model, rows, until)
                else:
                    log.warning("Many passages have no vector yet. Run `kontextual index`.")
            [vector] = self._embed(model.name, [text], model.dimension, question=True)
        except KontextualError as error:
            self._resting_until = time.monotonic() + REST
            log.warning("Only keywords were used. %s %s", error, error.diagnostic.hint or "")
            return None
        from kontextual.index.likeness import QuestionVector, Space

        if not (space := self._space) or space.model != model:
            space = self._space = Space(db, model, self._graph(model))
        return QuestionVector(space, vector)

    def of_passages(self, passages: Sequence[Passage], name: str | None) -> Vectors:
        model = self._model(name)
        from kontextual.index.likeness import as_matrix

        digests = [digest_of(embedded_text(passage)).hex() for passage in passages]
        held = vectors.by_digest(self._db, model, digests)
        new = list({d: p for d, p in zip(digests, passages, strict=True) if d not in held}.items())
        for start in range(0, len(new), STEP):
            made = self._made(model, {d: embedded_text(p) for d, p in new[start : start + STEP]})
            vectors.store(self._db, model, made)
            held |= made
        values = as_matrix([held[digest] for digest in digests]).tolist() if digests else []
        return Vectors(model.name, model.dimension, values)

    def of_text(self, question: str, name: str | None) -> list[float]:
        model = self._model(name)
        from kontextual.index.likeness import as_matrix

        made = self._embed(model.name, [valid(question)], model.dimension, question=True)
        return list(as_matrix(made)[0].tolist())

    def drop_unused(self) -> None:
        """Within the caller's transaction."""
        for model in vectors.models(self._db):
            self._graph(model).remove(vectors.drop_unused(self._db, model))

    def _graph(self, model: Model) -> "Graph":
        kind = GraphFiles if self._db.dialect == "sqlite" else GraphTable
        return self._graphs.setdefault(model.seq, kind(self._db, model))

    def _model(self, name: str | None) -> Model:
        """That which is named, or else that which was last chosen, or else the default."""
        chosen = vectors.model_in(self._db, CHOSEN)
        name = self._spelled(name) if name else chosen.name if chosen else DEFAULT_MODEL
        weights = self._weights_of(name)
        if model := vectors.known_model(self._db, name, weights):
            return model
        [trial] = self._embed(name, ["Does this model work?"], None)
        return vectors.add_model(self._db, name, weights, len(trial) // 2)

    def _spelled(self, name: str) -> str:
        """A bare name is a folder or a model of the hub. A folder must be found from anywhere."""
        embedder, colon, model = name.partition(":")
        if not colon or os.path.isdir(name):
            embedder, model = "onnx", name
        if embedder == "onnx" and os.path.isdir(model):
            model = os.path.realpath(model)
        return f"{embedder}:{model}"

    def _embedder(self, name: str) -> tuple[Embedder, str]:
        if not all(map(find_spec, ("numpy", "usearch"))):
            hint = "Install kontextual with its `embed` extra."
            raise AdapterUnavailableError("adapter.unavailable", "Embedding needs USearch.", hint)
        embedder, _, model = name.partition(":")
        return self._registry().named("embedder", embedder), model

    def _weights_of(self, name: str) -> str:
        if name not in self._weights:
            embedder, model = self._embedder(name)
            with _blamed(name):
                weights = embedder.prepare(model) if hasattr(embedder, "prepare") else ""
            self._weights[name] = f"{embedder.info.version} {weights}"
        return self._weights[name]

    def _store(self, model: Model, rows: list[Row], until: int) -> None:
        texts = {digest: embedded_text(decode_draft(content)) for digest, content in rows}
        vectors.store(self._db, model, self._made(model, texts), until)

    def _made(self, model: Model, texts: dict[str, str]) -> dict[str, bytes]:
        made = self._embed(model.name, list(texts.values()), model.dimension) if texts else []
        return dict(zip(texts, made, strict=True))

    def _embed(
        self, name: str, texts: list[str], dimension: int | None, question: bool = False
    ) -> list[bytes]:
        embedder, model = self._embedder(name)
        from kontextual.index.likeness import as_stored

        with _blamed(name):
            made = as_stored(embedder.embed(model, texts, question), len(texts), dimension)
        self._resting_until = 0
        return made


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except KontextualError:
        raise
    except Exception as error:
        message = valid(f"The model {name} failed: {type(error).__name__}: {error}.")
        hint = "Choose another with `kontextual index --model`, or do without: `--no-embed`."
        raise KontextualError("embedder.failed", message, hint) from error
