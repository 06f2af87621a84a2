"""The inverted index of passages beside a SQLite ledger, kept by tantivy.

Its files are made from the ledger's tables alone. If they are lost or damaged, or belong to another
state of the ledger, they are made again.
"""

import itertools
import logging
import shutil
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import tantivy
from tantivy import Document, Occur, Query

from kontextual import system
from kontextual.ledger.drivers.database import Database, workspace_full
from kontextual.ledger.queries import index
from kontextual.ledger.queries.keywords import TAKEN, Batch
from kontextual.ledger.schema import workspace_id
from kontextual.model.errors import KontextualError

WRITER_MEMORY = 48_000_000  # Bytes.
COMMIT_SECONDS = 30  # The most work that a kill can lose.
LOCK_POLL = 0.05  # Seconds between looks at another process's lock.
MOST_CLASHES = 20  # With others who have a file open, before that counts as a fault.
# Tantivy's own count includes deleted passages. Up to here that would show in a term's weight.
RECOUNTED = 50_000
_MARK = "#"  # The term of one document, which says how far the index has come.
_PASSAGE = "##"  # A term of every other.

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", tokenizer_name="whitespace")
    .add_unsigned_field("passage", fast=True)
    .add_integer_field("asset", indexed=True)
    .add_text_field("mark", stored=True, tokenizer_name="raw")
    .build()
)


class KeywordFiles:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = Path(db.folder, "index", "keywords") if db.folder else None
        self._lock = threading.RLock()
        self._index: tantivy.Index | None = None
        self._seen: object = None
        self._links: TemporaryDirectory[str] | None = None

    def revision(self) -> int:
        searcher = self._searcher()
        with self._faults():
            for _, address in searcher.search(_term(_MARK), 1).hits:
                owner, _, revision = searcher.doc(address)["mark"][0].rpartition(" ")
                # A ledger that was restored from a backup has not heard of the later commits.
                is_known = not self._folder or int(revision) <= self._db.count(TAKEN)
                if owner == self._owner() and is_known:
                    return int(revision)
        return -bool(searcher.num_docs)  # What it holds is not this ledger's.

    def take(self, after: Callable[[int], Batch | None]) -> Generator[int, None, None]:
        if self._db.read_only and self._folder:
            if self.revision() > 0:
                return
            with self._lock:  # It has no files that will do, and they cannot be made there.
                self._folder = self._index = None
        clashes = itertools.count(1)
        while (revision := self.revision()) != self._db.count(index.REVISIONS):
            with _outwaiting(clashes):
                if writer := self._writer():
                    yield from self._write(writer, after)
                else:
                    time.sleep(LOCK_POLL)
                    yield revision

    def frequencies(self, terms: Sequence[str]) -> Mapping[str, int]:
        searcher = self._searcher()
        with self._faults():
            counts = {term: searcher.doc_freq("terms", term) for term in terms}
            if searcher.doc_freq("terms", _PASSAGE) >= searcher.num_docs:
                for term in [term for term, count in counts.items() if 0 < count < RECOUNTED]:
                    counts[term] = searcher.search(_term(term), 1).count  # type: ignore[attr-defined]
        return {term: count for term, count in counts.items() if count}

    def best(
        self,
        weights: Mapping[str, float],
        phrases: Sequence[Sequence[str]],
        limit: int,
        assets: list[int] | None,
    ) -> list[tuple[int, float]]:
        query = _any([Query.boost_query(_term(term), weight) for term, weight in weights.items()])
        if phrases:
            holds = Query.const_score_query(_any(list(map(_phrase, phrases))), 0)
            query = Query.boolean_query([(Occur.Must, holds), (Occur.Should, query)])
        if assets is not None:
            among = Query.const_score_query(Query.term_set_query(_SCHEMA, "asset", assets), 0)
            query = Query.boolean_query([(Occur.Must, among), (Occur.Must, query)])
        searcher = self._searcher()
        with self._faults():
            hits = searcher.search(query, min(limit, searcher.num_docs + 1), count=False).hits
            rows = searcher.fast_field_values("passage", [address for _, address in hits])
        return [(int(row or 0), score) for row, (score, _) in zip(rows, hits, strict=True)]

    def close(self) -> None:
        with self._lock:
            self._index = None
            if self._links:
                self._links.cleanup()

    def _owner(self) -> str:
        return f"{workspace_id(self._db)} {self._db.count(index.EPOCH)}"

    def _writer(self) -> tantivy.IndexWriter | None:
        """None while another has it."""
        with self._faults():
            try:
                return self._opened().writer(WRITER_MEMORY, 1)
            except ValueError as error:
                if "LockBusy" not in str(error):
                    raise
        return None

    def _write(
        self, writer: tantivy.IndexWriter, after: Callable[[int], Batch | None]
    ) -> Generator[int, None, None]:
        """Up to one commit. A caller that stops early keeps the batches that were taken."""
        try:
            with self._faults():  # A killed commit leaves files whose names the next one needs.
                writer.garbage_collect_files()
            if (revision := self.revision()) < 0:
                writer.delete_all_documents()
                revision = 0
                self._note(index.EPOCH, 1)  # The old files must never pass for these.
            owner, until = self._owner(), time.monotonic() + COMMIT_SECONDS
            while time.monotonic() < until and (batch := after(revision)):
                self._add(writer, batch)
                revision = batch.revision
                try:
                    yield revision
                except GeneratorExit:
                    self._commit(writer, owner, revision)
                    raise
            self._commit(writer, owner, revision)
        finally:
            with self._faults():
                writer.wait_merging_threads()  # This frees its lock.
            self._seen = None

    def _add(self, writer: tantivy.IndexWriter, batch: Batch) -> None:
        with self._faults():
            writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "asset", batch.assets))
            for row, asset, terms in batch.passages:
                document = Document()
                document.add_text("terms", f"{terms} {_PASSAGE}")
                document.add_unsigned("passage", row)
                document.add_integer("asset", asset)
                writer.add_document(document)

    def _commit(self, writer: tantivy.IndexWriter, owner: str, revision: int) -> None:
        self._note(TAKEN, max(revision - self._db.count(TAKEN), 0))
        with self._faults():
            writer.delete_documents_by_query(_term(_MARK))
            writer.add_document(Document(terms=_MARK, mark=f"{owner} {revision}"))
            writer.commit()

    def _note(self, counter: str, amount: int) -> None:
        if self._folder:
            with self._db.write():
                self._db.count(counter, amount)

    def _searcher(self) -> tantivy.Searcher:
        clashes = itertools.count(1)
        while True:
            with _outwaiting(clashes), self._faults():
                return self._opened().searcher()

    def _opened(self) -> tantivy.Index:
        """As of the last commit, whichever process made it."""
        with self._lock:
            state = self._state()
            if self._index is None or (self._folder and state != self._seen):
                self._index = self._open()
                self._index.config_reader("manual")
            elif state != self._seen:
                self._index.reload()
            self._seen = state
            return self._index

    def _state(self) -> object:
        with suppress(OSError):
            return (self._folder / "meta.json").read_bytes() if self._folder else True
        return True

    def _open(self) -> tantivy.Index:
        if not self._folder:
            return tantivy.Index(_SCHEMA)
        if self._db.read_only:
            return self._open_linked(self._folder)
        system.files.make_private_folder(self._folder.parent)
        self._folder.mkdir(exist_ok=True)
        try:
            return tantivy.Index(_SCHEMA, str(self._folder))
        except ValueError as error:
            if system.files.is_in_use(error):
                raise
            logging.getLogger("kontextual").warning("The keyword index is made again: %s", error)
            shutil.rmtree(self._folder)
            self._folder.mkdir()
            return tantivy.Index(_SCHEMA, str(self._folder))

    def _open_linked(self, folder: Path) -> tantivy.Index:
        """Even to read, tantivy must write a lock file. So it gets a folder of links."""
        self.close()
        self._links = TemporaryDirectory(prefix="kontextual-")
        for file in folder.glob("[!.]*"):
            Path(self._links.name, file.name).symlink_to(file)
        return tantivy.Index(_SCHEMA, self._links.name)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            if "No space left" in str(error) or "quota" in str(error):
                raise workspace_full(self._db.location, "its keyword index") from error
            message = f"The keyword index of {self._db.location} cannot be used: {error}."
            hint = f"Delete the folder {self._folder}. It is made again from the ledger."
            raise KontextualError("index.damaged", message, hint) from error


@contextmanager
def _outwaiting(clashes: Iterator[int]) -> Iterator[None]:
    """For a step that is repeated. Windows replaces no file while anybody is reading it."""
    try:
        yield
    except KontextualError as error:
        if not system.files.is_in_use(error.__cause__ or error) or next(clashes) > MOST_CLASHES:
            raise
        time.sleep(LOCK_POLL)


def _term(term: str) -> Query:
    return Query.term_query(_SCHEMA, "terms", term, "freq")


def _phrase(words: Sequence[str]) -> Query:
    return Query.phrase_query(_SCHEMA, "terms", list(words)) if words[1:] else _term(words[0])


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
