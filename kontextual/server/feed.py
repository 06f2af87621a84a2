"""The change feed over HTTP: a page, or server-sent events."""

import time
from collections.abc import AsyncIterator, Generator
from contextlib import closing
from typing import Annotated, Any, cast

import anyio
from fastapi import APIRouter, Header, Query, Request
from msgspec import Raw, json
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from kontextual.model.asset import Change
from kontextual.model.errors import KontextualError
from kontextual.model.status import Page
from kontextual.server.errors import Refusal
from kontextual.server.records import Json, Limit, gives
from kontextual.server.site import Here, Site

MOST_STREAMS = 32
LARGEST_PAGE = 16 << 20  # Bytes. A page ends with the record that passes them.
POLL, HEARTBEAT = 0.2, 15.0  # Seconds between looks; and of silence, after which proxies hang up.
EVENTS = "text/event-stream"
Position = Annotated[int | None, Query(ge=0, le=2**62)]
Records = list[tuple[int, bytes]]

router = APIRouter()


def _described() -> dict[int | str, dict[str, Any]]:
    responses = gives(Page[Change])
    responses[200]["content"][EVENTS] = {}
    return responses


@router.get("/v1/changes", responses=_described())
async def changes(
    request: Request,
    site: Here,
    since: Position = None,
    cursor: Position = None,
    limit: Limit = 100,
    documents: bool = False,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**62)] = None,
) -> Response:
    """The changes after a cursor. With `documents`, an asset's keys stand beside its change's.

    `Accept: text/event-stream` gives each as an event, whose id is its cursor, and goes on.
    """
    start = next((at for at in (last_event_id, cursor, since) if at is not None), 0)
    records, has_more = await run_in_threadpool(_read, site, start, limit, documents)
    if EVENTS in request.headers.get("accept", ""):
        return _Stream(_events(site, start, records, documents))
    items = tuple(Raw(record) for _, record in records)
    return Json(Page(items, str(records[-1][0]) if has_more else None))


def _read(site: Site, since: int, limit: int, documents: bool) -> tuple[Records, bool]:
    records: Records = []
    size = 0
    feed = cast(Generator[Change], site.workspace.changes(since, documents=documents))
    with closing(feed):
        for change in feed:
            if len(records) == limit or size > LARGEST_PAGE:
                return records, True
            records.append((change.cursor, json.encode(change.record())))
            size += len(records[-1][1])
    return records, False


async def _events(site: Site, at: int, records: Records, documents: bool) -> AsyncIterator[bytes]:
    spoke = -HEARTBEAT
    while not site.closing.is_set():
        if records or time.monotonic() - spoke >= HEARTBEAT:
            yield b"".join(b"id: %d\ndata: %b\n\n" % record for record in records) or b":\n\n"
            spoke = time.monotonic()
        if records:
            at = records[-1][0]
        else:
            await anyio.sleep(POLL)
        try:
            records, _ = await run_in_threadpool(_read, site, at, 1000, documents)
        except KontextualError as error:
            yield b"event: error\ndata: %b\n\n" % json.encode({"error": error.diagnostic})
            return


class _Stream(StreamingResponse):
    """It holds one of the places for as long as it is being sent."""

    def __init__(self, events: AsyncIterator[bytes]) -> None:
        super().__init__(events, media_type=EVENTS, headers={"x-accel-buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        streams: set[object] = scope["app"].state.streams
        if len(streams) >= MOST_STREAMS:
            message = f"{MOST_STREAMS} streams are open, which is the most."
            hint = "Close one, or ask for pages."
            raise Refusal(429, "request.too_many", message, hint, {"retry-after": "5"})
        streams.add(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            streams.remove(self)
