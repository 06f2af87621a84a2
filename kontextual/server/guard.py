"""What every request passes before any route sees it, so that no route can be left open."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kontextual.model.errors import KontextualError
from kontextual.server.address import Address
from kontextual.server.errors import INVALID, Refusal
from kontextual.tokens import Tokens, digest_of

OPEN = ("/healthz", "/sign-in")
LARGEST_BODY = 1 << 20  # Bytes, unless a route sets `request.state.largest_body` before it reads.
LONGEST_QUERY = 32_768  # Bytes.
# A route may set its own policy. This one lets a browser neither run nor load anything.
_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


@dataclass(frozen=True)
class Caller:
    """Only the administrator has None for `principals`."""

    name: str
    principals: tuple[str, ...] | None

    @property
    def is_administrator(self) -> bool:
        return self.principals is None


class Keys:
    """Knows whose a token is."""

    def __init__(self, address: Address, administrators: str, readers: Tokens) -> None:
        self._digest = digest_of(administrators)
        self._readers = readers
        # Browsers share cookies between the ports of a host.
        self.cookie = f"kontextual-{urlsplit(address.url).port or 'token'}"

    async def holder(self, token: str) -> Caller | None:
        if hmac.compare_digest(digest_of(token), self._digest):
            return Caller("administrator", None)
        reader = await run_in_threadpool(self._readers.holder, token)
        return Caller(reader.name, reader.principals) if reader else None


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        address: Address,
        keys: Keys,
        refuse: Callable[[Request, Exception], Response],
    ) -> None:
        self._app = app
        self._address = address
        self._keys = keys
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.caller, request.state.largest_body = None, LARGEST_BODY

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._admit(request)
        except (Refusal, KontextualError) as error:
            return await self._refuse(request, error)(scope, receive, send_guarded)
        return await self._app(scope, _bounded(request, receive), send_guarded)

    async def _admit(self, request: Request) -> None:
        headers, query = request.headers, request.scope["query_string"]
        if not self._address.answers_to(headers.get("host", "")):
            message = "This server does not answer to that host name."
            raise Refusal(400, "request.wrong_host", message, "Give `serve` its address as --url.")
        if len(query) > LONGEST_QUERY:
            message = f"The query is longer than {LONGEST_QUERY:,} bytes."
            raise Refusal(414, "request.too_large", message)
        if b"%00" in query or b"%2500" in query or "\0" in request.scope["path"]:
            raise Refusal(400, INVALID, "The address holds a NUL character.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        by_cookie = scheme.lower() != "bearer"  # A proxy may have asked for a password of its own.
        if by_cookie:
            token = unquote(request.cookies.get(self._keys.cookie, ""))
        if token:
            request.state.caller = await self._keys.holder(token.strip())
        if not request.state.caller and route_of(request) not in OPEN:
            message = "That token is wrong or was revoked." if token else "This needs a token."
            hint = "Send it as `Authorization: Bearer TOKEN`."
            challenge = {"www-authenticate": "Bearer"}
            raise Refusal(401, "request.unauthorized", message, hint, challenge)
        is_change = request.method not in ("GET", "HEAD")
        if is_change and not self._is_from_here(headers, must_say=by_cookie and bool(token)):
            message = "A change must come from the console's own pages."
            hint = "A program sends its token as `Authorization: Bearer TOKEN`, with no Origin."
            raise Refusal(403, "request.cross_site", message, hint)

    def _is_from_here(self, headers: Mapping[str, str], must_say: bool) -> bool:
        """A browser sends the cookie for any page, but no page can forge these two headers."""
        if site := headers.get("sec-fetch-site"):
            return site == "same-origin"
        if origin := headers.get("origin"):
            return self._address.is_own(origin, headers["host"])
        return not must_say


def route_of(request: Request) -> str:
    """The path, less the prefix under which a proxy shows the server."""
    path: str = request.scope["path"]
    prefix = request.scope.get("root_path", "")
    return path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path


def _bounded(request: Request, receive: Receive) -> Receive:
    declared, received = int(request.headers.get("content-length", 0)), 0

    def check() -> None:
        if max(declared, received) > request.state.largest_body:
            message = f"The request's body is larger than {request.state.largest_body:,} bytes."
            raise Refusal(413, "request.too_large", message, "Only --max-size can be raised.")

    async def receive_within_bounds() -> Message:
        nonlocal received
        check()
        message = await receive()
        received += len(message.get("body", b""))
        check()
        return message

    return receive_within_bounds
