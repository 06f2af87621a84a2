"""Compare a source's listing with the ledger. Nothing here writes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from kontextual.ingest.validators import MissingValidators
from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import permissions, sources
from kontextual.ledger.queries.access import audience_of
from kontextual.ledger.queries.sources import Page
from kontextual.model.diagnostic import printable
from kontextual.model.errors import KontextualError
from kontextual.model.item import Gap, Item, Mount, Permissions, Scan
from kontextual.model.options import Options
from kontextual.model.uri import lies_under, outermost, to_path, to_uri
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import AGAIN, BLOCKED, Router
from kontextual.rules.deletions import TIDYING
from kontextual.rules.ignore import IgnoreRules

PAGE = 2000
DENIED = "source.permission_denied"


@dataclass
class Difference:
    """A page of a listing: the files that need work, and those that do not.

    Of the latter, some have other readers now. Files whose deletion was held may have `returned`.
    """

    changed: list[Item] = field(default_factory=list)
    unchanged: Page = field(default_factory=Page)
    relabelled: dict[str, Permissions] = field(default_factory=dict)
    returned: list[str] = field(default_factory=list)


@dataclass
class Missing:
    """Known files that a listing would have shown and did not, of which some are `held` already.

    The rest tells whether that looks like an accident. `known` is how many files the root had.
    """

    root: str
    files: list[str] = field(default_factory=list)
    held: set[str] = field(default_factory=set)
    mounts: set[str] = field(default_factory=set)
    known: int = 0
    root_is_empty: bool = False


class Survey:
    """One look at a root, or at some `paths` in it. Read `pages` to the end before `missing`."""

    def __init__(
        self,
        db: Database,
        registry: Registry,
        root: str,
        options: Options,
        paths: Sequence[str] | None = None,
        queued: Collection[str] = (),
    ) -> None:
        """Files in `queued` are being dealt with already, and stand in no page."""
        self._queued = queued
        self.root = root
        self.gaps: list[Gap] = []
        self.mounts: set[str] = set()
        self.listed = 0
        self.edits = 0  # Changed files that the ledger knew.
        self._db = db
        self._options = options
        self._registry = registry
        self._is_current = cache(Router(registry, options).is_current)
        self._missing_validators = MissingValidators(db, registry, options)
        self._rules = ignore_rules(db, root, options)
        self._paths = None if paths is None or root in paths else outermost(paths, root)
        self._scopes = {root} if self._paths is None else set(self._paths)
        self._seen: set[int] = set()

    @property
    def is_whole(self) -> bool:
        return self._paths is None

    def pages(self, *, retry_blocked: bool = True, retry_bad: bool = False) -> Iterator[Difference]:
        """`retry_blocked` and `retry_bad` count such files as changed even if they are not."""
        items = self._items()
        while page := list(islice(items, PAGE)):
            self.listed += len(page)
            known = {row[0]: row for row in sources.tokens(self._db, [item.uri for item in page])}
            self._seen.update([row[1] for row in known.values()])
            if self._queued:
                page = [item for item in page if item.uri not in self._queued]
            again = sources.with_problems(self._db, list(known)) if retry_bad else set()
            yield self._compare(page, known, again, retry_blocked)

    def missing(self) -> Missing:
        found, db = Missing(self.root, mounts=self.mounts), self._db
        # An object store may have a file at the root itself, which the count leaves out.
        is_plain = self.is_whole and not sources.tokens(db, [self.root])
        if is_plain and sources.count_within(db, self.root) == len(self._seen):
            return found
        gaps = {gap.uri for gap in self.gaps}
        for seq, uri, held in sources.files_within(db, self._scopes):
            if seq in self._seen or lies_under(uri, gaps):
                continue
            if (held and self._options.allow_deletes) or not self._rules.of_uri(uri):
                found.files.append(uri)
                if held:
                    found.held.add(uri)
        if found.files:
            if len(found.files) > TIDYING:  # Fewer are never held for their number.
                found.known = sources.count_within(db, self.root)
            found.root_is_empty = self._root_is_empty()
        return found

    def closed_folders(self) -> list[str]:
        """Those that we may no longer list, and whose files' readers are still on record."""
        denied = (g.uri for g in self.gaps if g.diagnostic and g.diagnostic.code == DENIED)
        return [uri for uri in denied if permissions.has_readers(self._db, uri)]

    def _compare(
        self, page: list[Item], known: dict[str, Row], again: set[str], retry_blocked: bool
    ) -> Difference:
        difference, force, is_current = Difference(), self._options.force, self._is_current
        good, bad = difference.unchanged.good, []
        for item in page:
            if not (row := known.get(item.uri)):
                difference.changed.append(item)
                continue
            uri, seq, token, recipe, verdict, audience, held = row
            if held:
                difference.returned.append(uri)
            if token != item.token or (
                (force or not is_current(recipe) or uri in again)
                and not self._stands(item, recipe, retry_blocked)
            ):
                self.edits += 1
                difference.changed.append(item)
                continue
            rights = item.permissions
            if (
                audience is not None
                and audience != audience_of(rights.readers)
                and (verdict == "succeeded" or permissions.narrows(self._db, uri, rights))
            ):
                difference.relabelled[uri] = rights
            if verdict == "succeeded":
                good.append(seq)
            else:
                bad.append(uri)
        records = sources.records(self._db, bad) if bad else {}
        difference.unchanged.others += [
            (record.uri, record.verdict, record.diagnostics) for record in records.values()
        ]
        return difference

    def _stands(self, item: Item, recipe: str, retry_blocked: bool) -> bool:
        """Whether an unchanged file's outcome stays, though there is cause to read it again."""
        if BLOCKED in recipe and not retry_blocked and not self._options.force:
            return True
        is_verdict = recipe not in (AGAIN, BLOCKED)
        return bool(is_verdict and self._missing_validators.refusal(item))

    def _root_is_empty(self) -> bool:
        """Whether there is no file at all, whatever the patterns say."""
        if self.listed:
            return False
        plain = Options(follow_symlinks=self._options.follow_symlinks)
        entries = list_source(self._db, self._registry, self.root, plain)
        return not any(isinstance(entry, Item) for entry in entries)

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
