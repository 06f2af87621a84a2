"""Compare a source's listing with the ledger. Nothing here writes."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import sources
from kontextual.ledger.queries.sources import Page
from kontextual.model.errors import KontextualError
from kontextual.model.item import Gap, Item, Mount, Scan
from kontextual.model.options import Options
from kontextual.model.uri import is_within, to_path, to_uri
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import BLOCKED, Router
from kontextual.rules.ignore import IgnoreRules
from kontextual.workers.reader import printable

PAGE = 2000


@dataclass
class Difference:
    """A page of a listing: the files that need work, and those that do not."""

    changed: list[Item] = field(default_factory=list)
    unchanged: Page = field(default_factory=Page)


class Survey:
    """One look at a root, or at some `paths` in it. Read `pages` to the end before `missing`."""

    def __init__(
        self,
        db: Database,
        registry: Registry,
        root: str,
        options: Options,
        paths: Sequence[str] | None = None,
        queued: Container[str] = (),
    ) -> None:
        """Files in `queued` are being dealt with already, and stand in no page."""
        self._queued = queued
        self.root = root
        self.gaps: list[Gap] = []
        self.mounts: set[str] = set()
        self.listed = 0
        self.known = 0
        self.edits = 0  # Changed files that the ledger knew.
        self._db = db
        self._options = options
        self._registry = registry
        self._is_current = cache(Router(registry, options).is_current)
        self._rules = ignore_rules(db, root, options)
        self._paths = None if paths is None or root in paths else outermost(paths, root)
        self._scopes = {root} if self._paths is None else set(self._paths)
        self._seen: set[int] = set()

    def pages(self, *, retry_blocked: bool = True, retry_bad: bool = False) -> Iterator[Difference]:
        """`retry_blocked` and `retry_bad` count such files as changed even if they are not."""
        items, force = self._items(), self._options.force
        while page := list(islice(items, PAGE)):
            self.listed += len(page)
            known = {row[0]: row for row in sources.tokens(self._db, [item.uri for item in page])}
            self._seen.update([row[1] for row in known.values()])
            difference = Difference()
            good = difference.unchanged.good
            for item in page:
                if item.uri in self._queued:
                    continue
                if not (row := known.get(item.uri)):
                    difference.changed.append(item)
                    continue
                _, seq, token, recipe, verdict, diagnostics = row
                current = self._is_current(recipe) or (BLOCKED in recipe and not retry_blocked)
                if token != item.token or force or not current:
                    self.edits += 1
                    difference.changed.append(item)
                elif verdict == "succeeded":
                    good.append(seq)
                elif retry_bad and verdict != "skipped":
                    difference.changed.append(item)
                else:
                    reasons = sources.decode_diagnostics(diagnostics)
                    difference.unchanged.others.append((item.uri, verdict, reasons))
            yield difference

    def missing(self) -> list[str]:
        """Known files that the listing would have shown and did not."""
        if self._paths is None and sources.count_within(self._db, self.root) == len(self._seen) > 1:
            return []
        gaps = {gap.uri for gap in self.gaps}
        missing = [
            uri
            for seq, uri in sources.files_within(self._db, self._scopes)
            if seq not in self._seen and not self._rules.of_uri(uri) and not lies_under(uri, gaps)
        ]
        if missing:  # Counted no further than it takes to tell whether most files are missing.
            self.known = sources.count_within(self._db, self.root, 2 * len(missing))
        return missing

    def lost_mounts(self, known: Iterable[str], missing: Sequence[str]) -> list[str]:
        return [
            mount
            for mount in known
            if mount not in self.mounts and any(is_within(uri, mount) for uri in missing)
        ]

    def root_is_empty(self) -> bool:
        """Whether there is no file at all, whatever the patterns say."""
        if self.listed:
            return False
        plain = Options(follow_symlinks=self._options.follow_symlinks)
        entries = list_source(self._db, self._registry, self.root, plain)
        return not any(isinstance(entry, Item) for entry in entries)

    def covers(self, uri: str) -> bool:
        return lies_under(uri, self._scopes)

    def _items(self) -> Iterator[Item]:
        for entry in list_source(self._db, self._registry, self.root, self._options, self._paths):
            if isinstance(entry, Item):
                yield entry
            elif isinstance(entry, Gap):
                self.gaps.append(entry)
            else:
                self.mounts.add(entry.uri)


def list_source(
    db: Database,
    registry: Registry,
    root: str,
    options: Options,
    paths: Sequence[str] | None = None,
    hidden: Sequence[str] = (),
) -> Iterator[Item | Gap | Mount]:
    """All under the root, or under `paths` in it, that is neither ignored nor in `hidden`."""
    connector, rules = registry.connector_for(root), ignore_rules(db, root, options, hidden)
    scan = Scan(
        root, rules.of_entry, None if paths is None else tuple(paths), options.follow_symlinks
    )
    selects = "selects" in connector.info.capabilities
    scopes = {root} if paths is None else set(paths)
    try:
        for entry in connector.list(scan):
            if isinstance(entry, Item):
                if selects or (lies_under(entry.uri, scopes) and not rules.of_uri(entry.uri)):
                    yield entry
            elif isinstance(entry, Gap | Mount):
                yield entry
            else:
                raise TypeError(f"it listed a {type(entry).__name__}, not an Item")
    except KontextualError:
        raise
    except Exception as error:
        raise listing_error(root, connector.info.name, error) from error


def ignore_rules(
    db: Database, root: str, options: Options, hidden: Sequence[str] = ()
) -> IgnoreRules:
    return IgnoreRules(root, options, [*hidden, to_uri(db.folder)] if db.folder else hidden)


def listing_error(root: str, connector: str, error: Exception) -> KontextualError:
    path, kept = to_path(root), "Nothing that was ingested from it has been deleted."
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return KontextualError("source.not_found", f"{path} does not exist.", "Check the path.")
    if isinstance(error, PermissionError):
        message = f"Permission to list {path} was denied."
        return KontextualError("source.permission_denied", message, kept)
    cause = printable(getattr(error, "strerror", None) or repr(error))
    message = f"The {connector} connector could not list {path}: {cause}."
    return KontextualError("source.unavailable", message, kept, isinstance(error, OSError))


def outermost(uris: Iterable[str], root: str) -> tuple[str, ...]:
    """Those of the URIs within the root that lie under no other."""
    inside = {uri for uri in uris if is_within(uri, root)}
    return tuple(sorted(uri for uri in inside if inside.isdisjoint(_lineage(uri)[1:])))


def lies_under(uri: str, places: set[str]) -> bool:
    """Whether the URI is one of the places, or within one."""
    return not places.isdisjoint(_lineage(uri))


def _lineage(uri: str) -> list[str]:
    """The URI, then each folder above it."""
    lineage = [uri]
    while "/" in uri:
        uri = uri[: uri.rfind("/")]
        lineage.append(uri)
    return [*lineage, lineage[0].partition("://")[0] + ":///"]
