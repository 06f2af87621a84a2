"""Sources, duplicates and erasing. Whatever cannot be undone is shown first, and then confirmed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from kontextual.model.errors import KontextualError
from kontextual.model.uri import to_uri
from kontextual.server.console.operations import Field
from kontextual.server.console.rendering import PAGE, View, Viewing
from kontextual.server.records import LARGEST_NUMBER

router = APIRouter()


@router.get("/sources")
def list_sources(view: Viewing) -> Response:
    faults = view.site.service.faults("source")
    return view.render("sources", sources=view.workspace.sources.list(), faults=faults)


@router.get("/sources/move")
def confirm_move(view: Viewing, path: str, to: str = "") -> Response:
    change = fault = None
    try:
        change = view.workspace.sources.move(path, to, dry_run=True) if to else None
    except KontextualError as error:  # What was typed stays in the form, to be corrected.
        fault = error.diagnostic
    return view.render("source_move", path=path, to=to, change=change, fault=fault)


@router.post("/sources/move")
def move(view: Viewing, path: Field, to: Field) -> Response:
    with _unwatched(view, path) as was_watched:
        change = view.workspace.sources.move(path, to, actor=view.actor)
    if was_watched and change.new_uri:
        view.site.service.watch(change.new_uri, **view.site.options)
    return view.redirect("/sources")


@router.get("/sources/remove")
def confirm_removal(view: Viewing, path: str) -> Response:
    return view.render("source_remove", change=view.workspace.sources.remove(path, dry_run=True))


@router.post("/sources/remove")
def remove(view: Viewing, path: Field) -> Response:
    with _unwatched(view, path):
        view.workspace.sources.remove(path, actor=view.actor)
    return view.redirect("/sources")


@router.get("/duplicates")
def duplicates(
    view: Viewing, path: str = "", start: Annotated[int, Query(ge=0, le=LARGEST_NUMBER)] = 0
) -> Response:
    groups, end = view.workspace.duplicates(path=path), start + PAGE
    return view.render(
        "duplicates",
        path=path,
        groups=groups[start:end],
        amount=len(groups),
        waste=sum(group.waste for group in groups),
        next=end if len(groups) > end else None,
    )


@router.get("/erase")
def confirm_erasure(view: Viewing, target: str) -> Response:
    return view.render("erase", target=target, erasure=view.workspace.erase(target, dry_run=True))


@router.post("/erase")
def erase(view: Viewing, target: Field) -> Response:
    erasure = view.workspace.erase(target, actor=view.actor)
    return view.render("erase", target=target, erasure=erasure)


@contextmanager
def _unwatched(view: View, root: str) -> Iterator[bool]:
    """A watcher would take the old place in again. It comes back if the change is refused."""
    service, uri = view.site.service, to_uri(root)
    was_watched = uri in service.watched
    service.stop_watching(uri)
    try:
        yield was_watched
    except Exception:
        if was_watched:
            service.watch(uri, **view.site.options)
        raise
