"""Have equal bytes parsed once, however many files hold them.

A file is hashed first, and its digest looked up. If a twin is being parsed just then, it waits for
that result. But to ask costs as much as a small file does. So where the ledger had nothing of a
file's size, a worker parses it at once, unless it seems that a worker has met its content.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import extractions
from kontextual.ledger.queries.children import Child
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.uri import extension_of
from kontextual.plugin.routing import Router

MOST_SIZES = 1 << 16  # Remembered as new. All small sizes fit, and large ones seldom repeat.


class Twins:
    def __init__(self, db: Database, router: Router, workers_share: bool, retries: bool) -> None:
        """`workers_share` digests among themselves. With `retries`, no bad result is reused."""
        self._db = db
        self._router = router
        self._workers_share = workers_share
        self._retries = retries
        self._new_sizes: set[int] = set()
        self._parsing: dict[int, str] = {}  # The digest that each job was sent to be parsed for.
        self._waiting: dict[str, list[Reading]] = {}  # By each digest that is being parsed.
        self._unstored: dict[str, list[Extraction]] = defaultdict(list)

    def first_tasks(self, files: Sequence[Child]) -> list[Task]:
        sizes = Counter(file.item.size for file in files)
        unseen = sizes.keys() - self._new_sizes
        unseen -= extractions.known_sizes(self._db, unseen)
        if len(self._new_sizes) > MOST_SIZES:
            self._new_sizes.clear()
        tasks = []
        for file in files:
            size = file.item.size
            is_first = size in unseen and size not in self._new_sizes
            if is_first:
                self._new_sizes.add(size)
            if self._workers_share:
                tasks.append(Task(file.seq, file.item, False, if_first=size in self._new_sizes))
            else:  # Nobody would know that a twin beside it is being parsed, so hash them all.
                tasks.append(Task(file.seq, file.item, is_first and sizes[size] == 1))
        return tasks

    def sort(
        self, readings: Sequence[Reading], claimed: Mapping[int, Child]
    ) -> tuple[list[Reading], list[Task]]:
        """Take the workers' answers. Gives the readings that are whole, and what to parse next."""
        whole, hashed = list[Reading](), list[Reading]()
        for reading in readings:
            if result := reading.extraction:
                whole.append(reading)
                if not reading.is_part:
                    self._unstored[result.sha256].append(result)
                hashed += self._waiting.pop(self._parsing.pop(reading.job, result.sha256), ())
            else:
                hashed.append(reading)
        contents = [(reading.item.size, reading.sha256) for reading in hashed]
        stored = extractions.by_content(self._db, contents, reusable=True)
        tasks = []
        for reading in (reading for reading in hashed if reading.job in claimed):
            sha256 = reading.sha256
            earlier = self._unstored.get(sha256, []) + stored.get(sha256, [])
            if self._reuse(reading, earlier, claimed[reading.job].asked_again):
                whole.append(reading)
            elif sha256 in self._waiting or (reading.met and not earlier):
                self._waiting.setdefault(sha256, []).append(reading)
            else:
                self._parsing[reading.job], self._waiting[sha256] = sha256, []
                tasks.append(Task(reading.job, reading.item))
        return whole, tasks

    def give_up(self) -> list[Reading]:
        """The files that still wait, now that no worker has anything left to answer."""
        waiting = [replace(twin, met=False) for twins in self._waiting.values() for twin in twins]
        self._waiting.clear()
        self._parsing.clear()
        return waiting

    def stored(self, but: Sequence[Reading]) -> None:
        """The ledger now has every result but these."""
        self._unstored.clear()
        for result in filter(None, (reading.extraction for reading in but if not reading.is_part)):
            self._unstored[result.sha256].append(result)

    def _reuse(self, reading: Reading, candidates: list[Extraction], again: bool) -> bool:
        for earlier in candidates:
            recipe = self._router.adapt(earlier.recipe, extension_of(reading.item.uri))
            if recipe and not ((again or self._retries) and earlier.has_problem):
                same = recipe == earlier.recipe and not earlier.provenance
                reading.extraction = (
                    earlier if same else replace(earlier, recipe=recipe, provenance=None)
                )
                reading.reused = True
                return True
        return False
