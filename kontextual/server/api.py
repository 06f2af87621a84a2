"""The routes for programs. Records have the keys that the command line prints with `--json`."""

from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Body, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from kontextual.model.asset import Asset, AssetState, AssetSummary, Explanation, Hit
from kontextual.model.document import NormalizedDocument
from kontextual.model.flow import FlowStatus
from kontextual.model.job import Job, Kind, Outcome, State
from kontextual.model.options import parse_time
from kontextual.model.passage import Passage
from kontextual.model.status import Page
from kontextual.model.uri import to_path
from kontextual.server import feed, metrics, uploads
from kontextual.server.errors import INVALID, Refusal
from kontextual.server.records import (
    ERRORS,
    LARGEST_NUMBER,
    Cursor,
    FileType,
    Json,
    Limit,
    Place,
    describe,
    gives,
    gives_bytes,
)
from kontextual.server.site import Here, Principals, ServerStatus, Who, administrator

LARGEST_BUDGET = 200_000  # Characters.
MOST_HITS = 1000
Id = Annotated[str, Path(description="An id, or enough of its beginning.")]
Version = Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)]
Since = Annotated[str | None, Query(description="A time such as 2026-03-01, or an age such as 2h.")]
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}},
}
# FastAPI would read a form that it knew of before it asks who has sent it.
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}

everybody = APIRouter(responses=ERRORS, tags=["Everybody"])
readers = APIRouter(responses=ERRORS, tags=["Readers"])
administrators = APIRouter(
    responses=ERRORS, tags=["Administrators"], dependencies=[Depends(administrator)]
)
administrators.include_router(feed.router)


@everybody.head("/healthz", include_in_schema=False)  # As many monitors ask.
@everybody.get("/healthz", responses=gives(dict[str, bool]), openapi_extra={"security": []})
async def healthz() -> Response:
    """Whether the server answers. It tells nothing else, as it needs no token."""
    return Json({"ok": True})


@readers.get("/openapi.json", responses=gives(dict[str, Any]))
def openapi(request: Request, site: Here) -> Response:
    """This document."""
    return Json(describe(request.app, site.address.prefix))


@readers.get("/v1/retrieve", responses=gives(Page[Passage]))
def retrieve(
    site: Here,
    principals: Principals,
    q: str,
    budget: Annotated[int, Query(ge=1, le=LARGEST_BUDGET)] = 4000,
    path: Place = None,
    type: FileType = None,
    cursor: Cursor = None,
    limit: Limit = 1000,
) -> Response:
    """The best passages for a question, whose text adds up to at most `budget` characters."""
    start = _rank(cursor)
    found = site.workspace.retrieve(q, budget, path, type, principals, wait=site.index_wait)
    return _ranked(found, start, limit)


@readers.get("/v1/search", responses=gives(Page[Hit]))
def search(
    site: Here,
    principals: Principals,
    q: str,
    path: Place = None,
    type: FileType = None,
    cursor: Cursor = None,
    limit: Limit = 10,
) -> Response:
    """The files that hold every word, best first, up to the thousandth."""
    start = _rank(cursor)
    wanted = min(start + limit + 1, MOST_HITS)
    found = site.workspace.search(
        q, path=path, type=type, limit=wanted, principals=principals, wait=site.index_wait
    )
    return _ranked(found, start, limit)


@readers.get("/v1/assets", responses=gives(Page[AssetSummary]))
def list_assets(
    site: Here,
    principals: Principals,
    path: Place = None,
    type: FileType = None,
    state: AssetState | None = None,
    since: Since = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """The assets, in order of URI."""
    filters: dict[str, Any] = {"path": path, "type": type, "state": state, "since": time_of(since)}
    page = site.workspace.list_assets(**filters, principals=principals, cursor=cursor, limit=limit)
    return Json(page)


@readers.get("/v1/assets/{id}", responses=gives(Asset))
def get_asset(site: Here, principals: Principals, id: Id, version: Version = None) -> Response:
    """An asset with its document, as `export` prints it."""
    return Json(site.workspace.asset(id, version, principals=principals))


@readers.get(
    "/v1/assets/{id}/original",
    response_class=Response,
    responses=gives_bytes("application/octet-stream"),
)
def original(site: Here, principals: Principals, id: Id, version: Version = None) -> Response:
    """The bytes of the file or member, as a download, if the source still has them."""
    content = site.workspace.original(id, version, principals=principals)
    uri = site.workspace.asset(id, version, principals=principals).uri
    name = quote(uploads.safe_name(to_path(uri)), safe="")
    saving = {"content-disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(content, headers=saving, media_type="application/octet-stream")


@readers.get(
    "/v1/assets/{id}/pages/{n}", response_class=Response, responses=gives_bytes("image/png")
)
def page_picture(
    site: Here, principals: Principals, id: Id, n: Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]
) -> Response:
    """A PDF's page, at two pixels to a point."""
    picture = site.workspace.page_picture(id, n, principals=principals)
    return Response(picture, media_type="image/png")


@administrators.get("/v1/status", responses=gives(ServerStatus))
def status(site: Here) -> Response:
    """The whole workspace at a glance."""
    return Json(site.status())


@administrators.get("/metrics", response_class=Response, responses=gives_bytes("text/plain"))
def get_metrics(site: Here) -> Response:
    """The status, for Prometheus."""
    return Response(metrics.metrics_of(site), media_type=metrics.MEDIA_TYPE)


@administrators.get("/v1/problems", responses=gives(Page[Outcome]))
def problems(
    site: Here,
    code: str | None = None,
    path: Place = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """The files and members that failed or are quarantined, by their code."""
    return Json(site.workspace.problems(code=code, path=path, cursor=cursor, limit=limit))


@administrators.get("/v1/explain", responses=gives(Explanation))
def explain(site: Here, path: Annotated[str, Query(min_length=1)]) -> Response:
    """What happened to a file, and what to do next."""
    return Json(site.explain(path))


@administrators.get("/v1/flows", responses=gives(Page[FlowStatus]))
def flows(site: Here, cursor: Cursor = None, limit: Limit = 100) -> Response:
    """Each flow's position, lag and what is unresolved. One that does not compile is left out."""
    return _ranked(site.flows()[0], _rank(cursor), limit)


@administrators.get("/v1/jobs", responses=gives(Page[Job]))
def list_jobs(
    site: Here,
    state: State | None = None,
    kind: Kind | None = None,
    path: Place = None,
    since: Since = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """Newest first. Files' jobs are left out unless a state, kind or path is given."""
    filters: dict[str, Any] = {"state": state, "kind": kind, "path": path, "since": time_of(since)}
    return Json(site.workspace.list_jobs(**filters, cursor=cursor, limit=limit))


@administrators.get("/v1/jobs/{id}", responses=gives(Job))
def get_job(site: Here, id: Id) -> Response:
    """A job's state, counts and events."""
    return Json(site.workspace.job(id))


@administrators.post("/v1/jobs/{id}/retry", status_code=202, responses=gives(Job, 202, "Queued."))
def retry_job(site: Here, caller: Who, id: Id) -> Response:
    """Queue a job again."""
    return _accepted(site, site.workspace.retry(id, queue=True, actor=caller.name)[0])


@administrators.post("/v1/jobs/{id}/cancel", responses=gives(Job))
def cancel_job(site: Here, caller: Who, id: Id) -> Response:
    """Stop a job. What it has published stays."""
    return Json(site.workspace.cancel(id, actor=caller.name))


class Ingestion(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    sources: list[Annotated[str, Field(min_length=1, max_length=4096, pattern="^[^\\x00]*$")]] = (
        Field([], max_length=1000, description="Paths or URIs. With none, all served roots.")
    )
    force: bool = Field(False, description="Read unchanged files again.")


@administrators.post("/v1/ingest", status_code=202, responses=gives(Job, 202, "Queued."))
def ingest(site: Here, caller: Who, asked: Annotated[Ingestion | None, Body()] = None) -> Response:
    """Look now at files or folders under the served roots."""
    sources, force = (asked.sources, asked.force) if asked else ([], False)
    return _accepted(site, site.ingest(sources, caller.name, force))


@administrators.post(
    "/v1/files", status_code=202, responses=gives(Job, 202, "Kept."), openapi_extra=_UPLOAD
)
async def upload(request: Request, site: Here, caller: Who) -> Response:
    """Keep a file and queue it. Both are durable before the answer."""
    async with uploads.received(request, site.max_size) as (name, content):
        return _accepted(site, await to_thread.run_sync(site.upload, name, content, caller.name))


@administrators.post("/v1/extract", responses=gives(NormalizedDocument), openapi_extra=_UPLOAD)
async def extract(request: Request, site: Here) -> Response:
    """A file's document, with nothing stored."""
    turns = request.app.state.extractions
    async with uploads.received(request, site.max_size) as (name, content):
        return Json(await to_thread.run_sync(site.extract, name, content, limiter=turns))


def time_of(text: str | None) -> datetime | None:
    try:
        return parse_time(text) if text else None
    except ValueError as error:
        raise Refusal(400, INVALID, f"{error}.") from None


def _accepted(site: Here, job: Job) -> Response:
    return Json(job, 202, {"location": f"{site.address.prefix}/v1/jobs/{job.job_id}"})


def _rank(cursor: str | None) -> int:
    """The cursor of a list that is made anew for each page is a place in it."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 7):
        hint = "Pass the `next` of the page before, or none for the first page."
        raise Refusal(400, INVALID, "That is no cursor of this list.", hint)
    return int(cursor or 0)


def _ranked(found: list[Any], start: int, limit: int) -> Response:
    end = start + limit
    return Json(Page(tuple(found[start:end]), str(end) if len(found) > end else None))
