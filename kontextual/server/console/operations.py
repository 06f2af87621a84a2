"""The administrator's pages: Overview, Problems, Jobs and Flows."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Query
from starlette.responses import Response

from kontextual.model.flow import BUILT_IN
from kontextual.model.job import Job, Kind, State
from kontextual.rules.transitions import UNFINISHED
from kontextual.server.api import time_of
from kontextual.server.console.rendering import PAGE, View, Viewing
from kontextual.server.records import LARGEST_NUMBER

FEW = 5  # Rows of a list that has a page of its own.
Field = Annotated[str, Form(pattern="^[^\\x00]*$")]

router = APIRouter()


@router.get("/overview")
def overview(view: Viewing) -> Response:
    status, jobs = view.site.status(), view.workspace.list_jobs
    return view.render(
        "overview",
        status=status,
        roots=sorted({*status.sources, *status.watched}),
        running=jobs(state="running", kind="ingest", limit=FEW).items,
        recent=jobs(limit=FEW).items,
        throughput=view.site.monitor.throughput(),
        slowest=sorted(status.seconds.items(), key=lambda pair: -pair[1])[:FEW],
    )


@router.post("/overview/scan")
def scan(view: Viewing, path: Field) -> Response:
    return _follow(view, [view.site.ingest([path], view.actor)])


@router.get("/problems")
def problems(view: Viewing, code: str = "", cursor: str | None = None) -> Response:
    workspace, status = view.workspace, view.site.status()
    causes = sorted(status.causes.items(), key=lambda pair: -pair[1])
    groups = [
        (cause, amount, workspace.problems(code=cause, cursor=cursor, limit=PAGE if code else FEW))
        for cause, amount in causes
        if code in ("", cause)
    ]
    holds = None if code else workspace.holds(limit=FEW)
    return view.render("problems", status=status, code=code, groups=groups, holds=holds)


@router.post("/problems/retry")
def retry_problems(view: Viewing, code: Field = "", path: Field = "") -> Response:
    """One file, one cause, or with neither all of them."""
    jobs = []
    for each in [code] if code or path else view.workspace.status().causes:
        jobs += view.workspace.retry(code=each or None, path=path, queue=True, actor=view.actor)
    return _follow(view, jobs)


@router.get("/problems/holds")
def holds(view: Viewing, cursor: str | None = None) -> Response:
    held = view.workspace.holds(cursor=cursor, limit=PAGE)
    return view.render("holds", holds=held, status=view.workspace.status())


@router.get("/problems/holds/allow")
def confirm_deletions(view: Viewing, path: str = "") -> Response:
    held = view.workspace.holds(path=path, limit=PAGE)
    amount = len(held.items) if path else view.workspace.status().held_deletions
    return view.render("allow", path=path, holds=held, amount=amount)


@router.post("/problems/holds/allow")
def allow_deletions(view: Viewing, path: Field = "") -> Response:
    paths = filter(None, [path])
    return _follow(view, view.workspace.allow_deletions(*paths, queue=True, actor=view.actor))


@router.get("/jobs")
def list_jobs(
    view: Viewing,
    state: State | Literal[""] = "",
    kind: Kind | Literal[""] = "",
    path: str = "",
    since: str = "",
    cursor: str | None = None,
) -> Response:
    page = view.workspace.list_jobs(
        state=state or None,
        kind=kind or None,
        path=path,
        since=time_of(since),
        cursor=cursor,
        limit=PAGE // 2,
    )
    filters = {"state": state, "kind": kind, "path": path, "since": since}
    return view.render("jobs", page=page, states=get_args(State), kinds=get_args(Kind), **filters)


@router.get("/jobs/{id}")
def show_job(
    view: Viewing, id: str, start: Annotated[int, Query(ge=0, le=LARGEST_NUMBER)] = 0
) -> Response:
    job = view.workspace.job(id)
    items = list(islice(view.workspace.items(id), start, start + PAGE + 1))
    following = start + PAGE if len(items) > PAGE else None
    is_open = job.state in UNFINISHED
    return view.render("job", job=job, items=items[:PAGE], next=following, is_open=is_open)


@router.post("/jobs/{id}/retry")
def retry_job(view: Viewing, id: str) -> Response:
    return _follow(view, view.workspace.retry(id, queue=True, actor=view.actor))


@router.post("/jobs/{id}/cancel")
def cancel_job(view: Viewing, id: str) -> Response:
    return _follow(view, [view.workspace.cancel(id, actor=view.actor)])


@router.get("/flows")
def list_flows(view: Viewing) -> Response:
    flows, broken = view.site.flows()
    return view.render("flows", flows=[f for f in flows if f.name != BUILT_IN], broken=broken)


@router.get("/flows/receipts")
def receipts(view: Viewing, name: str, cursor: str | None = None) -> Response:
    page = view.workspace.flows.receipts(name, cursor=cursor, limit=PAGE)
    return view.render("receipts", name=name, page=page)


@router.get("/flows/resolve")
def confirm_ruling(view: Viewing, name: str) -> Response:
    return view.render("resolve", flow=view.workspace.flows.status(name))


@router.post("/flows/resolve")
def resolve(view: Viewing, name: Field, arrived: Annotated[bool, Form()]) -> Response:
    view.workspace.flows.resolve(name, arrived=arrived, actor=view.actor)
    view.site.service.restart_flow(name)
    return view.redirect("/flows")


def _follow(view: View, jobs: Sequence[Job]) -> Response:
    """Show what an action has set going."""
    return view.redirect(f"/jobs/{jobs[0].job_id}" if len(jobs) == 1 else "/jobs")
