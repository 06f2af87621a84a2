"""A worker process: it takes orders from one pipe and answers on another."""

import fcntl
import gc
import os
import resource
import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import msgpack

from kontextual.model.extraction import Task
from kontextual.plugin.registry import Blueprint, Registry
from kontextual.workers.reader import Fetched, Reader, printable
from kontextual.workers.tally import Tally
from kontextual.workers.wire import HEADER, Done, Order, Parsing, Ready, frame

CONCURRENT_READS = 8


def serve(orders: int, answers: int, lifeline: int, shared: int) -> None:
    die_with_parent(lifeline)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Parsers make millions of objects and few cycles; the default pace would rescan them all.
    gc.set_threshold(200_000, 20, 100)
    for descriptor in (orders, answers):
        os.set_inheritable(descriptor, False)

    with open(orders, "rb") as incoming, open(answers, "wb") as outgoing:

        def send(message: object) -> None:
            outgoing.write(frame(message))
            outgoing.flush()

        messages = _messages(incoming)
        blueprint = msgpack.decode(next(messages), type=Blueprint)
        sys.path += [entry for entry in blueprint.path if entry not in sys.path]
        registry = Registry(blueprint)
        problems = [printable(f"{plugin.name}: {plugin.reason}") for plugin in registry.broken()]
        send(Ready(registry.inventory(), problems))

        tally = Tally(shared) if shared >= 0 else None
        reader, decoder = None, msgpack.Decoder(Order)
        for order in map(decoder.decode, messages):
            if reader is None or reader.options != order.options:
                reader = Reader(registry, order.options, tally)
                _limit_memory(order.options.max_memory)
            for task, fetched in zip(order.tasks, _fetch(reader, order.tasks), strict=True):
                send(Done(*reader.prepare(task, fetched, lambda found: send(Parsing(found)))))


def _messages(stream: BinaryIO) -> Iterator[bytes]:
    while header := stream.read(HEADER):
        yield stream.read(int.from_bytes(header))


def _fetch(reader: Reader, tasks: list[Task]) -> Iterator[Fetched]:
    if len(tasks) == 1 or "remote" not in reader.connector(tasks[0].item.uri).info.capabilities:
        yield from map(reader.fetch, tasks)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(CONCURRENT_READS) as pool:
        yield from pool.map(reader.fetch, tasks)


def die_with_parent(lifeline: int) -> None:
    """Have the kernel kill this process group when the parent's end of the pipe closes.

    That reaches a parser hung in C and any program that it started. PDEATHSIG would not do: it
    fires when the thread that started the worker ends.
    """
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    try:
        os.read(lifeline, 1)
    except BlockingIOError:
        return
    os._exit(1)  # The parent was gone before the signal was armed.


def _limit_memory(limit: int) -> None:
    """A backstop: the supervisor enforces the limit itself, but only looks now and then."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = min(2 * limit + 2**30, 2**62 if hard == resource.RLIM_INFINITY else hard)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
