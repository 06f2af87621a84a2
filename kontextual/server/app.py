"""Put the routes together behind the guard, and run them."""

import asyncio
import logging
import socket
import sys
from collections.abc import Callable
from types import FrameType

import anyio
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route

from kontextual import __version__
from kontextual.model.errors import KontextualError
from kontextual.server import api, console
from kontextual.server.agents import Agents
from kontextual.server.errors import judge
from kontextual.server.guard import Guard, route_of
from kontextual.server.records import Error, Json
from kontextual.server.site import Site

FOR_PROGRAMS = ("/v1/", "/mcp", "/metrics", "/healthz", "/openapi.json")
EXTRACTIONS = 2  # Calls of /v1/extract that run at once. Each has a worker of its own.
MOST_CONNECTIONS = 500  # Half of the descriptors that a process is usually allowed.
DRAIN = 20  # Seconds for the requests under way, once the server is told to stop.
# Seconds that a busy thread keeps the interpreter from one that waits. A question waits anew after
# each of its queries, so Python's 5 ms would add up to most of its time during an ingestion.
TURN = 0.0002


def create_app(site: Site) -> FastAPI:
    agents = Agents(site)
    app = FastAPI(
        title="kontextual",
        version=__version__,
        description="Questions, documents and jobs of one workspace.",
        openapi_url=None,
        root_path=site.address.prefix,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=agents.lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site, app.state.streams = site, set()
    app.state.extractions = anyio.CapacityLimiter(EXTRACTIONS)
    for router in (api.everybody, api.readers, api.administrators, console.router):
        app.include_router(router)
    app.router.routes.append(Route("/mcp", agents, methods=["POST"]))
    for kind in (KontextualError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(Exception, _refuse)
    app.add_middleware(Guard, address=site.address, keys=site.keys, refuse=_refuse)
    return app


def run(site: Site, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Until SIGINT or SIGTERM. There is no access log, as a question may be as secret as a file."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            self.force_exit, self.should_exit = self.should_exit, True
            site.closing.set()

    sys.setswitchinterval(TURN)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # The sender gets the cause.
    logging.getLogger("uvicorn.error").addFilter(_is_fault)
    config = uvicorn.Config(
        create_app(site),
        workers=1,  # Or uvicorn would read WEB_CONCURRENCY, which is meant for other servers.
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=DRAIN,
    )
    Server(config).run([listener])


def _is_fault(record: logging.LogRecord) -> bool:
    """What a stop cuts off is not. Uvicorn logs it as an exception, or as a traceback's text."""
    error = record.exc_info[1] if record.exc_info else None
    is_cut_off = isinstance(error, asyncio.CancelledError)
    return not (is_cut_off or record.getMessage().rstrip().endswith("CancelledError"))


def _refuse(request: Request, error: Exception) -> Response:
    status, found = judge(error)
    is_browser = "text/html" in request.headers.get("accept", "")
    if is_browser and not route_of(request).startswith(FOR_PROGRAMS):
        return console.refusal(request, status, found)
    return Json(Error(found), status, error.headers if isinstance(error, HTTPException) else None)
