"""A worker process: it takes orders from one pipe and answers on another."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import BinaryIO

from msgspec import msgpack

from kontextual.model.diagnostic import printable
from kontextual.model.extraction import Reading, Task
from kontextual.model.uri import decode_path
from kontextual.plugin.registry import Blueprint, Registry
from kontextual.system import children
from kontextual.workers import containers, errands
from kontextual.workers.members import weight
from kontextual.workers.reader import Fetched, Reader
from kontextual.workers.shelf import Shelf
from kontextual.workers.tally import Tally
from kontextual.workers.wire import HEADER, Done, Later, Order, Parsing, Ready, frame

CONCURRENT_READS = 8
# Small archives may unpack to a lot, which waits in the coordinator. So once it has been sent this
# many bytes that it did not know of when it gave an order, the order's other files go back.
SURPRISE = 4 << 20


def serve(arguments: Sequence[str]) -> None:
    incoming, outgoing, shared = children.become_child(arguments)
    # Parsers make millions of objects and few cycles; the default pace would rescan them all.
    gc.set_threshold(200_000, 20, 100)
    with incoming, outgoing:

        def send(message: object) -> None:
            outgoing.write(frame(message))
            outgoing.flush()

        def announce(reading: Reading) -> None:
            send(Parsing(reading))

        messages = _messages(incoming)
        blueprint = msgpack.decode(next(messages), type=Blueprint)
        sys.path += [entry for entry in map(decode_path, blueprint.path) if entry not in sys.path]
        registry = Registry(blueprint)
        problems = [printable(f"{plugin.name}: {plugin.reason}") for plugin in registry.broken()]
        send(Ready(registry.inventory(), problems))

        tally, shelf = Tally(shared) if shared else None, Shelf()
        reader, lane, sent, decoder = None, 0, 0, msgpack.Decoder(Order)
        for order in map(decoder.decode, messages):
            if reader is None or lane != order.lane:
                reader, lane = Reader(registry, order.options, tally), order.lane
                # A backstop: the supervisor enforces the limit itself, but only looks now and then.
                children.limit_memory(2 * order.options.max_memory + 2**30)
            if errand := order.tasks[0].errand:  # It has a lane to itself.
                send(Done(errands.run(reader, order.tasks[0], errand), []))
                continue
            with shelf.in_use():
                room = SURPRISE - (sent - order.heard)
                for answer in _work(reader, shelf, order, room, announce):
                    sent += weight(answer.attachments) if isinstance(answer, Done) else 0
                    send(answer)


def _work(
    reader: Reader, shelf: Shelf, order: Order, room: int, announce: Callable[[Reading], None]
) -> Iterator[Done | Later]:
    tasks = order.tasks
    is_plain = [not (task.listed or containers.may_be_listed(reader, task)) for task in tasks]
    fetched = _fetch(reader, list(compress(tasks, is_plain)))
    for task, plain in zip(tasks, is_plain, strict=True):
        if plain and room < 0 and not task.is_member:
            next(fetched)
            yield Later()
        elif plain:
            reading, attachments = reader.prepare(task, next(fetched), announce, order.hands)
            room -= weight(attachments)
            yield Done(reading, attachments)
        elif task.listed:
            yield Done(*shelf.prepare(reader, task, announce))
        elif listed := containers.try_to_list(reader, task, announce):
            yield Done(listed, [])
        else:
            yield Done(*reader.prepare(task, reader.fetch(task), announce, order.hands))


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
