"""Sign in and out, and tell a person why a request was refused."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from kontextual.model.diagnostic import Diagnostic
from kontextual.server.console.rendering import View, Viewing

SIGNED_IN_FOR = 14 * 86_400  # Seconds.

router = APIRouter()


@router.get("/sign-in")
async def sign_in_page(view: Viewing, next: str = "") -> Response:
    """The printed link has its token behind a `#`, which reaches no server's or proxy's log."""
    return view.render("sign_in", next=next, is_wrong=False)


@router.post("/sign-in")
async def sign_in(
    view: Viewing, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = ""
) -> Response:
    if not await view.site.keys.holder(token := token.strip()):
        return view.render("sign_in", 401, next=next, is_wrong=True)
    # A browser takes `//host` and `/\host` for another site.
    is_ours = next.startswith("/") and next[1:2].isalpha()
    response = RedirectResponse(view.url(next if is_ours else "/"), 303)
    response.set_cookie(value=quote(token, safe=""), max_age=SIGNED_IN_FOR, **_cookie(view))
    return response


@router.post("/sign-out")
async def sign_out(view: Viewing) -> Response:
    response = view.redirect("/sign-in")
    response.delete_cookie(**_cookie(view))
    return response


def refusal(request: Request, status: int, found: Diagnostic) -> Response:
    view = View(request)
    if status == 401:
        query = request.scope["query_string"].decode(errors="replace")
        wanted = quote(view.route) + "?" * bool(query) + query if request.method == "GET" else ""
        return view.redirect("/sign-in", next=wanted.removesuffix("/"))
    return view.render("refusal", status, found=found, code=status)


def _cookie(view: View) -> dict[str, Any]:
    address = view.site.address
    return {
        "key": view.site.keys.cookie,
        "path": address.prefix or "/",
        "httponly": True,
        "samesite": "lax",
        "secure": address.is_secure,
    }
