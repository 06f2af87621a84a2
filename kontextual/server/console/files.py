"""Files: folders, and each file's outcome."""

from fastapi import APIRouter, Depends
from starlette.responses import Response

from kontextual.model.asset import Folder
from kontextual.model.uri import to_uri
from kontextual.server.console.rendering import Viewing
from kontextual.server.site import administrator

ENTRIES = 100

router = APIRouter()


@router.get("/files")
def browse(view: Viewing, path: str = "", cursor: str | None = None) -> Response:
    # The address is shown back as it came: resolving it would tell a reader where links lead.
    page = view.workspace.browse(path, principals=view.principals, cursor=cursor, limit=ENTRIES)
    return view.render(
        "files",
        trail=view.places.trail(path) if path and page.items else [],
        path=path,
        folders=[entry for entry in page.items if isinstance(entry, Folder)],
        files=[entry for entry in page.items if not isinstance(entry, Folder)],
        next=page.next,
    )


@router.get("/files/story", dependencies=[Depends(administrator)])
def story(view: Viewing, path: str) -> Response:
    return view.render(
        "story", story=view.site.explain(path), trail=view.places.trail(to_uri(path))
    )
