"""The index as a workspace uses it. Any number of threads may ask while another catches it up."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kontextual.index import indexer, search
from kontextual.index.precedence import Precedence
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import index
from kontextual.ledger.queries.index import Scope
from kontextual.ledger.queries.keywords import KeywordTables
from kontextual.model.asset import Hit
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.passage import IndexStatus, Passage, Vectors
from kontextual.plugin.registry import Registry

if TYPE_CHECKING:
    from kontextual.index.embedding import Embedding
    from kontextual.index.keywords import Keywords

Progress = Callable[[str, int, int], None]  # The stage, how much of it is done, and of how much.
NOTICEABLE = 4000  # Changes. A question that must wait for more says so.
LOOK_UP = 0.1  # Seconds between looks at `stop` while another thread has the index.
TURN = 20  # Seconds for each stage in the background, before new changes are looked for.
PAUSE, PAUSE_AFTER_FAULT = 0.5, 30  # Seconds between turns.
log = logging.getLogger("kontextual")


class Index:
    """`wait` is the seconds for each stage of catching up, which ends with the step under way.

    None is as long as it takes, and 0 not at all. All catching up ends once `closing` is set.
    Modules load when they are first needed, so that `search` does not pay for tantivy or a model.
    """

    def __init__(
        self, db: Database, registry: Callable[[], Registry], closing: threading.Event
    ) -> None:
        self._db = db
        self._registry = registry
        self._closing = closing
        self._following = threading.Lock()
        self._precedence = Precedence()

    def update(
        self,
        embed: bool | None = None,
        model: str | None = None,
        *,
        on_progress: Progress | None = None,
        wait: float | None = None,
        stop: threading.Event | None = None,
    ) -> IndexStatus:
        """Catch up, words first, so that a model that fails costs them nothing."""
        if embed is False and model:
            raise ValueError("A model cannot be named while embedding is turned off.")
        if self._db.read_only:
            with self._db.write():  # This refuses, and says why.
                pass
        limit, report = _Limit(wait, self._closing, stop), on_progress or _unheard
        self._follow(limit, report, with_keywords=True)
        self._embedding.choose(embed, model)
        done, total = 0, index.status(self._db).unembedded

        def advance(passages: int) -> None:
            nonlocal done
            report("Embedding", done := min(done + passages, total), total)

        limit.run(self._embedding.follow(), advance)
        return self.status()

    def status(self) -> IndexStatus:
        """A change counts as lag until the keywords have it too, which follow the tables."""
        taken = 0
        if self._db.count(index.REVISIONS):
            with suppress(KontextualError):  # Files that cannot be used hold nothing.
                taken = self._keywords.revision()
        with self._db.read():
            known = index.status(self._db)
            return replace(known, lag=known.lag + index.revised_since(self._db, taken))

    def update_or_warn(
        self, wait: float | None = None, stop: threading.Event | None = None
    ) -> bool:
        """For a caller whose own work must go on. Gives whether all went well."""
        try:
            self.update(wait=wait, stop=stop)
        except KontextualError as error:
            log.warning("The index is not current. %s %s", error, error.diagnostic.hint or "")
            return False
        return True

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        """A thread follows the feed meanwhile."""
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(PAUSE if self.update_or_warn(TURN, stop) else PAUSE_AFTER_FAULT):
                pass

        thread = threading.Thread(target=follow, name="kontextual index", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def search(self, query: str, scope: Scope, limit: int, wait: float | None) -> list[Hit]:
        self._before_question(wait, with_keywords=False)
        with self._precedence.question():
            return search.find(self._db, query, scope, limit)

    def retrieve(self, text: str, budget: int, scope: Scope, wait: float | None) -> list[Passage]:
        from kontextual.index.ranking import LONGEST_QUESTION
        from kontextual.index.retrieve import retrieve

        if budget < 1:
            raise ValueError(f"budget must be at least 1, not {budget}.")
        text = text.strip()[:LONGEST_QUESTION].encode(errors="replace").decode()
        if not any(map(str.isalnum, text)):
            return []
        self._before_question(wait, with_keywords=True)
        meaning = self._embedding.of_question(text, wait is None and not self._db.read_only)
        with self._precedence.question():
            return retrieve(self._db, self._keywords, meaning, text, budget, scope)

    def vectors(self, passages: Sequence[Passage], model: str | None = None) -> Vectors:
        """From the cache, which gains those that it lacks. The passages need not be indexed.

        The model is the one named, or else the workspace's, or else the default. With no passages
        this still tells its name and dimension.
        """
        return self._embedding.of_passages(passages, model)

    def question_vector(self, question: str, model: str | None = None) -> list[float]:
        """To look for those of `vectors` in another store."""
        return self._embedding.of_text(question, model)

    def prune(self) -> None:
        """Within the transaction that prunes the ledger, drop what was made of what is gone."""
        index.drop(self._db, index.forgotten(self._db))
        self._embedding.drop_unused()

    def erase(self, assets: Sequence[int]) -> None:
        """Within the transaction that erases these rows of `assets`, remove every trace of them.

        Its commit is followed by a rebuild of tantivy's files, which keep what was deleted from
        them. If that is cut short, the next catch-up does it. `Database.shrink` is still to call.
        """
        index.drop(self._db, assets)
        index.purge(self._db)
        self._embedding.drop_unused()
        self._db.after_commit(lambda: self._follow_keywords(_Limit(None), _unheard))

    def close(self) -> None:
        if "_keywords" in self.__dict__:
            self._keywords.close()

    @cached_property
    def _keywords(self) -> "Keywords":
        if self._db.dialect != "sqlite":
            return KeywordTables(self._db)
        try:
            from kontextual.index.keyword_files import KeywordFiles
        except ImportError as error:
            message = f"The keyword index needs tantivy, which does not load: {error}"
            hint = "Install it again. Ingesting, `search` and `export` do not depend on it."
            raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
        return KeywordFiles(self._db)

    @cached_property
    def _embedding(self) -> "Embedding":
        from kontextual.index.embedding import Embedding

        return Embedding(self._db, self._registry)

    def _before_question(self, wait: float | None, with_keywords: bool) -> None:
        if wait == 0:
            return
        lag = index.lag(self._db)
        if self._db.read_only and lag:
            log.warning("The workspace is read-only, and its index lacks %s changes.", f"{lag:,}")
        elif wait is None and lag > NOTICEABLE:
            log.info("Indexing %s changes first.", f"{lag:,}")
        self._follow(_Limit(wait, self._closing), _unheard, with_keywords)

    def _follow(self, limit: "_Limit", report: Progress, with_keywords: bool) -> None:
        if not any(self._following.acquire(timeout=LOOK_UP) for _ in limit.turns()):
            return
        try:
            db = self._db
            total = index.lag(db)
            if not db.read_only:
                steps = indexer.follow(db, self._precedence.give_way)
                limit.run(steps, lambda done: report("Splitting", done, total))
            if with_keywords:
                self._follow_keywords(limit, report)
        finally:
            self._following.release()

    def _follow_keywords(self, limit: "_Limit", report: Progress) -> None:
        from kontextual.index.keywords import next_batch

        first, last = self._keywords.revision(), self._db.count(index.REVISIONS)
        if first != last:
            steps = self._keywords.take(partial(next_batch, self._db, self._precedence.give_way))
            limit.run(steps, lambda at: report("Indexing", at - first, last - first))


def _unheard(stage: str, done: int, total: int) -> None:
    """Progress that nobody asked for."""


class _Limit:
    """Each stage has the whole time, so that a long one cannot starve those after it."""

    def __init__(self, seconds: float | None, *stops: threading.Event | None) -> None:
        self._seconds = math.inf if seconds is None else seconds
        self._stops = [stop for stop in stops if stop]

    def turns(self) -> Iterator[None]:
        deadline = time.monotonic() + self._seconds
        while time.monotonic() < deadline and not any(stop.is_set() for stop in self._stops):
            yield

    def run(self, steps: Generator[int, None, None], after: Callable[[int], None]) -> None:
        with closing(steps):
            for _, step in zip(self.turns(), steps, strict=False):
                after(step)
