"""Child processes. Each leads a process group, which the kernel kills when its parent dies."""

import fcntl
import mmap
import os
import resource
import select
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO

from kontextual.system.machine import resident_memory

assert sys.platform != "win32"

PIPE_SIZE = 1 << 20  # Bytes: room for a child to go on working while its parent is busy.


class SharedMemory:
    """Zeroed bytes that children map too. `exists` is false where the system has none to give."""

    def __init__(self, size: int) -> None:
        self.descriptor = -1
        try:
            self.descriptor = os.memfd_create("kontextual")
            os.ftruncate(self.descriptor, size)
        except (AttributeError, OSError):
            self.close()

    @property
    def exists(self) -> bool:
        return self.descriptor >= 0

    def close(self) -> None:
        if self.exists:
            os.close(self.descriptor)
            self.descriptor = -1


class Child:
    """A process with a private pipe each way, which dies with its parent. It calls `become_child`.

    Nothing here ever blocks on it. `ended` says that it has closed its pipe.
    """

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], shared: SharedMemory, heard: bool
    ) -> None:
        """If it is `heard`, what it prints goes to our standard error."""
        with ExitStack() as its_ends, ExitStack() as our_ends:
            its_input, self.input = _pipe(its_ends, our_ends)
            self.output, its_output = _pipe(our_ends, its_ends)
            lifeline, _ = _pipe(its_ends, our_ends)
            theirs = its_input, its_output, lifeline
            self._process = subprocess.Popen(
                [*command, *map(str, (*theirs, shared.descriptor))],
                stdin=subprocess.DEVNULL,
                stdout=2 if heard else subprocess.DEVNULL,
                stderr=2 if heard else subprocess.DEVNULL,
                pass_fds=(*theirs, shared.descriptor) if shared.exists else theirs,
                env=env,
                start_new_session=True,
            )
            self._pipes = our_ends.pop_all()
        for descriptor in (self.input, self.output):
            os.set_blocking(descriptor, False)
            with suppress(AttributeError, OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self.pid = self._process.pid
        self.unsent = bytearray()
        self.ended = False

    def write(self, data: bytes | bytearray = b"") -> None:
        """Send as much as the pipe takes. The rest goes with a later call."""
        self.unsent += data
        try:
            if self.unsent:
                del self.unsent[: os.write(self.input, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()  # Its death shows when its output is read.

    def read_into(self, buffer: bytearray) -> None:
        """Append all that has arrived."""
        with suppress(BlockingIOError):
            while data := os.read(self.output, PIPE_SIZE):
                buffer += data
            self.ended = True

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def resident_memory(self) -> int:
        """In bytes."""
        return resident_memory(self.pid)

    def stop(self) -> tuple[str, bool]:
        """Kill it and all that it started. Gives how it ended, and whether someone killed it."""
        if self.ended:  # It closed its pipe on the way out; let it show how it ends.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._pipes.close()
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else None
        return how or f"exit status {status}", -status in (signal.SIGKILL, signal.SIGTERM)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Each end is closed with its stack."""
    ends = os.pipe()
    for stack, end in zip((reader, writer), ends, strict=True):
        stack.callback(os.close, end)
    return ends


def wait_for(children: Iterable[Child], seconds: float) -> None:
    """Until one of them has written, or can take more."""
    poll = select.poll()
    for child in children:
        poll.register(child.output, select.POLLIN)
        if child.unsent:
            poll.register(child.input, select.POLLOUT)
    poll.poll(seconds * 1000)


def become_child(arguments: Sequence[str]) -> tuple[BinaryIO, BinaryIO, mmap.mmap | None]:
    """A `Child`'s input, output and shared memory, from the arguments that end its command."""
    incoming, outgoing, lifeline, shared = map(int, arguments)
    die_with_parent(lifeline)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for descriptor in (incoming, outgoing):
        os.set_inheritable(descriptor, False)
    memory = mmap.mmap(shared, 0) if shared >= 0 else None
    return open(incoming, "rb"), open(outgoing, "wb"), memory


def die_with_parent(lifeline: int) -> None:
    """Have the kernel kill this process group when the parent's end of the pipe closes.

    That reaches a parser hung in C and any program that it started. PDEATHSIG would not do: it
    fires when the thread that started the process ends.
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


def limit_memory(size: int) -> None:
    """Have this process's allocations fail past so many bytes, if the system is willing."""
    with suppress(ValueError, OSError):  # macOS is not.
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        soft = min(size, 2**62 if hard == resource.RLIM_INFINITY else hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
