"""A document: its content, its pages' pictures, what is known of it, and its versions."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from kontextual.index.words import words as words_of
from kontextual.model.asset import Asset
from kontextual.output.passages import to_passages
from kontextual.server import excerpts
from kontextual.server.console import differences, layout
from kontextual.server.console.rendering import View, Viewing
from kontextual.server.records import LARGEST_NUMBER

MOST_LISTED = 200  # Members, links, versions or warnings on one page.
Number = Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)]

router = APIRouter(prefix="/documents/{id}")


@router.get("")
def content(
    view: Viewing,
    id: str,
    version: Number = None,
    part: Number = None,
    passage: str = "",
    words: str = "",
) -> Response:
    asset = view.workspace.asset(id, version, principals=view.principals)
    document, marks = asset.document, _marks(asset, passage, words)
    parts = layout.parts_of(document)
    # A passage from deep in a table begins with the header, which lies far before the rest.
    middle = marks[len(marks) // 2][0] if marks else 0
    part = min(part or layout.part_with(document, middle), parts)
    blocks = list(layout.lay_out(document, part, marks))
    values = {"blocks": blocks, "part": part, "parts": parts, "is_lost": passage and not marks}
    return _render(view, "content", asset, **values)


@router.get("/pages/{number}")
def page(
    view: Viewing,
    id: str,
    number: Annotated[int, Path(ge=1, le=LARGEST_NUMBER)],
    passage: str = "",
    words: str = "",
) -> Response:
    asset = view.workspace.asset(id, principals=view.principals)
    document, marks = asset.document, _marks(asset, passage, words)
    marked = (b for b in document.blocks if any(b.start < z and a < b.end for a, z in marks))
    boxes = [at.box for b in marked for at in excerpts.places_of(b) if at.page == number and at.box]
    stated = document.fields.get("pages")
    pages = max(stated if isinstance(stated, int) else 0, excerpts.page_count(document), 1)
    quote = "\n".join(document.text[start:end] for start, end in marks)
    values = {"number": number, "pages": pages, "boxes": boxes, "quote": quote}
    return _render(view, "page", asset, **values, is_lost=passage and not marks)


@router.get("/details")
def details(view: Viewing, id: str, version: Number = None) -> Response:
    asset = view.workspace.asset(id, version, principals=view.principals)
    # A file's outcome speaks of its path and its job, which are not a reader's concern.
    story = view.site.explain(asset.uri) if view.is_administrator and not version else None
    return _render(view, "details", asset, warnings=story.diagnostics if story else ())


@router.get("/versions")
def versions(view: Viewing, id: str, old: Number = None, new: Number = None) -> Response:
    """Unless told otherwise, the newest is compared with the one before."""
    workspace, who = view.workspace, view.principals
    asset = workspace.asset(id, principals=who)
    newer = workspace.asset(id, new, principals=who) if new else asset
    kept = [each.version for each in workspace.history(id, principals=who).versions]
    old = old or max((version for version in kept if version < newer.version), default=None)
    before = workspace.asset(id, old, principals=who).document if old else newer.document
    changed, is_whole = differences.compare(before.text, newer.document.text)
    values = {"old": old, "new": newer.version, "stretches": changed, "is_whole": is_whole}
    return _render(view, "versions", asset, **values)


def _marks(asset: Asset, passage_id: str, sought: str) -> list[excerpts.Range]:
    """Of the passage with this id, or else of the first that holds most of these words."""
    passage = None
    if passage_id:
        passage = next((each for each in to_passages(asset) if each.id == passage_id), None)
    elif wanted := set(words_of(sought)):
        most = 0
        for each in to_passages(asset):
            if (held := len(wanted.intersection(words_of(each.text)))) > most:
                passage, most = each, held
            if most == len(wanted):
                break
    return excerpts.of_passage(asset.document, passage) if passage else []


def _render(view: View, tab: str, asset: Asset, **values: Any) -> Response:
    history = view.workspace.history(asset.asset_id, principals=view.principals)
    return view.render(
        f"document_{tab}",
        tab=tab,
        asset=asset,
        document=asset.document,
        history=history,
        home=f"/documents/{asset.asset_id}",
        earlier=asset.version if asset.version < history.versions[-1].version else None,
        members=[other for other in history.relationships if other.kind == "contains"],
        most=MOST_LISTED,
        **values,
    )
