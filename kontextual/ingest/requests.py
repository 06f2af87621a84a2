"""Turn what a user asked for into a request, refusing at once what cannot work."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from kontextual.extraction.passwords import read_passwords
from kontextual.ingest.scan import Survey, ignore_rules, lies_under, listing_error
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import jobs, sources
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.errors import KontextualError
from kontextual.model.job import Request
from kontextual.model.options import Identity, Options
from kontextual.model.status import Preview
from kontextual.model.uri import is_within, to_path, to_uri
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
    uris = {to_uri(place) for place in places}
    roots = sorted(uri for uri in uris if not lies_under(uri.rpartition("/")[0], uris - {uri}))
    for root in roots:
        registry.connector_for(root)
        ignore_rules(db, root, options)
        require_present(root)
        if db.folder and is_within(root, to_uri(db.folder)):
            message = f"{to_path(root)} is the workspace, or lies in it."
            raise KontextualError("source.is_workspace", message, "Choose another --workspace.")
    Router(registry, options)
    read_passwords(options.password_file)
    return Request(
        sources=tuple(roots),
        options=replace(options, identity=options.identity or _last_policy(db, roots)),
        actor=_text(actor),
        correlation_id=_text(correlation_id or jobs.new_ids(1)[0]),
        plugins=tuple(registry.added()),
    )


def renewed(db: Database, job: Parent) -> Request:
    """The request for a retry, which must not act on what the user meant for an earlier day."""
    options = replace(job.request.options, allow_deletes=False)
    if job.summary.is_closed:
        options = replace(options, force=False, identity=_last_policy(db, job.request.sources))
    return replace(job.request, options=options, plugins=())


def require_present(root: str) -> None:
    """A mistyped local path is an error before any job or workspace is made."""
    if root.startswith("file://"):
        try:
            os.stat(to_path(root))
        except OSError as error:
            raise listing_error(root, "local", error) from error


def preview(db: Database, registry: Registry, request: Request) -> Preview:
    read: list[str] = []
    missing: list[str] = []
    listed = 0
    for root in request.sources:
        survey = Survey(db, registry, root, request.options)
        read += [item.uri for page in survey.pages() for item in page.changed]
        missing += survey.missing()
        listed += survey.listed
    return Preview(tuple(read), tuple(missing), listed - len(read))


def _last_policy(db: Database, roots: Sequence[str]) -> Identity:
    known = sources.roots(db).values()
    above = [root for root in known if any(is_within(uri, root.uri) for uri in roots)]
    return (above[-1].options.identity if above else None) or "source-location"


def _text(name: str) -> str:
    """A name from the command line, as every database can store it."""
    return name.replace("\0", "").encode(errors="backslashreplace").decode()
