"""One worker process, as its supervisor holds it."""

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec import msgpack

import kontextual
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Reading
from kontextual.plugin.registry import Blueprint
from kontextual.system import children
from kontextual.workers.members import Node
from kontextual.workers.pool import Lane
from kontextual.workers.wire import HEADER, Done, Later, Parsing, Ready, frame

_HOME = str(Path(kontextual.__file__).parent.parent)
_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]); from kontextual.workers.worker import serve; "
    "serve(sys.argv[2:])"
)
# There is a worker for each core, so libraries gain nothing from threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
Message = Ready | Parsing | Done | Later
_decoder: msgpack.Decoder[Message] = msgpack.Decoder(Message)


class WorkerProcess(children.Child):
    """It does its `nodes` in order. They are all of one `lane`, and their files weigh `load`."""

    def __init__(self, blueprint: Blueprint, tally: children.SharedMemory, heard: bool) -> None:
        # -P keeps the current folder off the import path, so a stray json.py stays a text file.
        command = [sys.executable, "-P", "-c", _PROGRAM, _HOME]
        try:
            super().__init__(command, _ONE_THREAD | dict(os.environ), tally, heard)
        except OSError as error:
            raise _cannot_start(error) from error
        self.lane: Lane | None = None
        self.nodes: deque[Node] = deque()
        self.load = 0
        self.heard = 0  # Bytes of attachments.
        self.ready = False
        self.used = False
        self.parsing: Reading | None = None
        self._received = bytearray()
        self.start_clock(time.monotonic())
        self.send(blueprint)

    def start_clock(self, now: float) -> None:
        """`spent` is the time of its start-up or its present task, as of `clocked`."""
        self.spent, self.clocked = 0.0, now

    def send(self, message: object) -> None:
        self.write(frame(message))

    def receive(self) -> Iterator[Message]:
        """Every whole message that has arrived."""
        received = self._received
        self.read_into(received)
        while len(received) >= HEADER:
            end = HEADER + int.from_bytes(received[:HEADER])
            if len(received) < end:
                break
            with memoryview(received)[HEADER:end] as view:  # A slice would copy a large document.
                message = _decoder.decode(view)
            del received[:end]
            yield message


def _cannot_start(error: OSError) -> KontextualError:
    message = f"A worker process cannot be started with {sys.executable!r}: {error.strerror}."
    if isinstance(error, FileNotFoundError | PermissionError):
        hint = "That Python has gone or may not be run. Install kontextual again, and restart it."
    else:
        hint = "The machine may be short of memory, processes or open files: try fewer --workers."
    return KontextualError("worker.failed", message, hint)
