"""A workspace's roots: `Workspace.sources`."""

import builtins
import os
from collections.abc import Callable

from msgspec.structs import replace

from kontextual.ingest.requests import require_present
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import (
    catalog,
    jobs,
    relocation,
    retries,
    roots,
    sources,
    tallies,
    uploads,
)
from kontextual.model.diagnostic import diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.job import moment
from kontextual.model.upkeep import SourceChange, SourceStatus
from kontextual.model.uri import is_within, to_path, to_uri
from kontextual.rules.ignore import IgnoreRules
from kontextual.upkeep.exclusive import exclusively

Path = str | os.PathLike[str]
PAGE = 2000  # Files that are deleted with one batch of the feed.


class Sources:
    """With `dry_run`, a method only says what it would do."""

    def __init__(self, db: Database, actor: str, uri_of: Callable[[Path], str]) -> None:
        self._db = db
        self._actor = actor
        self._uri_of = uri_of

    def list(self) -> list[SourceStatus]:
        with self._db.read():
            return [
                SourceStatus(
                    uri=root.uri,
                    options=root.options,
                    validators=root.validators,
                    last_scan=moment(root.scanned) if root.scanned else None,
                    fault=root.fault,
                    files=tallies.within(self._db, root.uri),
                    held_deletions=len(sources.held_within(self._db, [root.uri])),
                )
                for root in roots.load(self._db).values()
            ]

    def move(
        self, old: Path, new: Path, *, dry_run: bool = False, actor: str | None = None
    ) -> SourceChange:
        """Keep the assets of the roots at or under `old`, now that they lie at `new`."""
        db, before, after = self._db, self._uri_of(old), to_uri(new)
        require_present(after)
        plan = self._plan_move(before, after)
        if dry_run:
            return plan
        with exclusively(db, actor or self._actor, (before, after)) as job:
            plan = self._plan_move(before, after)
            self._cancel_jobs(lambda uri: is_within(uri, before), job)
            relocation.move(db, job, before, after)
        return replace(plan, done=True)

    def remove(
        self, root: Path, *, dry_run: bool = False, actor: str | None = None
    ) -> SourceChange:
        """Delete a root's assets, but for those that another root holds too. No file is touched."""
        db, uri = self._db, self._uri_of(root)
        if dry_run:
            return self._plan_removal(uri)[0]
        with exclusively(db, actor or self._actor, (uri,)) as job:
            plan, files = self._plan_removal(uri)
            self._cancel_jobs(uri.__eq__, job)
            for start in range(0, len(files), PAGE):
                gone = dict.fromkeys(files[start : start + PAGE])
                catalog.publish(db, job, jobs.new_ids(1)[0], [], gone, str)
            roots.forget(db, uri)
            job.summary.deleted = len(files)
        return replace(plan, done=True)

    def _note_upload(self, path: Path) -> None:
        uploads.note(self._db, to_uri(path))

    def _plan_move(self, old: str, new: str) -> SourceChange:
        known = roots.load(self._db)
        if not any(is_within(root, old) for root in known):
            if new in known:  # As after a move that was killed when its work was done.
                message = f"{to_path(old)} is no source of this workspace, but {to_path(new)} is."
                hint = "If you have asked for this move before, it is done."
                raise KontextualError("source.not_found", message, hint)
            raise self._no_root(old)
        if is_within(old, new) or is_within(new, old):
            message = f"{to_path(new)} and {to_path(old)} lie one within the other."
            hint = "Move the source to a third place first, and from there to the new one."
            raise KontextualError("source.overlaps", message, hint)
        if taken := relocation.first_taken(self._db, old, new):
            message = f"{to_path(taken)} has been ingested at the new place already."
            hint = f"Run `kontextual sources remove {to_path(new)}` first."
            raise KontextualError("source.overlaps", message, hint)
        files = sum(tallies.within(self._db, old).values())
        assets = relocation.count_assets(self._db, old)
        return SourceChange(uri=old, new_uri=new, files=files, assets=assets)

    def _plan_removal(self, uri: str) -> tuple[SourceChange, builtins.list[str]]:
        db, known = self._db, roots.load(self._db)
        if uri not in known:
            raise self._no_root(uri)
        others = [
            (root.uri, IgnoreRules(root.uri, root.options))
            for root in known.values()
            if root.uri != uri and (is_within(root.uri, uri) or is_within(uri, root.uri))
        ]
        files = [
            file
            for _, file, _ in sources.files_within(db, [uri])
            if not any(is_within(file, root) and not rules.of_uri(file) for root, rules in others)
        ]
        assets = relocation.count_ending(db, uri, set(files))
        return SourceChange(uri=uri, new_uri=None, files=len(files), assets=assets), files

    def _cancel_jobs(self, is_concerned: Callable[[str], bool], own: jobs.Parent) -> None:
        why = diagnose("job.superseded", "Its source was moved or removed.", severity="info")
        for job in jobs.unfinished(self._db):
            if job.kind == "ingest" and any(map(is_concerned, job.request.sources)):
                retries.cancel(self._db, job.job_id, own.request.actor, why)

    def _no_root(self, uri: str) -> KontextualError:
        message = f"{to_path(uri)} is no source of this workspace."
        return KontextualError("source.not_found", message, "`kontextual sources list` names them.")
