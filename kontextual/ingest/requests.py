"""Turn what a user asked for into a request, refusing at once what cannot work."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from kontextual.extraction.passwords import read_passwords
from kontextual.ingest.scan import Survey, ignore_rules, listing_error
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import jobs, retries, roots, sources
from kontextual.model.diagnostic import valid
from kontextual.model.errors import KontextualError
from kontextual.model.job import Request
from kontextual.model.options import Identity, Options
from kontextual.model.status import Preview
from kontextual.model.uri import is_within, lies_under, to_openable, to_path, to_uri
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Router


def make(
    db: Database,
    registry: Registry,
    places: Sequence[str | os.PathLike[str]],
    options: Options,
    actor: str,
    correlation_id: str | None,
) -> Request:
    if not places:
        raise TypeError("name at least one file, folder or URL")
    uris = {_as_known(db, to_uri(place)) for place in places}
    named = sorted(uri for uri in uris if not lies_under(uri.rpartition("/")[0], uris - {uri}))
    for root in named:
        registry.connector_for(root)
        ignore_rules(db, root, options)
        require_present(root)
        if db.folder and is_within(root, to_uri(db.folder)):
            message = f"{to_path(root)} is the workspace, or lies in it."
            raise KontextualError("source.is_workspace", message, "Choose another --workspace.")
    Router(registry, options)
    read_passwords(options.password_file)
    return Request(
        sources=tuple(named),
        options=replace(options, identity=options.identity or _last_policy(db, named)),
        actor=_text(actor),
        correlation_id=_text(correlation_id or jobs.new_ids(1)[0]),
        plugins=tuple(registry.added()),
    )


def retry(db: Database, seqs: Sequence[int], actor: str) -> list[int]:
    """Queue jobs again. A retry must not act on what the user meant for an earlier day."""
    parents = retries.retry(db, seqs, actor)
    for seq, phase in parents.items():
        request = jobs.parent(db, seq).request
        options = replace(request.options, allow_deletes=False, drop_validators=())
        if phase.saw_its_end:
            options = replace(options, force=False, identity=_last_policy(db, request.sources))
        jobs.amend(db, seq, replace(request, options=options, plugins=()))
    return list(parents)


def revisit(
    db: Database, files: Sequence[str], actor: str, *, allow_deletes: bool = False
) -> list[int]:
    """Queue a job for each root of these files, with the options that the root last had.

    Unless it is to delete them, it parses those that have a problem again.
    """
    known, by_root = roots.load(db), defaultdict[str, list[str]](list)
    for uri in files:
        if root := roots.nearest(known, uri):
            by_root[root.uri].append(uri)
    seqs = []
    for uri, paths in by_root.items():
        options = replace(known[uri].options, force=False, allow_deletes=allow_deletes)
        correlation_id = jobs.new_ids(1)[0]
        request = Request(
            sources=(uri,), options=options, actor=actor, correlation_id=correlation_id
        )
        job = jobs.submit(db, "ingest", request, paths)
        job.summary.retries_known = not allow_deletes
        jobs.save(db, job)
        seqs.append(job.seq)
    return seqs


def require_present(root: str) -> None:
    """A mistyped local path is an error before any job or workspace is made."""
    if root.startswith("file://"):
        try:
            os.stat(to_openable(root))
        except OSError as error:
            raise listing_error(root, "local", error) from error


def preview(db: Database, registry: Registry, request: Request) -> Preview:
    read: list[str] = []
    missing: list[str] = []
    listed = 0
    for root in request.sources:
        survey = Survey(db, registry, root, request.options)
        read += [item.uri for page in survey.pages() for item in page.changed]
        missing += survey.missing().files
        listed += survey.listed
    return Preview(tuple(read), tuple(missing), listed - len(read))


def _as_known(db: Database, uri: str) -> str:
    """Where two spellings lead to one folder, it must not become a second source."""
    stored = sources.as_stored(db, uri)
    with suppress(OSError):
        if stored != uri and os.path.samefile(to_openable(stored), to_openable(uri)):
            return stored
    return uri


def _last_policy(db: Database, uris: Sequence[str]) -> Identity:
    known = roots.load(db).values()
    above = [root for root in known if any(is_within(uri, root.uri) for uri in uris)]
    return (above[-1].options.identity if above else None) or "source-location"


def _text(name: str) -> str:
    """A name from the command line, as every database can store it."""
    return valid(name.replace("\0", ""))
