"""Make a page. All text is escaped, and only our own style and script may take effect."""

import base64
import hashlib
import re
from functools import cached_property
from importlib.resources import files
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse, RedirectResponse, Response

from kontextual.model.uri import to_uri
from kontextual.server.console import wording
from kontextual.server.guard import Caller, route_of
from kontextual.server.site import Site

PAGE = 50  # Rows of a list.
MOST_ROOTS = 200


def _inlined(name: str) -> tuple[Markup, str]:
    """They stand in each page, so the sign-in page needs no other route that is open to all."""
    text = files(__package__).joinpath(name).read_text("utf-8")
    return Markup(text), base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _with_commands(text: str | None) -> Markup:
    """Messages put commands between backticks."""
    parts = enumerate(re.split("`([^`]+)`", text or ""))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in parts)


(_STYLE, _STYLE_HASH), (_SCRIPT, _SCRIPT_HASH) = _inlined("console.css"), _inlined("console.js")
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; script-src 'sha256-{_SCRIPT_HASH}'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": _STYLE, "script": _SCRIPT}
_templates.filters |= {
    "ago": wording.ago,
    "cause": wording.cause,
    "counted": wording.counted,
    "duration": wording.duration,
    "family": wording.family_of,
    "number": "{:,}".format,
    "path": wording.path_of,
    "place": wording.place,
    "position": wording.position,
    "prose": _with_commands,
    "size": wording.size,
    "tally": wording.tally,
    "tone": wording.tone_of,
    "type": wording.type_of,
    "unusual": wording.unusual,
    "value": wording.value,
}


class View:
    """One request for a page: who asks, and the means to answer."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.workspace = self.site.workspace
        self.caller: Caller | None = getattr(request.state, "caller", None)
        self.is_administrator = bool(self.caller and self.caller.is_administrator)
        self.principals = self.caller.principals if self.caller else ()
        self.actor = self.caller.name if self.caller else ""
        self.route = route_of(request)

    @cached_property
    def places(self) -> wording.Places:
        roots = self.workspace.browse(limit=MOST_ROOTS).items
        return wording.Places((root.uri for root in roots), to_uri(self.site.uploads))

    def url(self, route: str, /, **query: Any) -> str:
        given = urlencode({key: value for key, value in query.items() if value})
        return self.site.address.prefix + route + "?" * bool(given) + given

    def same(self, **changed: Any) -> str:
        """This page's address, with other values in its query."""
        return self.url(self.route, **{**self.request.query_params, **changed})

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        page = _templates.get_template(f"{template}.html").render(view=self, url=self.url, **values)
        headers = {"content-security-policy": POLICY}
        return HTMLResponse(page.encode(errors="replace"), status, headers)

    def redirect(self, route: str, /, **query: Any) -> Response:
        return RedirectResponse(self.url(route, **query), 303)


async def _view(request: Request) -> View:
    return View(request)


Viewing = Annotated[View, Depends(_view)]
