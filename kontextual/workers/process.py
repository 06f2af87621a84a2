"""One worker process, as its supervisor holds it. Nothing here ever blocks on the worker."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import msgpack

import kontextual
from kontextual.plugin.registry import Blueprint
from kontextual.workers.wire import HEADER, Done, Parsing, Ready, frame

PIPE_SIZE = 1 << 20
_HOME = str(Path(kontextual.__file__).parent.parent)
_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]); from kontextual.workers.worker import serve; "
    "serve(*map(int, sys.argv[2:]))"
)
# There is a worker for each core, so libraries gain nothing from threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_decoder: msgpack.Decoder[Ready | Parsing | Done] = msgpack.Decoder(Ready | Parsing | Done)


class WorkerProcess:
    def __init__(self, blueprint: Blueprint, tally: int, show_output: bool) -> None:
        orders, self.orders = os.pipe()
        self.answers, answers = os.pipe()
        lifeline, self._lifeline = os.pipe()
        theirs = orders, answers, lifeline
        output = 2 if show_output else subprocess.DEVNULL
        # -P keeps the current folder off the import path, so a stray json.py stays a text file.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, _HOME, *map(str, (*theirs, tally))],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=(*theirs, tally) if tally >= 0 else theirs,
            env=_ONE_THREAD | dict(os.environ),
            start_new_session=True,
        )
        for descriptor in theirs:
            os.close(descriptor)
        for descriptor in (self.orders, self.answers):
            os.set_blocking(descriptor, False)
            with contextlib.suppress(AttributeError, OSError):  # Room to work while we commit.
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self.unsent = bytearray()
        self.ended = False
        self._received = bytearray()
        self.send(blueprint)

    def send(self, message: object) -> None:
        self.unsent += frame(message)
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: os.write(self.orders, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()  # Its death shows when its answers are read.

    def receive(self) -> Iterator[Ready | Parsing | Done]:
        """Every whole message that has arrived."""
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self.answers, PIPE_SIZE):
                self._received += data
            self.ended = True
        received = self._received
        while len(received) >= HEADER:
            end = HEADER + int.from_bytes(received[:HEADER])
            if len(received) < end:
                break
            message = _decoder.decode(received[HEADER:end])
            del received[:end]
            yield message

    def memory(self) -> int:
        """Its resident size in bytes; 0 on a system that does not tell."""
        try:
            pages = Path(f"/proc/{self._process.pid}/statm").read_bytes().split()[1]
        except OSError:
            return 0
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> int:
        """Kill it and all that it started. Returns its exit status, negative for a signal."""
        if self.ended:  # It closed its pipe on the way out; let it show how it ends.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for descriptor in (self.orders, self.answers, self._lifeline):
            os.close(descriptor)
        return self._process.wait()
