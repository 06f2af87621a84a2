"""The route `/mcp`. The SDK is slow to load, so that waits for the first call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskStatus
from starlette.types import ASGIApp, Receive, Scope, Send

from kontextual.server.errors import Refusal
from kontextual.server.guard import LARGEST_BODY
from kontextual.server.site import Site

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class Agents:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._loading = anyio.Lock()
        self._answer: ASGIApp | None = None

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            yield
            self._tasks.cancel_scope.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            answer = self._answer = self._answer or await self._start()
        await answer(scope, receive, send)

    async def _start(self) -> ASGIApp:
        async def run(task_status: TaskStatus[None]) -> None:
            async with manager.run():
                task_status.started()
                await anyio.sleep_forever()

        manager = await anyio.to_thread.run_sync(self._load)
        await self._tasks.start(run)
        return manager.handle_request

    def _load(self) -> "StreamableHTTPSessionManager":
        try:
            from mcp.server.transport_security import TransportSecuritySettings
        except ImportError as error:
            hint = "Install kontextual with its `mcp` extra."
            raise Refusal(501, "adapter.unavailable", "The MCP SDK is missing.", hint) from error
        from kontextual.server.mcp import create_server

        site = self._site
        tools = create_server(
            site.workspace, lambda request: request.state.caller.principals, lambda: site.index_wait
        )
        tools.streamable_http_app(
            stateless_http=True,  # With no session, each call is judged by its own token.
            json_response=True,
            max_request_body_size=LARGEST_BODY,
            # The guard has checked the host and the origin.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        return tools.session_manager
