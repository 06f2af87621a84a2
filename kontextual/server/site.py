"""All that one server's routes work with, and what they do beyond one call of the workspace."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from fastapi import Depends, Query, Request
from msgspec.structs import asdict, replace

from kontextual.model.asset import Explanation
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.flow import FlowStatus
from kontextual.model.job import Job
from kontextual.model.options import Options
from kontextual.model.status import Status
from kontextual.model.uri import MEMBER, is_within, lies_in, to_path, to_uri
from kontextual.server import uploads
from kontextual.server.address import Address
from kontextual.server.errors import Refusal
from kontextual.server.guard import Caller, Keys
from kontextual.server.monitor import Monitor
from kontextual.service import Service
from kontextual.workspace import Workspace

# The patterns of the watched sources are not meant for a file that someone has sent.
_SENT = {"include": (), "exclude": ("/" + uploads.DRAFT + "*",), "default_ignores": False}
_DETOURS = {".", "..", ""}


class ServerStatus(Status, frozen=True, kw_only=True):
    """As `status`. `service_faults` says why the queue, the index or a flow stands still."""

    watched: tuple[str, ...]
    is_indexing: bool
    service_faults: dict[str, Diagnostic]


@dataclass
class Site:
    """`options` are those of `Workspace.watch`. `scratch` opens a workspace that stores nothing."""

    workspace: Workspace
    service: Service
    address: Address
    keys: Keys
    uploads: Path
    max_size: int
    options: dict[str, Any]
    scratch: Callable[[], Workspace]
    monitor: Monitor = field(default_factory=Monitor)
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def index_wait(self) -> float:
        """Behind a long ingestion a question is answered at once, from what is there so far."""
        return 0 if self.monitor.is_reading else self.service.index_wait

    def status(self) -> ServerStatus:
        known, faults = self.workspace.status(), self.service.faults
        known = replace(known, source_faults=known.source_faults | faults("source"))
        stopped = {
            f"{kind} {name}".strip(): fault
            for kind in ("queue", "index", "flow")
            for name, fault in faults(kind).items()
        }
        return ServerStatus(
            **asdict(known),
            watched=tuple(self.service.watched),
            is_indexing=self.service.is_indexing,
            service_faults=stopped,
        )

    def flows(self) -> tuple[list[FlowStatus], dict[str, Diagnostic]]:
        """Where each stands, and why the others cannot even be told of."""
        found, broken, faults = [], {}, self.service.faults("flow")
        for name in self.workspace.flows.names():
            try:
                flow = self.workspace.flows.status(name)
            except KontextualError as error:
                broken[name] = error.diagnostic
                continue
            own = (faults[name],) if name in faults and not flow.unresolved else ()
            found.append(replace(flow, unresolved=flow.unresolved + own))
        return found, broken

    def explain(self, path: str) -> Explanation:
        """It looks at the source, so a caller must not be able to send it to any other host."""
        uri, roots = to_uri(path), [root.uri for root in self.workspace.browse(limit=1000).items]
        if not uri.startswith("file://") and not any(lies_in(uri, root) for root in roots):
            reason = "It lies in no source that was ingested."
            return Explanation(uri=uri, status="never_seen", reason=reason)
        return self.workspace.explain(uri)

    def ingest(self, sources: Sequence[str], actor: str, force: bool = False) -> Job:
        """Queue a look at these parts of the served roots, under those roots' own rules."""
        wanted = [to_uri(source) for source in sources] or self.service.watched
        roots = set(map(self._root_of, wanted))
        if not roots:
            hint = "Name a folder when you start it: `kontextual serve FOLDER`."
            raise Refusal(403, "request.not_served", "This server watches no source.", hint)
        return self.workspace.ingest(
            *roots,
            only=None if roots == set(wanted) else wanted,
            queue=True,
            **self._options_with(actor=actor, force=force),
        )

    def upload(self, name: str, content: BinaryIO, actor: str) -> Job:
        path = uploads.keep(self.uploads, name, content)
        self.workspace.sources._note_upload(path)
        options = self._options_with(**_SENT, actor=actor)
        return self.workspace.ingest(self.uploads, only=[path], queue=True, **options)

    def catch_up_with_uploads(self) -> None:
        if self.uploads.is_dir():
            uploads.drop_drafts(self.uploads)
            self.workspace.ingest(self.uploads, queue=True, **self._options_with(**_SENT))

    def extract(self, name: str, content: BinaryIO) -> NormalizedDocument:
        with tempfile.TemporaryDirectory(prefix="kontextual-") as folder, self.scratch() as scratch:
            with open(path := os.path.join(folder, name), "xb") as file:
                shutil.copyfileobj(content, file)
            job = scratch.ingest(path, **self._options_with(**_SENT))
            outcome = next(scratch.items(job.job_id), None)
            if outcome and outcome.asset_id:
                return scratch.asset(outcome.asset_id).document
        cause = (outcome or job).diagnostics[0]
        raise KontextualError(cause.code, cause.message, cause.hint, cause.retriable)

    def _options_with(self, **own: object) -> dict[str, Any]:
        """The watchers' options, less those that were meant for their first scan."""
        return job_options(self.options) | {"force": False, "allow_deletes": False} | own

    def _root_of(self, uri: str) -> str:
        """The message is the same whatever is there, so that it tells nothing of the machine."""
        is_plain = MEMBER not in uri and "%00" not in uri and not _DETOURS & {*uri.split("/")[3:]}
        # As a path, a local URI has the links in its folders resolved.
        if is_plain and (not uri.startswith("file://") or to_uri(to_path(uri)) == uri):
            for root in self.service.watched:
                if is_within(uri, root):
                    return root
        served = ", ".join(map(to_path, self.service.watched)) or "none"
        message = "A source must lie under one of the served roots."
        raise Refusal(403, "request.not_served", message, f"They are: {served}.")


def job_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a watcher's options that say how files are found and read."""
    return {name: value for name, value in options.items() if name in Options.__struct_fields__}


# These are coroutines, though they wait for nothing, as FastAPI gives any other function a thread.


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Here = Annotated[Site, Depends(_site)]
Who = Annotated[Caller, Depends(_caller)]


async def administrator(caller: Who) -> None:
    if not caller.is_administrator:
        message = "This is for the administrator, and your token is a reader's."
        raise Refusal(403, "request.forbidden", message, "Use the administrator's token.")


async def _principals(
    caller: Who,
    narrowed: Annotated[
        list[str],
        Query(alias="as", max_length=100, description="For the administrator: ask as these."),
    ] = [],  # noqa: B006 (FastAPI copies it)
) -> Sequence[str] | None:
    if narrowed:
        await administrator(caller)
    return narrowed or caller.principals


Principals = Annotated[Sequence[str] | None, Depends(_principals)]
